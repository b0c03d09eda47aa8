// Package write appends, upserts, updates and deletes rows of tables without a primary key:
//
//	Arrow → table types → (match keys, through a scan) → data, deletion and index files → one commit
package write

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Input converts a caller's batches to table types, matching columns by name.
type Input struct {
	// Fields are the table's columns that the caller gave, in the table's order.
	Fields []types.Field

	positions []int // of Fields among the caller's columns
	rows      int64
}

// NewInput matches the columns of schema to those of a table, and any extra ones.
func NewInput(l *view.Layout, schema *arrow.Schema, extra ...types.Field) (*Input, error) {
	given, err := resolve(schema, func(names []string) ([]types.Field, error) { return l.Resolve(names, extra...) })
	if err != nil {
		return nil, err
	}
	in := &Input{}
	for _, field := range slices.Concat(l.Schema.Fields, extra) {
		if i := types.IndexOf(given, field.ID); i >= 0 {
			in.Fields, in.positions = append(in.Fields, field), append(in.positions, i)
		}
	}
	return in, nil
}

func resolve(schema *arrow.Schema, find func([]string) ([]types.Field, error)) ([]types.Field, error) {
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	if len(names) == 0 {
		return nil, errs.Invalid("the data has no columns; give it some of the table's")
	}
	return find(names)
}

// ReadKeys copies the key tuples of a lookup.
func ReadKeys(ctx context.Context, l *view.Layout, rows array.RecordReader) (*scan.KeySet, error) {
	fields, err := resolve(rows.Schema(), l.Select)
	if err == nil {
		err = scan.CheckKeyFields(fields)
	}
	if err != nil {
		return nil, err
	}
	in := &Input{}
	for i, field := range fields {
		// A key that a column cannot hold, a NULL or too long a text, just matches nothing.
		relaxed := *field.Type.Nullable()
		if relaxed.IsBytes() {
			relaxed.Length = types.MaxLength
		}
		field.Type = &relaxed
		in.Fields, in.positions = append(in.Fields, field), append(in.positions, i)
	}
	b, err := in.readAll(ctx, rows)
	if err != nil {
		return nil, err
	}
	return scan.NewKeySet(fields, b.Columns), nil
}

// Convert converts the next batch. The result may share its memory.
func (in *Input) Convert(ctx context.Context, record arrow.RecordBatch) (vec.Batch, error) {
	const parallelRows = 16384
	b := vec.Batch{Len: int(record.NumRows()), Columns: make([]*vec.Vector, len(in.Fields))}
	failures := make([]error, len(in.Fields))
	err := par.EachOn(ctx, min(par.Cores(), b.Len/parallelRows+1), len(in.Fields), func(i int) error {
		b.Columns[i], failures[i] = vec.Import(record.Column(in.positions[i]), in.Fields[i], in.rows)
		return nil
	})
	// The first bad column is reported, whichever worker came to it first.
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		err = failures[i]
	}
	in.rows += int64(b.Len)
	return b, err
}

// Rows returns the number of rows converted.
func (in *Input) Rows() int64 { return in.rows }

// Each converts every batch that has rows. The visitor calls release once it no longer needs the batch.
func (in *Input) Each(ctx context.Context, rows array.RecordReader, visit func(b vec.Batch, release func()) error) error {
	for rows.Next() {
		record := rows.RecordBatch()
		b, err := in.Convert(ctx, record)
		if err == nil && b.Len > 0 {
			record.Retain()
			err = visit(b, record.Release)
		}
		if err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a source that broke off
		return fmt.Errorf("the data source failed after %d rows: %w", in.rows, err)
	}
	return ctx.Err()
}

// readAll copies every row to one batch on the heap.
func (in *Input) readAll(ctx context.Context, rows array.RecordReader) (vec.Batch, error) {
	var batches []vec.Batch
	var releases []func()
	defer func() {
		for _, release := range releases {
			release()
		}
	}()
	err := in.Each(ctx, rows, func(b vec.Batch, release func()) error {
		batches, releases = append(batches, b), append(releases, release)
		return nil
	})
	if err != nil {
		return vec.Batch{}, err
	}
	if batches == nil {
		return Widen(vec.Batch{}, nil, in.Fields)
	}
	return vec.ConcatBatches(nil, batches)
}

// Widen arranges a batch of the columns from as new rows with the columns to; the ones it lacks are NULL.
func Widen(b vec.Batch, from, to []types.Field) (vec.Batch, error) {
	wide := vec.Batch{Len: b.Len, Columns: make([]*vec.Vector, len(to))}
	for i, field := range to {
		switch at := types.IndexOf(from, field.ID); {
		case at >= 0:
			wide.Columns[i] = b.Columns[at]
		case b.Len > 0 && field.Default != nil:
			return vec.Batch{}, errs.Unsupported("column %q has a default value, and filling in defaults is not "+
				"supported; add the column to the data", field.Name)
		case b.Len > 0 && field.Type.NotNull:
			return vec.Batch{}, errs.Invalid("column %q is NOT NULL, but new rows lack it; add it to the data", field.Name)
		default:
			wide.Columns[i] = vec.AllNull(nil, field.Type, b.Len)
		}
	}
	return wide, nil
}

// pick returns the columns of b, which has the columns from, that hold fields.
func pick(b vec.Batch, from, fields []types.Field) []*vec.Vector {
	columns := make([]*vec.Vector, len(fields))
	for i, field := range fields {
		columns[i] = b.Columns[types.IndexOf(from, field.ID)]
	}
	return columns
}

// without returns the fields that are not among others.
func without(fields, others []types.Field) []types.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f types.Field) bool { return types.IndexOf(others, f.ID) >= 0 })
}
