package core

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// rowsVerb reads a write's rows, and returns the mutation that commits them.
type rowsVerb func(table.Engine, *table.Start, array.RecordReader) (table.Mutation, error)

// schemaMode says whether a write's rows may change the schema.
type schemaMode struct {
	name   string                   // "merge", or empty
	stores func(column string) bool // nil if the write stores every column of its rows
}

// grow returns the schema that takes the stored columns of rows, or nil if s does.
func (m schemaMode) grow(s *meta.Schema, rows *input.Preview) (*meta.Schema, error) {
	var stored []arrow.Field
	var positions []int
	for position, column := range rows.Schema().Fields() {
		if m.stores == nil || m.stores(column.Name) {
			stored, positions = append(stored, column), append(positions, position)
		}
	}
	return s.MergeColumns(arrow.NewSchema(stored, nil), func(i int, column types.Field) bool { return rows.Fits(positions[i], column) })
}

var errSchemaFirst = errors.New("the schema has to change before the write")

// writeRows is write for a verb that takes rows, under a schema mode.
//
// Paimon cannot commit a schema together with rows, so "merge" changes it first. Before that, the verb is
// tried on the first rows under the new schema, and commits nothing: input that it refuses changes nothing.
func (t *Table) writeRows(ctx context.Context, name string, mode schemaMode, rows array.RecordReader, verb rowsVerb) (WriteResult, error) {
	prepare := func(e table.Engine, s *table.Start) (table.Mutation, error) { return verb(e, s, rows) }
	if mode.name == "" {
		return t.write(ctx, name, prepare)
	}
	if mode.name != "merge" {
		return WriteResult{}, errs.Invalid(`unknown schema mode %q; use "merge", or leave it out`, mode.name)
	}
	var preview *input.Preview
	merge := func(s *meta.Schema) (*meta.Schema, error) { return mode.grow(s, preview) }
	defer func() { preview.Close() }()
	result, err := t.write(ctx, name, func(e table.Engine, s *table.Start) (table.Mutation, error) {
		preview = input.NewPreview(s.Layout, rows)
		rows = preview
		next, err := merge(s.Schema)
		if err == nil && next == nil {
			return prepare(e, s)
		}
		if err == nil {
			err = t.tryUnder(s, next, preview, verb)
		}
		if err == nil {
			err = errSchemaFirst
		}
		return table.Mutation{}, err
	})
	if !errors.Is(err, errSchemaFirst) {
		return result, err
	}
	if err := t.retype(ctx, merge); err != nil {
		return WriteResult{}, errs.WithOutcome(errs.NotCommitted, err) // whatever became of the schema, no row was written
	}
	return t.write(ctx, name, prepare)
}

// tryUnder has verb read the first rows as if the table had the next schema. What it stages is never committed.
func (t *Table) tryUnder(s *table.Start, next *meta.Schema, preview *input.Preview, verb rowsVerb) (err error) {
	if next, err = next.WithOverrides(t.handle.Overrides); err != nil {
		return err
	}
	defer func(stored *view.Layout) { s.Layout = stored }(s.Layout)
	if s.Layout, err = view.NewLayout(s.Meta, next); err != nil {
		return err
	}
	e, err := engineOf(s.Layout)
	if err == nil {
		_, err = verb(e, s, preview.Head())
	}
	return err
}
