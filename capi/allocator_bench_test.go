package main

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"

	"paimonidx/core"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const benchmarkRows = 4_000_000

// benchmarkTable has an indexed id, a category, a price and two strings: about 330 MB as Arrow.
func benchmarkTable(b *testing.B) *core.Table {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "category", Type: arrow.PrimitiveTypes.Int32},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
		{Name: "sku", Type: arrow.BinaryTypes.String},
		{Name: "note", Type: arrow.BinaryTypes.String},
	}, nil)
	random, builder := rand.New(rand.NewPCG(1, 2)), array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for id := range int64(benchmarkRows) {
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.Int32Builder).Append(random.Int32N(100))
		builder.Field(2).(*array.Float64Builder).Append(float64(random.IntN(100_000)) / 100)
		builder.Field(3).(*array.StringBuilder).Append(fmt.Sprintf("%016x", random.Uint64()))
		builder.Field(4).(*array.StringBuilder).Append(fmt.Sprintf("shipped from warehouse %03d by carrier", random.IntN(1000)))
	}
	rows := must(array.NewRecordReader(schema, []arrow.RecordBatch{builder.NewRecordBatch()}))
	defer rows.Release()
	table := must(core.Create(b.Context(), b.TempDir(), schema, core.CreateOptions{}))
	must(table.Append(b.Context(), rows, core.AppendOptions{}))
	must(table.BuildIndex(b.Context(), []string{"id"}, core.IndexOptions{}))
	return table
}

// read scans the table. With hold it keeps every batch until the end, as to_arrow does.
func read(b *testing.B, table *core.Table, filter string, allocator memory.Allocator, hold bool) {
	scan := must(table.Scan(b.Context(), core.ScanOptions{Filter: core.Filter{Text: filter}}))
	records := must(scan.Read(b.Context(), allocator)).Records()
	defer records.Release()
	var held []arrow.RecordBatch
	for records.Next() {
		if hold {
			records.RecordBatch().Retain()
			held = append(held, records.RecordBatch())
		}
	}
	for _, batch := range held {
		batch.Release()
	}
	if err := records.Err(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkAllocators gives the figures at the top of memory.c.
func BenchmarkAllocators(b *testing.B) {
	table := benchmarkTable(b)
	for _, work := range []struct {
		name   string
		filter func(i int) string
		hold   bool
	}{
		{"held", func(int) string { return "" }, true},
		{"streamed", func(int) string { return "" }, false},
		{"lookup", func(i int) string { return fmt.Sprint("id = ", i%100*(benchmarkRows/100)) }, true},
	} {
		run := func(allocator memory.Allocator) func(*testing.B) {
			return func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					read(b, table, work.filter(i), allocator, work.hold)
				}
			}
		}
		b.Run(work.name+"/own", run(allocator{}))
		b.Run(work.name+"/mallocator", run(mallocator.NewMallocator()))
	}
}
