package core

import (
	"context"

	"paimonidx/core/internal/errs"
	"paimonidx/core/internal/view"
)

func keyedEngine(*view.Layout) (engine, error) {
	return nil, errs.Unsupported("tables with a primary key are not supported")
}

// Changes returns the changes of a primary-key table after snapshot from, up to and including snapshot to.
func (t *Table) Changes(context.Context, int64, int64) (*Scan, error) {
	return nil, errs.Unsupported("changes needs a table with a primary key")
}
