package parquet

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

func writePatched(t testing.TB, rows int, patches []datafile.ColumnPatch, o Options) (string, datafile.Written) {
	path := newPath(t)
	return path, must(o.WritePatched(t.Context(), storage.NewLocal(), path, int64(rows), patches))
}

func TestPatchedFileHasTheNewRows(t *testing.T) {
	seeds(t, 10, func(t *testing.T, r *rand.Rand) {
		data := randomTable(r, arrowTypes(r, 3), 300+r.IntN(600))
		o := Options{pageRows: 70, groupBytes: oneOf[int64](r, 100<<10, 0)}
		path, _ := write(t, data, o)
		if r.IntN(2) == 0 {
			path = arrowWrite(t, data, 400, randomProperties(r, data)...)
		}
		for range 2 {
			source, patches := open(t, path), make([]datafile.ColumnPatch, len(data.fields))
			data.Columns = slices.Clone(data.Columns)
			for i, f := range data.fields {
				rows := datafiletest.RandomPicks(r, data.Len, oneOf(r, 0, 0.003, 0.003, 0.003, 0.5, 1))
				p := datafile.ColumnPatch{
					Field: f, Source: source, From: datafile.Column{Name: f.Name, Type: f.Type},
					Rows: rows, Values: vectest.RandomVector(r, f.Type, len(rows)),
				}
				if !f.Type.NotNull && r.IntN(10) == 0 {
					p.Source, data.Columns[i] = nil, vec.AllNull(nil, f.Type, data.Len)
				}
				patches[i], data.Columns[i] = p, must(vec.Patch(nil, data.Columns[i], rows, p.Values))
			}
			var written datafile.Written
			path, written = writePatched(t, data.Len, patches, o)
			expectByArrow(t, path, data)
			expectContent(t, r, open(t, path), data)
			expectNoRowRuledOut(t, r, open(t, path), data)
			for i, v := range data.Columns {
				got, want := written.Stats[i], exactStats(v)
				if got.Nulls != want.Nulls || got.Rows != want.Rows || got.Min.Null != want.Min.Null ||
					got.Min.Compare(want.Min) > 0 || got.Max.Compare(want.Max) < 0 {
					t.Errorf("%v: statistics %v do not bound %v", v.Type, got, want)
				}
			}
		}
	})
}

func TestPatchDecodesOnlyTouchedPages(t *testing.T) {
	for _, old := range []*vec.Vector{
		sequence("BIGINT", 5000, ordinal),
		sequence("DECIMAL(15, 2)", 5000, func(i int) types.Value { return ordinal(i % 4) }),
		sequence("STRING", 5000, func(i int) types.Value { return types.BytesValue(strconv.Itoa(i % 4)) }),
		sequence("STRING", 5000, func(i int) types.Value { return types.BytesValue("row " + strconv.Itoa(i)) }),
	} {
		data, r := tableOf(old), vectest.Seeded(5)
		path, _ := write(t, data, Options{pageRows: 500})
		source, rows := open(t, path), []int32{0, 1, 2700}
		values := vec.FromValues(old.Type, []types.Value{types.Null, vectest.RandomValue(r, old.Type), old.Value(3)})
		path, _ = writePatched(t, 5000, []datafile.ColumnPatch{
			{Field: data.fields[0], Source: source, From: data.columns()[0], Rows: rows, Values: values},
		}, Options{})
		if source.Pages() != 2 {
			t.Errorf("%v: %d pages were decoded", old.Type, source.Pages())
		}
		expectByArrow(t, path, tableOf(must(vec.Patch(nil, old, rows, values))))
	}
}

func TestPatchEvolvesAndRecompresses(t *testing.T) {
	old := tableOf(sequence("INT", 1000, ordinal), sequence("BIGINT", 1000, ordinal))
	path, _ := write(t, old, Options{pageRows: 100})
	source, want := open(t, path), tableOf(old.Columns[1], old.Columns[1])
	want.fields[0].Name = "renamed"
	patches := []datafile.ColumnPatch{
		{Field: want.fields[0], Source: source, From: old.columns()[0]},
		{Field: want.fields[1], Source: source, From: old.columns()[1]},
	}
	o := ParseOptions(map[string]string{"file.compression": "zstd"})
	path, _ = writePatched(t, 1000, patches, o)
	file := open(t, path)
	if expectContent(t, vectest.Seeded(0), file, want); chunkAt(file, 1).Codec != o.codec {
		t.Error("pages were copied although the table asks for another codec")
	}
}

// otherFormat hides that a file is Parquet.
type otherFormat struct{ datafile.Reader }

func TestPatchingAFileOfAnotherFormat(t *testing.T) {
	data := tableOf(sequence("INT", 1000, ordinal))
	path, _ := write(t, data, Options{pageRows: 100})
	rows, values := []int32{3, 700}, data.Columns[0].Slice(10, 12)
	path, _ = writePatched(t, 1000, []datafile.ColumnPatch{
		{Field: data.fields[0], Source: otherFormat{open(t, path)}, From: data.columns()[0], Rows: rows, Values: values},
	}, Options{})
	data.Columns[0] = must(vec.Patch(nil, data.Columns[0], rows, values))
	expectContent(t, rand.New(rand.NewPCG(1, 2)), open(t, path), data)
}
