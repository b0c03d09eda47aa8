package parquet

import (
	"os"
	"slices"
	"strings"
	"testing"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

const benchRows = 400_000

var benchNames = []string{"keys", "prices", "dates", "quantities", "modes", "comments", "nullable"}

// benchTable has a column of each shape in benchNames, like those of a shuffled fact table.
func benchTable() table {
	r := vectest.Seeded(0)
	below := func(n int) func(int) types.Value { return func(int) types.Value { return ordinal(r.IntN(n)) } }
	words := strings.Fields("the slyly final pending deposits above express ironic accounts wake regular requests")
	phrase := func(n int) func(int) types.Value {
		return func(int) types.Value {
			var s strings.Builder
			for range n {
				s.WriteString(oneOf(r, words...) + " ")
			}
			return types.BytesValue(s.String())
		}
	}
	return tableOf(
		sequence("BIGINT", benchRows, below(6e6)), sequence("DECIMAL(15, 2)", benchRows, below(1e7)),
		sequence("DATE", benchRows, below(2500)), sequence("DECIMAL(15, 2)", benchRows, below(50)),
		sequence("STRING", benchRows, phrase(1)), sequence("STRING", benchRows, phrase(5)),
		sequence("DOUBLE", benchRows, func(int) types.Value {
			return oneOf(r, types.Null, types.FloatValue(r.Float64()), types.FloatValue(r.Float64()))
		}),
	)
}

func reportPerValue(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/value")
}

func benchRead(b *testing.B, file *Reader, columns []datafile.Column, rows func() datafile.Rows) {
	b.ReportAllocs()
	for b.Loop() {
		a := vec.Scratch()
		must(file.Read(a, columns, rows()))
		a.Free()
	}
}

func benchWrite(b *testing.B, data table) {
	fs, path := storage.NewLocal(), newPath(b)
	b.ReportAllocs()
	for b.Loop() {
		w := must(Options{}.NewWriter(b.Context(), fs, path, data.fields))
		check(w.Write(data.Batch))
		must(w.Close())
		check(os.Remove(path))
	}
}

func BenchmarkScan(b *testing.B) {
	data := benchTable()
	path, _ := write(b, data, Options{})
	for i, name := range benchNames {
		b.Run(name, func(b *testing.B) {
			start := int64(0)
			benchRead(b, open(b, path), data.columns()[i:i+1], func() datafile.Rows {
				start = (start + benchRows/4) % benchRows
				return datafile.Rows{Start: start, End: start + benchRows/4}
			})
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/(benchRows/4), "ns/value")
		})
	}
}

func BenchmarkFetchRow(b *testing.B) {
	data, r := benchTable(), vectest.Seeded(1)
	path, _ := write(b, data, Options{})
	benchRead(b, open(b, path), data.columns(), func() datafile.Rows {
		return datafile.Rows{Start: 0, End: benchRows, Picks: []int32{r.Int32N(benchRows)}}
	})
}

func BenchmarkWrite(b *testing.B) {
	data := benchTable()
	for i, name := range benchNames {
		b.Run(name, func(b *testing.B) {
			benchWrite(b, tableOf(data.Columns[i]))
			reportPerValue(b)
		})
	}
	b.Run("50 rows", func(b *testing.B) { benchWrite(b, table{data.fields, data.Slice(0, 50)}) })
}

func BenchmarkPatch(b *testing.B) {
	data := benchTable()
	source, _ := write(b, data, Options{})
	rows := slices.Clip(datafiletest.RandomPicks(vectest.Seeded(2), benchRows, 1e-5))
	for i, name := range benchNames {
		b.Run(name, func(b *testing.B) {
			fs, path := storage.NewLocal(), newPath(b)
			p := datafile.ColumnPatch{
				Field: data.fields[i], Source: open(b, source), From: data.columns()[i],
				Rows: rows, Values: data.Columns[i].Slice(0, len(rows)),
			}
			for b.Loop() {
				must(Options{}.WritePatched(b.Context(), fs, path, benchRows, []datafile.ColumnPatch{p}))
				check(os.Remove(path))
			}
			reportPerValue(b)
		})
	}
}
