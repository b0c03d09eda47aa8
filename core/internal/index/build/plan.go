package build

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// ErrPrimaryKey refuses a global index on a table with a primary key.
var ErrPrimaryKey = errs.Unsupported("a global index does not apply to a table with a primary key: it points at " +
	"row ids, which such a table lacks. Its files are sorted by that key, so lookups by it need no index")

// Definition returns the requested definition: the table's, or else one without files.
func Definition(v *view.View, r table.IndexRequest) (*global.Definition, error) {
	if len(v.Schema.PrimaryKeys) > 0 {
		return nil, ErrPrimaryKey
	}
	if !v.Evolving {
		return nil, errs.Unsupported("a global index needs a table with row-tracking.enabled and data-evolution.enabled, " +
			"and these can only be set when a table is created")
	}
	if len(r.Columns) == 0 {
		return nil, errs.Invalid("an index needs at least one column")
	}
	fields, err := v.Resolve(r.Columns)
	if err != nil {
		return nil, err
	}
	if d := global.Of(v).Find(r.Kind, types.IDs(fields)); d != nil {
		return d, nil
	}
	return global.Define(v.Layout, r.Kind, types.IDs(fields)), nil
}

// Work is what a build has to do on one view.
type Work struct {
	Definition *global.Definition
	Ranges     []Range
	Stale      []*global.Group // to be replaced
}

// Plan finds the rows that the requested index lacks, or holds outdated keys for.
func Plan(ctx context.Context, v *view.View, r table.IndexRequest) (Work, error) {
	d, err := Definition(v, r)
	if err != nil {
		return Work{}, err
	}
	if d.Unusable != "" {
		if d.Format == nil {
			return Work{}, errs.Unsupported("cannot build the index: %s", d.Unusable)
		}
		return Work{}, errs.Invalid("cannot build the index: %s", d.Unusable)
	}
	coverage, err := d.Coverage(ctx)
	if err != nil {
		return Work{}, err
	}
	chosen := view.RowsOf(slices.DeleteFunc(slices.Clone(v.Groups), func(g *view.Group) bool {
		return !r.Includes(v.Layout, g.Partition)
	}))
	rows := chosen.Subtract(coverage.Rows)
	work := Work{Definition: d, Stale: d.Overlapping(rows)}
	for _, g := range work.Stale {
		rows = rows.Union(rowset.Set{g.Rows})
	}
	work.Ranges = Ranges(v, rows)
	return work, nil
}
