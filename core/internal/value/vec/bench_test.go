package vec_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

const benchRows = 1 << 16

// forBenchColumns runs a benchmark on columns like those of a fact table.
func forBenchColumns(b *testing.B, run func(b *testing.B, v *vec.Vector)) {
	const sentence = "carefully final deposits detect slyly again"
	for _, c := range []struct {
		name, typeText string
		value          func(n int) types.Value
	}{
		{"bigint", "BIGINT", func(n int) types.Value { return types.IntValue(int64(n)) }},
		{"decimal", "DECIMAL(15, 2)", func(n int) types.Value { return types.IntValue(int64(n)) }},
		{"flag", "STRING", func(n int) types.Value { return types.BytesValue(sentence[n%7:][:1]) }},
		{"comment", "STRING", func(n int) types.Value { return types.BytesValue(sentence[:10+n%33]) }},
	} {
		r, values := vectest.Seeded(1), make([]types.Value, benchRows)
		for i := range values {
			values[i] = c.value(r.IntN(1e7))
		}
		v := vec.FromValues(vectest.Type(c.typeText), values)
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(v.Size())
			run(b, v)
		})
	}
}

func BenchmarkImport(b *testing.B) {
	forBenchColumns(b, func(b *testing.B, v *vec.Vector) {
		field := types.Field{Type: v.Type}
		arr := vec.Export(types.ArrowSchema([]types.Field{field}), single(v), nil, memory.DefaultAllocator).Column(0)
		for b.Loop() {
			if _, err := vec.Import(arr, field, 0); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkTake(b *testing.B) {
	rows := make([]int32, benchRows)
	for i, row := range vectest.Seeded(1).Perm(benchRows) {
		rows[i] = int32(row)
	}
	forBenchColumns(b, func(b *testing.B, v *vec.Vector) {
		for b.Loop() {
			a := vec.Scratch()
			if _, err := vec.Take(a, v, rows); err != nil {
				b.Fatal(err)
			}
			a.Free()
		}
	})
}

func BenchmarkExportOneRow(b *testing.B) {
	var fields []types.Field
	for _, t := range vectest.ScalarTypes()[:16] {
		fields = append(fields, types.Field{Type: t})
	}
	schema, batch := types.ArrowSchema(fields), vectest.RandomBatch(vectest.Seeded(1), types.TypesOf(fields), 1)
	b.ReportAllocs()
	for b.Loop() {
		vec.Export(schema, batch, nil, memory.DefaultAllocator).Release()
	}
}
