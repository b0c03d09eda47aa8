package input

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Of returns the input that converts the caller's columns with the names of fields to their types, and ignores any others.
func Of(l *view.Layout, rows array.RecordReader, fields []types.Field) *Input {
	in := &Input{Fields: fields, memory: l.Memory, importer: importerFor(l)}
	for _, field := range fields {
		in.positions = append(in.positions, rows.Schema().FieldIndices(field.Name)[0])
	}
	return in
}

// Relaxed returns t without its NOT NULL and its length, for values that are compared with a column before any is stored.
func Relaxed(t *types.Type) *types.Type {
	relaxed := *t.Nullable()
	if relaxed.IsBytes() {
		relaxed.Length = types.MaxLength
	}
	return &relaxed
}

// checkWithin refuses the first row of a converted batch that in.Within does not select.
func (in *Input) checkWithin(b vec.Batch) error {
	fields := filter.Fields(in.Within)
	tested, err := Widen(b, in.Fields, fields)
	if err != nil {
		return err
	}
	passed, err := filter.Select(in.Within, b.Len, func(id int) *vec.Vector { return tested.Columns[types.IndexOf(fields, id)] })
	if err != nil || len(passed) == b.Len {
		return err
	}
	row := 0
	for row < len(passed) && int(passed[row]) == row {
		row++
	}
	return errs.Invalid("row %d of the data (%s) lies outside where, which is %s; leave the row out, or widen where",
		in.rows-int64(b.Len-row), FormatKey(fields, tested.Columns, row), in.Within)
}
