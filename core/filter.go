package core

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Filter is a SQL condition, such as "tenant = $t AND sku IN ('a', 'b')".
type Filter struct {
	Text string // empty for all rows
	// Params is nil, or one row with a column for each $name. A list is a list column.
	Params arrow.RecordBatch
}

// bind parses the filter. The result does not refer to Params.
func (f Filter) bind(l *view.Layout) (filter.Expr, error) { return f.bindAmong(l, l.Queryable()) }

func (f Filter) bindAmong(l *view.Layout, columns []types.Field) (filter.Expr, error) {
	if f.Text == "" {
		return filter.Const(true), nil
	}
	params, err := importParams(f.Params)
	if err != nil {
		return nil, err
	}
	e, err := filter.Parse(f.Text, columns, params)
	if err != nil {
		return nil, err
	}
	for _, field := range filter.Fields(e) {
		if err := l.Check(field); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func importParams(row arrow.RecordBatch) (filter.Params, error) {
	if row == nil || row.NumCols() == 0 {
		return nil, nil
	}
	if row.NumRows() != 1 {
		return nil, errs.Invalid("parameters must come as one row, not %d", row.NumRows())
	}
	params := filter.Params{}
	for i, column := range row.Columns() {
		name := row.ColumnName(i)
		var err error
		if params[name], err = vec.ImportAny(column); err != nil {
			return nil, fmt.Errorf("parameter $%s: %w", name, err)
		}
	}
	return params, nil
}
