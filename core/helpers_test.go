package core

import (
	"errors"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// int64Batch takes its values row by row.
func int64Batch(names []string, values ...int64) arrow.RecordBatch {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i, value := range values {
		b.Field(i % len(names)).(*array.Int64Builder).Append(value)
	}
	return b.NewRecordBatch()
}

var pairSchema = int64Batch([]string{"id", "v"}).Schema()

func pairRows(t testing.TB, pairs ...int64) array.RecordReader {
	rows := must(array.NewRecordReader(pairSchema, []arrow.RecordBatch{int64Batch([]string{"id", "v"}, pairs...)}))
	t.Cleanup(rows.Release)
	return rows
}

// readPairs returns v by id, and fails if an id repeats or the scan leaks memory.
func readPairs(t testing.TB, table *Table, o ScanOptions) map[int64]int64 {
	t.Helper()
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	r := must(must(table.Scan(t.Context(), o)).Read(t.Context(), allocator))
	defer r.Close()
	pairs := map[int64]int64{}
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) {
			return pairs
		}
		if err != nil {
			t.Fatal(err)
		}
		for i, id := range batch.Column(0).(*array.Int64).Int64Values() {
			if _, repeated := pairs[id]; repeated {
				t.Errorf("id %d occurs twice", id)
			}
			pairs[id] = batch.Column(1).(*array.Int64).Value(i)
		}
		batch.Release()
	}
}
