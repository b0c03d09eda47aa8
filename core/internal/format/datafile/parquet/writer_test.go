package parquet

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/file"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

func exactStats(v *vec.Vector) types.Stats {
	if v.Type.IsNested() {
		return types.UnknownStats(int64(v.Len))
	}
	s := types.Stats{Min: types.Null, Max: types.Null, Rows: int64(v.Len), Nulls: int64(v.NullCount())}
	for i := range v.Len {
		if value := v.Value(i); !value.Null && (s.Min.Null || value.Compare(s.Min) < 0) {
			s.Min = value
		}
		if value := v.Value(i); value.Compare(s.Max) > 0 {
			s.Max = value
		}
	}
	return s
}

func TestArrowReadsWhatWeWrite(t *testing.T) {
	seeds(t, 20, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, someTypes(r, 6), 1+r.IntN(oneOf(r, 10, 1200, 1200)))
		path, written := write(t, data, randomOptions(r))
		expectByArrow(t, path, data)
		expectContent(t, r, open(t, path), data)
		if written.Size != must(os.Stat(path)).Size() || written.Rows != int64(data.Len) {
			t.Errorf("wrote %d bytes and %d rows", written.Size, written.Rows)
		}
		for i, v := range data.Columns {
			if want := exactStats(v); written.Stats[i] != want {
				t.Errorf("%v: statistics %v, want %v", v.Type, written.Stats[i], want)
			}
		}
	})
}

func chunkAt(r *Reader, column int) *format.Chunk { return &r.footer.Groups[0].Chunks[column] }

func TestLayoutFollowsTheData(t *testing.T) {
	const n = 20_000
	r := vectest.Seeded(3)
	data := tableOf(
		sequence("INT", n, func(int) types.Value { return ordinal(r.IntN(100)) }),
		sequence("DECIMAL(15, 2)", n, func(int) types.Value { return ordinal(r.IntN(1e7)) }),
		sequence("BIGINT", n, func(int) types.Value { return types.IntValue(int64(r.Uint64())) }),
		sequence("STRING", n, func(int) types.Value { return types.BytesValue(strings.Repeat("long ", r.IntN(9))) }),
		sequence("STRING", n, func(i int) types.Value { return types.BytesValue("customer number " + strconv.Itoa(i)) }),
	)
	path, _ := write(t, data, Options{})
	file := open(t, path)
	for i, want := range []struct {
		format.Encoding
		codec.ID
	}{
		{format.RLEDictionary, codec.None}, {format.Delta, codec.None}, {format.Plain, codec.None},
		{format.RLEDictionary, codec.None}, {format.Plain, codec.Snappy},
	} {
		if c := chunkAt(file, i); c.Encodings&want.Bit() == 0 || c.Codec != want.ID {
			t.Errorf("column %d has encodings %b and codec %d", i, c.Encodings, c.Codec)
		}
		if _, decoded := file.ColumnBytes(data.fields[i].Name); math.Abs(float64(decoded-data.Columns[i].Size())) > 8 {
			t.Errorf("column %d is estimated at %d bytes, and has %d", i, decoded, data.Columns[i].Size())
		}
	}
	expectByArrow(t, path, data)
	expectContent(t, r, file, data)
}

func TestExplicitCompression(t *testing.T) {
	r := vectest.Seeded(4)
	long := types.BytesValue(strings.Repeat("more than one Hadoop block ", 6000))
	data := tableOf(sequence("INT", 2, ordinal), sequence("STRING", 2, func(int) types.Value { return long }))
	for name, id := range codecsByName {
		path, _ := write(t, data, ParseOptions(map[string]string{"file.compression": name}))
		file := open(t, path)
		if chunkAt(file, 0).Codec != id || chunkAt(file, 1).Codec != id {
			t.Errorf("%s was not used", name)
		}
		if expectContent(t, r, file, data); id != codec.LZ4Hadoop { // which arrow-go lacks
			expectByArrow(t, path, data)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for option, kind := range map[string]error{
		"file.compression=lzo": errs.ErrUnsupported, "file.compression.zstd-level=high": errs.ErrInvalidInput,
		"parquet.page.size=0": errs.ErrInvalidInput, "file.block-size=1 parsec": errs.ErrInvalidInput,
		"parquet.block.size=99999999999 tb": errs.ErrInvalidInput,
	} {
		key, value, _ := strings.Cut(option, "=")
		_, err := options.ForOneCall(nil, map[string]string{key: value})
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), key) {
			t.Errorf("%s gave %v", option, err)
		}
	}
}

func TestPhysicalSchema(t *testing.T) {
	point := &types.Type{Kind: types.Row, Children: []types.Field{{ID: 9, Name: "x", Type: vectest.Type("ARRAY<DATE>")}}}
	var vectors []*vec.Vector
	for _, typ := range []*types.Type{
		vectest.Type("TINYINT NOT NULL"), vectest.Type("DECIMAL(19, 2)"), vectest.Type("TIME(0)"),
		vectest.Type("TIMESTAMP(9)"), types.MapOf(vectest.Type("STRING"), types.ArrayOf(point)),
	} {
		vectors = append(vectors, vectest.RandomVector(vectest.Seeded(0), typ, 0))
	}
	path, _ := write(t, tableOf(vectors...), Options{})
	reader := must(file.OpenParquetFile(path, false))
	defer reader.Close()
	const want = `required group field_id=-1 paimon_schema {
		required int32 field_id=0 c0 (Int(bitWidth=8, isSigned=true));
		optional fixed_len_byte_array field_id=1 c1 (Decimal(precision=19, scale=2));
		optional int32 field_id=2 c2 (Time(isAdjustedToUTC=true, timeUnit=milliseconds));
		optional int96 field_id=3 c3;
		optional group field_id=4 c4 (Map) { repeated group field_id=-1 key_value {
			required byte_array field_id=536866814 key (String);
			optional group field_id=536875008 value (List) { repeated group field_id=-1 list {
				optional group field_id=536875009 element {
					optional group field_id=9 x (List) { repeated group field_id=-1 list {
						optional int32 field_id=536880128 element (Date); } } } } } } } }`
	schema := reader.MetaData().Schema
	if got := schema.String(); strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") {
		t.Errorf("got\n%s", got)
	}
	if size := schema.Column(1).TypeLength(); size != 9 || open(t, path).NumRows() != 0 {
		t.Errorf("19 digits take %d bytes", size)
	}
}

func TestFailedWriteLeavesNoFile(t *testing.T) {
	path, data := newPath(t), tableOf(vec.AllNull(nil, vectest.Type("INT NOT NULL"), 3))
	w := must(Options{}.NewWriter(t.Context(), storage.NewLocal(), path, data.fields))
	check(w.Write(data.Batch))
	if _, err := w.Close(); !errors.Is(err, errs.ErrInvalidInput) {
		t.Errorf("a NULL in a NOT NULL column gave %v", err)
	}
	if _, err := os.Stat(path); !os.IsNotExist(err) || w.Write(data.Batch) == nil {
		t.Errorf("the file is still in use: %v", err)
	}
}

func TestBufferedRowsAreBounded(t *testing.T) {
	data := tableOf(sequence("BIGINT", 1000, ordinal))
	w := must(Options{groupBytes: 20_000}.NewWriter(t.Context(), storage.NewLocal(), newPath(t), data.fields))
	defer w.Abort()
	for i := range int64(10) {
		if check(w.Write(data.Batch)); w.Buffered() > 2500 || w.Rows() != 1000*(i+1) || w.Size() <= 4 {
			t.Fatalf("%d of %d rows are buffered; the size is %d", w.Buffered(), w.Rows(), w.Size())
		}
	}
}

func TestShortenedBounds(t *testing.T) {
	for _, unit := range []string{"a", "é", "\x7f", "\ud7ff", "\ufffd", "\U0010ffff", "\xff"} {
		s := "x" + strings.Repeat(unit, 100)
		isText := utf8.ValidString(s)
		low, high := appendShortened(nil, s, isText, false), appendShortened(nil, s, isText, true)
		if string(low) > s || string(high) < s || max(len(low), len(high)) > maxBound+1 ||
			isText && (!utf8.Valid(low) || !utf8.Valid(high)) {
			t.Errorf("%q is bounded by %q and %q", s, low, high)
		}
	}
}

// mayHold is the test that a scan for one value makes.
func mayHold(value types.Value) datafiletest.Condition {
	return func(s types.Stats) bool {
		if value.Null {
			return s.Nulls != 0
		}
		return s.Nulls != s.Rows && (s.Min.Null || s.Min.Compare(value) <= 0 && value.Compare(s.Max) <= 0)
	}
}

func expectNoRowRuledOut(t *testing.T, r *rand.Rand, file *Reader, data table) {
	t.Helper()
	for i, c := range data.columns() {
		for n := 0; n < 10 && c.Type.IsScalar(); n++ {
			row := r.Int64N(int64(data.Len))
			value := data.Columns[i].Value(int(row))
			if c.Type.IsFloat() && value.Int() == types.NaNRank {
				continue
			}
			if !must(file.Matching(c, mayHold(value))).Covers(rowset.Range{Start: row, End: row + 1}) {
				t.Fatalf("statistics rule out row %d of %v, which holds %v", row, c.Type, value)
			}
		}
	}
}

func TestMatchingKeepsEveryMatch(t *testing.T) {
	seeds(t, 6, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, someTypes(r, 0), 600)
		ours, _ := write(t, data, randomOptions(r))
		expectNoRowRuledOut(t, r, open(t, ours), data)
		expectNoRowRuledOut(t, r, open(t, arrowWrite(t, data, 250, randomProperties(r, data)...)), data)
	})
}

func TestMatchingPrunesPages(t *testing.T) {
	data := tableOf(sequence("DECIMAL(20, 0)", 1000, func(i int) types.Value { return ordinal(i - 500) }))
	path, _ := write(t, data, Options{pageRows: 100})
	file, c := open(t, path), data.columns()[0]
	if got := must(file.Matching(c, mayHold(ordinal(-1)))); len(got) != 1 || got[0] != (rowset.Range{Start: 400, End: 500}) {
		t.Errorf("got %v", got)
	}
	missing := datafile.Column{Name: "absent", Type: c.Type}
	if must(file.Matching(c, mayHold(types.Null))).Count() != 0 ||
		must(file.Matching(missing, mayHold(ordinal(1)))).Count() != 0 ||
		must(file.Matching(missing, mayHold(types.Null))).Count() != 1000 {
		t.Error("NULL counts are not used")
	}
}
