package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/value/filter"
)

// WriteResult is what a write did. Beside an error, it is filled in only if the write is committed.
type WriteResult struct {
	// Rows is the rows appended, indexed, deleted, rewritten or matched by an update.
	// For an upsert it is those inserted plus those whose values changed.
	Rows  int64
	Files int64 // data or index files written
	// Inserted and Updated count an upsert's new keys, and the rows that had one of its keys. An append
	// counts its rows as inserted only without a primary key: with one, it does not look for their keys.
	Inserted, Updated int64
	Deleted           int64 // by a merge, a delete or an overwrite with Where
	// SnapshotID is the last snapshot that the call committed, or else the current one; 0 if there is none.
	SnapshotID int64
	Strategy   string // how existing rows were changed: "patch" or "move"
	Skipped    bool   // the write was a replay of its job, see Conditions, and did nothing
}

// AppendOptions says what an append replaces.
type AppendOptions struct {
	// Mode is "append" (the default), "overwrite" for the whole table, or
	// "overwrite_partitions" for the partitions that get new rows.
	Mode string
	// Where limits "overwrite" to the rows that pass it. A new row that does not is refused.
	Where Filter
	// SchemaMode "merge" first adds the columns and members that the table lacks, and widens its types to those of the rows.
	SchemaMode string
}

// Append adds rows and extends every index over them. Columns are matched by name
// and converted where nothing is lost; those left out have their default value, or NULL.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, o AppendOptions) (WriteResult, error) {
	mode, err := input.ParseMode(o.Mode)
	if err != nil {
		return WriteResult{}, err
	}
	if o.Where.Text != "" && mode != input.OverwriteTable {
		return WriteResult{}, errs.Invalid(`where says which rows to replace, so it needs the mode "overwrite"`)
	}
	return t.writeRows(ctx, "append", schemaMode{name: o.SchemaMode}, rows, func(e table.Engine, s *table.Start, rows array.RecordReader) (m table.Mutation, err error) {
		var where filter.Expr
		if o.Where.Text != "" {
			if where, err = o.Where.bind(s.Layout); err != nil {
				return m, err
			}
		}
		return e.Append(ctx, s, rows, mode, where)
	})
}

// UpsertOptions says how rows are matched and changed.
type UpsertOptions struct {
	// On is the key; partition columns are implied. It defaults to the primary key.
	On []string
	// Update is the columns to change in matching rows. Nil means all that the data has outside the key.
	Update []string
	// Duplicates says what a key repeated in the data does: "last" (the default) or "error".
	Duplicates string
	// Strategy is "patch", "move" or "auto". It defaults to the table's paimonidx.upsert.strategy.
	Strategy string
	// SchemaMode is as for an append.
	SchemaMode string
}

// Upsert updates every row whose key occurs in rows, and inserts the other keys, in one commit.
func (t *Table) Upsert(ctx context.Context, rows array.RecordReader, o UpsertOptions) (WriteResult, error) {
	return t.writeRows(ctx, "upsert", schemaMode{name: o.SchemaMode}, rows, func(e table.Engine, s *table.Start, rows array.RecordReader) (table.Mutation, error) {
		return e.Upsert(ctx, s, rows, input.UpsertOptions{On: o.On, Update: o.Update, Duplicates: o.Duplicates, Strategy: o.Strategy})
	})
}
