package parquet

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// table is the content of a test file.
type table struct {
	fields []types.Field
	vec.Batch
}

func tableOf(vectors ...*vec.Vector) table {
	data := table{Batch: vec.Batch{Len: vectors[0].Len, Columns: vectors}}
	for i, v := range vectors {
		data.fields = append(data.fields, types.Field{ID: i, Name: "c" + strconv.Itoa(i), Type: v.Type})
	}
	return data
}

func (data table) columns() []datafile.Column {
	columns := make([]datafile.Column, len(data.fields))
	for i, f := range data.fields {
		columns[i] = datafile.Column{Name: f.Name, Type: f.Type}
	}
	return columns
}

// randomColumn has values that are scattered, few, in runs, or ascending, so that each encoding gets chosen.
func randomColumn(r *rand.Rand, t *types.Type, n int) *vec.Vector {
	shape := r.IntN(4)
	if shape == 0 {
		return vectest.RandomVector(r, t, n)
	}
	if shape == 1 && t.IsScalar() && !t.IsBytes() && !t.IsFloat() && t.Width() >= 4 && !t.IsTimestamp() {
		values := make([]types.Value, n)
		for i := range values {
			if values[i] = types.IntValue(int64(3*i + r.IntN(50))); !t.NotNull && r.IntN(9) == 0 {
				values[i] = types.Null
			}
		}
		return vec.FromValues(t, values)
	}
	few := vectest.RandomVector(r, t, 1+r.IntN(20))
	rows := make([]int32, n)
	for i := range rows {
		if rows[i] = r.Int32N(int32(few.Len)); shape == 2 && i > 0 && r.IntN(40) > 0 {
			rows[i] = rows[i-1]
		}
	}
	return must(vec.Take(nil, few, rows))
}

func randomTable(r *rand.Rand, ts []*types.Type, n int) table {
	vectors := make([]*vec.Vector, len(ts))
	for i, t := range ts {
		vectors[i] = randomColumn(r, t, n)
	}
	return tableOf(vectors...)
}

// someTypes returns each scalar type, some as NOT NULL, and that many others, most of them nested.
func someTypes(r *rand.Rand, others int) []*types.Type {
	ts := vectest.ScalarTypes()
	for _, t := range ts {
		t.NotNull = r.IntN(4) == 0
	}
	for range others {
		ts = append(ts, vectest.RandomType(r, 3))
	}
	return ts
}

// arrowTypes is someTypes without nested decimals, of which arrow-go writes the wrong ones after a NULL ROW.
func arrowTypes(r *rand.Rand, others int) []*types.Type {
	return slices.DeleteFunc(someTypes(r, others), func(t *types.Type) bool {
		return t.IsNested() && strings.Contains(t.String(), "DECIMAL")
	})
}

func randomOptions(r *rand.Rand) Options {
	options := map[string]string{
		"parquet.page.row.count.limit": oneOf(r, "50", "300", "20000"),
		"parquet.page.size":            oneOf(r, "700", "8 kb"),
		"parquet.block.size":           oneOf(r, "100kb", "128 mb"),
	}
	if r.IntN(2) == 0 {
		options["file.compression"] = oneOf(r, "none", "snappy", "ZSTD", "lz4_raw")
	}
	return ParseOptions(options)
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "data.parquet") }

// write writes a table in uneven batches.
func write(t testing.TB, data table, o Options) (string, datafile.Written) {
	path := newPath(t)
	w := must(o.NewWriter(t.Context(), storage.NewLocal(), path, data.fields))
	for _, cut := range [][2]int{{0, data.Len / 7}, {data.Len / 7, data.Len}} {
		check(w.Write(data.Slice(cut[0], cut[1])))
	}
	return path, must(w.Close())
}

func open(t testing.TB, path string) *Reader {
	r := must(Open(t.Context(), storage.NewLocal(), path, -1))
	t.Cleanup(r.Close)
	return r.(*Reader)
}

func save(t testing.TB, content []byte) string {
	path := newPath(t)
	check(os.WriteFile(path, content, 0o600))
	return path
}

// arrowWrite writes a table with arrow-go.
func arrowWrite(t testing.TB, data table, groupRows int64, options ...parquet.WriterProperty) string {
	record := vec.Export(types.ArrowSchema(data.fields), data.Batch, nil, memory.DefaultAllocator)
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(append(options, parquet.WithMaxRowGroupLength(groupRows))...)
	w := must(pqarrow.NewFileWriter(record.Schema(), &out, properties, pqarrow.DefaultWriterProps()))
	check(w.Write(record))
	check(w.Close())
	return save(t, out.Bytes())
}

// expectByArrow reads a file with arrow-go.
func expectByArrow(t *testing.T, path string, want table) {
	t.Helper()
	mem := memory.DefaultAllocator
	source := bytes.NewReader(must(os.ReadFile(path)))
	read := must(pqarrow.ReadTable(t.Context(), source, nil, pqarrow.ArrowReadProperties{}, mem))
	for i, f := range want.fields {
		whole := must(array.Concatenate(read.Column(i).Data().Chunks(), mem))
		datafiletest.ExpectSame(t, "arrow-go", must(vec.Import(whole, zoneInt96(f), 0)), want.Columns[i])
	}
}

// zoneInt96 gives a zone to the timestamps that are stored as INT96, as arrow-go does.
func zoneInt96(f types.Field) types.Field {
	t := *f.Type
	if t.IsTimestamp() && t.Precision > 6 {
		t.Kind = types.TimestampLTZ
	}
	t.Children = slices.Clone(t.Children)
	for i, child := range t.Children {
		t.Children[i] = zoneInt96(child)
	}
	f.Type = &t
	return f
}

func expectContent(t *testing.T, r *rand.Rand, file *Reader, want table) {
	t.Helper()
	datafiletest.ExpectContent(t, r, file, want.columns(), want.Batch)
}

// seeds runs a test under each of n seeds.
func seeds(t *testing.T, n int, test func(t *testing.T, r *rand.Rand)) {
	for seed := range n {
		t.Run(strconv.Itoa(seed), func(t *testing.T) { test(t, vectest.Seeded(seed)) })
	}
}

func sequence(t string, n int, value func(i int) types.Value) *vec.Vector {
	values := make([]types.Value, n)
	for i := range values {
		values[i] = value(i)
	}
	return vec.FromValues(vectest.Type(t), values)
}

func ordinal(i int) types.Value { return types.IntValue(int64(i)) }
