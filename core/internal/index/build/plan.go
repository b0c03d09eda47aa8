package build

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Requested returns the definition that a request names.
func Requested(l *view.Layout, r table.IndexRequest) (*planner.Definition, error) {
	if len(r.Columns) == 0 {
		return nil, errs.Invalid("an index needs at least one column")
	}
	fields, err := l.Resolve(r.Columns)
	if err != nil {
		return nil, err
	}
	return planner.Define(l, r.Kind, types.IDs(fields)), nil
}

// Check refuses a definition that we cannot build.
func Check(d *planner.Definition) error {
	switch {
	case d.Unusable == "":
		return nil
	case d.Format == nil:
		return errs.Unsupported("cannot build the index: %s", d.Unusable)
	}
	return errs.Invalid("cannot build the index: %s", d.Unusable)
}

// Definition returns the requested global index: the table's, or else one without files.
func Definition(v *view.View, r table.IndexRequest) (*global.Definition, error) {
	d, err := Requested(v.Layout, r)
	if err != nil {
		return nil, err
	}
	return cmp.Or(global.Of(v).Find(d.Kind, d.FieldIDs), global.Define(v.Layout, d.Kind, d.FieldIDs)), nil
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
	if err := Check(d.Definition); err != nil {
		return Work{}, err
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
