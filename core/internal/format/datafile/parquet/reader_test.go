package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

// legalEncodings lists what arrow-go can write for a top-level column.
func legalEncodings(t *types.Type, integerDecimals bool) []parquet.Encoding {
	e := parquet.Encodings
	switch {
	case t.IsNested():
		return []parquet.Encoding{e.Plain}
	case t.Kind == types.Boolean:
		return []parquet.Encoding{e.Plain, e.RLE}
	case t.IsBytes():
		return []parquet.Encoding{e.Plain, e.DeltaLengthByteArray, e.DeltaByteArray}
	case t.IsFloat(), t.Kind == types.Decimal && (!integerDecimals || t.Precision > 18):
		return []parquet.Encoding{e.Plain, e.ByteStreamSplit}
	default:
		return []parquet.Encoding{e.Plain, e.DeltaBinaryPacked, e.ByteStreamSplit}
	}
}

func randomProperties(r *rand.Rand, data table) []parquet.WriterProperty {
	c, integerDecimals := compress.Codecs, r.IntN(2) == 0
	properties := []parquet.WriterProperty{
		parquet.WithDataPageVersion(oneOf(r, parquet.DataPageV1, parquet.DataPageV2)),
		parquet.WithCompression(oneOf(r, c.Uncompressed, c.Snappy, c.Lz4Raw)),
		parquet.WithCompressionFor("c4", oneOf(r, c.Gzip, c.Zstd, c.Brotli)),
		parquet.WithPageIndexEnabled(r.IntN(2) == 0),
		parquet.WithStoreDecimalAsInteger(integerDecimals),
		parquet.WithBatchSize(oneOf[int64](r, 37, 200)), parquet.WithDataPageSize(oneOf[int64](r, 100, 2000)),
		parquet.WithDictionaryPageSizeLimit(oneOf[int64](r, 300, 1<<20)),
	}
	for _, f := range data.fields {
		if r.IntN(3) > 0 {
			properties = append(properties, parquet.WithDictionaryFor(f.Name, false),
				parquet.WithEncodingFor(f.Name, oneOf(r, legalEncodings(f.Type, integerDecimals)...)))
		}
	}
	return properties
}

func TestReadsWhatArrowWrites(t *testing.T) {
	seeds(t, 24, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, arrowTypes(r, 6), 1+r.IntN(700))
		path := arrowWrite(t, data, oneOf[int64](r, 250, 1<<20), randomProperties(r, data)...)
		expectContent(t, r, open(t, path), data)
	})
}

// writeLeaves writes one row group of a hand-made schema through arrow-go's low-level writer.
func writeLeaves(t *testing.T, top schema.Node, fill func(file.ColumnChunkWriter), o ...parquet.WriterProperty) *Reader {
	root := must(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{top}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(o...)))
	group := must(w.AppendRowGroupChecked())
	fill(must(group.NextColumn()))
	check(group.Close())
	check(w.Close())
	return open(t, save(t, out.Bytes()))
}

func readTexts(r *Reader, t string) (string, error) {
	vectors, err := r.Read(nil, []datafile.Column{{Name: "c", Type: vectest.Type(t)}}, datafile.Rows{End: r.NumRows()})
	if err != nil {
		return "", err
	}
	return strings.Join(vectest.Rows(vectors[0]), " "), nil
}

func TestReadsDecimalsOfAnyLength(t *testing.T) {
	for _, e := range []parquet.Encoding{parquet.Encodings.Plain, parquet.Encodings.DeltaByteArray} {
		leaf := must(schema.NewPrimitiveNodeLogical("c", parquet.Repetitions.Required,
			schema.NewDecimalLogicalType(20, 2), parquet.Types.ByteArray, -1, -1))
		r := writeLeaves(t, leaf, func(w file.ColumnChunkWriter) {
			values := []parquet.ByteArray{{0x80}, {0, 0x80}, bytes.Repeat([]byte{0xff}, 20), {1, 0, 0, 0, 0, 0, 0, 0, 0}}
			must(w.(*file.ByteArrayColumnChunkWriter).WriteBatch(values, nil, nil))
		}, parquet.WithDictionaryDefault(false), parquet.WithEncoding(e))
		if got := must(readTexts(r, "DECIMAL(20, 2)")); got != "-1.28 1.28 -0.01 184467440737095516.16" {
			t.Errorf("%v: got %s", e, got)
		}
		if _, err := readTexts(r, "DECIMAL(20, 3)"); !errors.Is(err, errs.ErrUnsupported) {
			t.Errorf("another scale gave %v", err)
		}
	}
}

func TestReadsTwoLevelList(t *testing.T) {
	item := schema.NewInt32Node("array", parquet.Repetitions.Repeated, -1)
	list := must(schema.NewGroupNodeConverted("c", parquet.Repetitions.Optional, schema.FieldList{item},
		schema.ConvertedTypes.List, -1))
	r := writeLeaves(t, list, func(w file.ColumnChunkWriter) {
		must(w.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3}, []int16{2, 2, 0, 1, 2}, []int16{0, 1, 0, 0, 0}))
	})
	if got := must(readTexts(r, "ARRAY<INT>")); got != "[1, 2] NULL [] [3]" {
		t.Errorf("got %s", got)
	}
}

func int96(day int32, nanos int64) []byte {
	return binary.LittleEndian.AppendUint32(vec.Raw([]int64{nanos}), uint32(julianEpoch+day))
}

func TestConversions(t *testing.T) {
	timed := func(p format.Physical, unit format.Unit) format.Element {
		return format.Element{Physical: p, Annotation: format.Annotation{Unit: unit}}
	}
	legacy, long := format.Element{Physical: format.Int96}, func(v int64) []byte { return vec.Raw([]int64{v}) }
	unsigned := format.Element{Physical: format.Int32, Annotation: format.Annotation{Unsigned: true}}
	for _, c := range []struct {
		stored format.Element
		value  []byte
		typ    string
		want   int64
		fails  bool
	}{
		{legacy, int96(0, -1), "TIMESTAMP(9)", -1, false},
		{legacy, int96(-1, nanosPerDay-1), "TIMESTAMP(9)", -1, false},
		{legacy, int96(0, -1), "TIMESTAMP(3)", -1, false},
		{legacy, int96(2932896, 1000), "TIMESTAMP(6)", 2932896*86400e6 + 1, false},
		{legacy, int96(2932896, 0), "TIMESTAMP(9)", 0, true},
		{legacy, int96(0, math.MinInt64), "TIMESTAMP(9)", math.MinInt64, false},
		{legacy, int96(-1, math.MinInt64+nanosPerDay-1), "TIMESTAMP(9)", 0, true},
		{legacy, int96(1, math.MaxInt64-nanosPerDay+1), "TIMESTAMP(9)", 0, true},
		{timed(format.Int64, format.Millis), long(-5), "TIMESTAMP(9)", -5e6, false},
		{timed(format.Int64, format.Millis), long(1e13), "TIMESTAMP(9)", 0, true},
		{timed(format.Int64, format.Nanos), long(-1), "TIMESTAMP(6)", -1, false},
		{timed(format.Int64, format.Micros), long(7000), "TIME(3)", 7, false},
		{format.Element{Physical: format.Int64}, long(128), "TINYINT", 0, true},
		{format.Element{Physical: format.Int64}, long(-128), "TINYINT", -128, false},
		{unsigned, long(-1)[:4], "BIGINT", math.MaxUint32, false},
		{unsigned, long(-1)[:4], "INT", 0, true},
	} {
		conversion := must(newConversion(&node{Element: &c.stored}, vectest.Type(c.typ)))
		v := vec.FromValues(conversion.typ, make([]types.Value, 1))
		err := conversion.apply(v.Data, c.value)
		if (err != nil) != c.fails || err == nil && v.Value(0).Int() != c.want {
			t.Errorf("%x as %s: got %d, %v", c.value, c.typ, v.Value(0).Int(), err)
		}
	}
}

func TestMissingColumnsAndBadRows(t *testing.T) {
	path, _ := write(t, tableOf(sequence("INT", 3, ordinal)), Options{})
	r := open(t, path)
	if got := must(readTexts(r, "STRING")); got != "NULL NULL NULL" || r.Has("c") || !r.Has("c0") {
		t.Errorf("a missing column read as %s", got)
	}
	for _, typ := range []string{"STRING", "ARRAY<INT>", "FLOAT"} {
		if _, err := r.Read(nil, []datafile.Column{{Name: "c0", Type: vectest.Type(typ)}}, datafile.Rows{End: 3}); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("an INT read as %s gave %v", typ, err)
		}
	}
	for _, rows := range []datafile.Rows{
		{End: 4}, {Start: 2, End: 1}, {End: 3, Picks: []int32{1, 1}}, {Start: 1, End: 3, Picks: []int32{2}},
	} {
		if _, err := r.Read(nil, nil, rows); err == nil {
			t.Errorf("%v was accepted", rows)
		}
	}
}

type remoteFS struct{ storage.FS }

func (remoteFS) Capabilities() storage.Capabilities { return storage.Capabilities{HighLatency: true} }

func TestReadsOnlyWhatItNeeds(t *testing.T) {
	r := vectest.Seeded(1)
	scattered := func(int) types.Value { return types.IntValue(r.Int64()) }
	data := tableOf(sequence("BIGINT", 50_000, scattered), sequence("BIGINT", 50_000, scattered))
	ours, _ := write(t, data, Options{})
	unindexed := arrowWrite(t, data, 1<<20, parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(8000))
	for _, path := range []string{ours, unindexed} {
		var counter storage.Counter
		file := must(Open(storage.WithCounter(t.Context(), &counter), storage.NewLocal(), path, -1))
		must(file.Read(nil, data.columns(), datafile.Rows{End: 1}))
		reads, size := counter.Reads.Load(), counter.Bytes.Load()
		must(file.Read(nil, data.columns(), datafile.Rows{Start: 0, End: 50_000, Picks: []int32{30_000, 30_001}}))
		if reads, size = counter.Reads.Load()-reads, counter.Bytes.Load()-size; reads != 2 || size > 20_000 {
			t.Errorf("two neighbouring rows took %d reads of %d bytes", reads, size)
		}
		if file.Close(); file.Pages() != 4 {
			t.Errorf("%d pages were decoded", file.Pages())
		}
	}
}

func TestRemoteReadsAreMerged(t *testing.T) {
	seeds(t, 4, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, arrowTypes(r, 4), 600)
		path, _ := write(t, data, randomOptions(r))
		if r.IntN(2) == 0 {
			path = arrowWrite(t, data, 250, parquet.WithBatchSize(50), parquet.WithDataPageSize(100))
		}
		var counter storage.Counter
		file := must(Open(storage.WithCounter(t.Context(), &counter), remoteFS{storage.NewLocal()}, path, -1))
		defer file.Close()
		must(file.Read(nil, data.columns(), datafile.Rows{Start: 0, End: 600, Picks: []int32{5, 310, 599}}))
		if n := counter.Reads.Load(); n > 4 {
			t.Errorf("three rows took %d requests", n)
		}
		expectContent(t, r, file.(*Reader), data)
	})
}

func TestConcurrentReadsAndCancel(t *testing.T) {
	r := vectest.Seeded(2)
	data := randomTable(r, someTypes(r, 3), 500)
	path, _ := write(t, data, randomOptions(r))
	ctx, cancel := context.WithCancel(t.Context())
	file := must(Open(ctx, storage.NewLocal(), path, -1))
	defer file.Close()
	check(par.EachOn(ctx, 4, 8, func(i int) error {
		expectContent(t, vectest.Seeded(i), file.(*Reader), data)
		return nil
	}))
	cancel()
	if _, err := file.Read(nil, data.columns(), datafile.Rows{End: 500}); !errors.Is(err, context.Canceled) || errs.Kind(err) != nil {
		t.Errorf("a cancelled read gave %v", err)
	}
}
