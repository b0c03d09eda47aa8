package core_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core"
)

var (
	ctx    = context.Background()
	schema = arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "status", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rows(lines string) array.RecordReader {
	return array.NewJSONReader(strings.NewReader(lines), schema, array.WithChunk(-1))
}

// orders returns a table of three rows, and a function that removes it.
func orders() (*core.Table, func()) {
	dir := must(os.MkdirTemp("", "example"))
	table := must(core.Create(ctx, dir+"/shop.db/orders", schema, core.CreateOptions{}))
	data := rows(`{"id": 1, "status": "new"} {"id": 2, "status": "new"} {"id": 3, "status": "paid"}`)
	must(table.Append(ctx, data, core.AppendOptions{}))
	return table, func() { _ = os.RemoveAll(dir) }
}

func printRows(table *core.Table) {
	scan := must(table.Scan(ctx, core.ScanOptions{OrderBy: "id"}))
	records := must(scan.Read(ctx, memory.DefaultAllocator)).Records()
	defer records.Release()
	for records.Next() {
		fmt.Println(records.RecordBatch().Columns())
	}
	if err := records.Err(); err != nil {
		panic(err)
	}
}

func ExampleCreate() {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)

	table := must(core.Create(ctx, dir+"/shop.db/orders", schema, core.CreateOptions{PrimaryKey: []string{"id"}}))
	info := must(table.Info(ctx))
	fmt.Println(info.Columns, info.PrimaryKey)
	// Output: [{id BIGINT NOT NULL} {status STRING}] [id]
}

func ExampleOpen() {
	table, remove := orders()
	defer remove()
	must(table.Delete(ctx, core.Filter{Text: "status = 'new'"}))

	path := must(table.Info(ctx)).Path
	printRows(must(core.Open(ctx, path, core.OpenOptions{})))
	printRows(must(core.Open(ctx, path, core.OpenOptions{Snapshot: 1})))
	// Output:
	// [[3] ["paid"]]
	// [[1 2 3] ["new" "new" "paid"]]
}

func ExampleTable_Append() {
	table, remove := orders()
	defer remove()

	result := must(table.Append(ctx, rows(`{"id": 4} {"id": 5}`), core.AppendOptions{}))
	fmt.Println(result.Rows, "rows in snapshot", result.SnapshotID)
	// Output: 2 rows in snapshot 2
}

func ExampleTable_Upsert() {
	table, remove := orders()
	defer remove()

	data := rows(`{"id": 2, "status": "sent"} {"id": 4, "status": "new"}`)
	result := must(table.Upsert(ctx, data, core.UpsertOptions{On: []string{"id"}}))
	fmt.Println(result.Updated, "updated,", result.Inserted, "inserted")
	printRows(table)
	// Output:
	// 1 updated, 1 inserted
	// [[1 2 3 4] ["new" "sent" "paid" "new"]]
}

func ExampleTable_Update() {
	table, remove := orders()
	defer remove()

	values := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(schema.Fields()[1:], nil))
	values.Field(0).(*array.StringBuilder).Append("void")
	must(table.Update(ctx, values.NewRecordBatch(), core.Filter{Text: "id < 3"}, "auto"))
	printRows(table)
	// Output: [[1 2 3] ["void" "void" "paid"]]
}

func ExampleTable_Scan() {
	table, remove := orders()
	defer remove()

	scan := must(table.Scan(ctx, core.ScanOptions{
		Filter: core.Filter{Text: "status = 'new'"}, Columns: []string{"id"}, OrderBy: "id DESC",
	}))
	records := must(scan.Read(ctx, memory.DefaultAllocator)).Records()
	defer records.Release()
	for records.Next() {
		fmt.Println(records.RecordBatch().Column(0))
	}
	fmt.Println(records.Err())
	// Output:
	// [2 1]
	// <nil>
}

func ExampleTable_BuildIndex() {
	table, remove := orders()
	defer remove()

	built := must(table.BuildIndex(ctx, []string{"id"}, core.IndexOptions{}))
	scan := must(table.Scan(ctx, core.ScanOptions{Filter: core.Filter{Text: "id = 2"}}))
	plan := must(scan.Explain(ctx, true))
	fmt.Println(built.Rows, "rows indexed;", *plan.RowsRead, "read through", plan.Indexes)
	// Output: 3 rows indexed; 1 read through [[id]]
}

// A scan feeds a write, here to copy the paid orders to another table.
func ExampleReader_Records() {
	table, remove := orders()
	defer remove()
	paid := must(core.Create(ctx, must(table.Info(ctx)).Path+"_paid", schema, core.CreateOptions{}))

	scan := must(table.Scan(ctx, core.ScanOptions{Filter: core.Filter{Text: "status = 'paid'"}}))
	records := must(scan.Read(ctx, memory.DefaultAllocator)).Records()
	defer records.Release()
	must(paid.Append(ctx, records, core.AppendOptions{}))
	printRows(paid)
	// Output: [[3] ["paid"]]
}

func ExampleReadSplit() {
	table, remove := orders()
	defer remove()

	scan := must(table.Scan(ctx, core.ScanOptions{Columns: []string{"id"}}))
	for _, split := range must(scan.Splits(ctx)) {
		// A split is bytes, so another process can do this.
		records := must(core.ReadSplit(ctx, split, nil, memory.DefaultAllocator)).Records()
		for records.Next() {
			fmt.Println(records.RecordBatch().Column(0))
		}
		fmt.Println(records.Err())
		records.Release()
	}
	// Output:
	// [1 2 3]
	// <nil>
}

func ExampleErrorOutcome() {
	table, remove := orders()
	defer remove()

	_, err := table.Delete(ctx, core.Filter{Text: "price > 10"})
	fmt.Println("invalid:", errors.Is(err, core.ErrInvalidInput))
	switch core.ErrorOutcome(err) {
	case core.NotCommitted:
		fmt.Println("the table is unchanged")
	case core.Committed:
		fmt.Println("the rows are deleted")
	case core.CommitUnknown:
		fmt.Println("check the table's snapshots")
	}
	// Output:
	// invalid: true
	// the table is unchanged
}
