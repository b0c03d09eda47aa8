package core

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// mergeSchemaStep upserts a row that brings a column with it.
var mergeSchemaStep = step{
	func(t *testing.T, table *Table) error {
		batch := int64Batch([]string{"id", "v", "more"}, 80, 7, 2)
		rows := must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))
		defer rows.Release()
		return discard(table.Upsert(t.Context(), rows, UpsertOptions{On: []string{"id"}, SchemaMode: "merge"}))
	},
	upsertStep("", 80, 7).model,
}
