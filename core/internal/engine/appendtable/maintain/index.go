// Package maintain holds the operations that keep a table healthy without changing
// its rows: index builds, compaction and the upkeep that follows each write.
package maintain

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// IndexRequest names a definition and some partitions.
type IndexRequest struct {
	Kind       string
	Columns    []string
	Partitions filter.Expr // on partition columns alone; nil for all
	Options    map[string]string
	Progress   func(done, total int64)
}

// definition returns the requested definition: the table's, or else one without files.
func (r IndexRequest) definition(v *view.View) (*global.Definition, error) {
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

func (r IndexRequest) includes(l *view.Layout, p *meta.Partition) bool {
	if r.Partitions == nil {
		return true
	}
	passes, _ := l.Bind(r.Partitions, p).(filter.Const)
	return bool(passes)
}

// IndexWork is what a build has to do on one view.
type IndexWork struct {
	Definition *global.Definition
	Ranges     []build.Range
	Stale      []*global.Group // to be replaced
}

// AddTo makes t, which is based on the same view, commit the files that were written for the ranges.
func (w IndexWork) AddTo(t *txn.Txn, files []*meta.IndexFile) {
	t.DropIndex(w.Stale)
	t.AddIndex(files)
}

// PlanIndex finds the rows that the requested index lacks, or holds outdated keys for.
func PlanIndex(ctx context.Context, v *view.View, r IndexRequest) (IndexWork, error) {
	d, err := r.definition(v)
	if err != nil {
		return IndexWork{}, err
	}
	if d.Unusable != "" {
		if d.Format == nil {
			return IndexWork{}, errs.Unsupported("cannot build the index: %s", d.Unusable)
		}
		return IndexWork{}, errs.Invalid("cannot build the index: %s", d.Unusable)
	}
	coverage, err := d.Coverage(ctx)
	if err != nil {
		return IndexWork{}, err
	}
	chosen := view.RowsOf(slices.DeleteFunc(slices.Clone(v.Groups), func(g *view.Group) bool {
		return !r.includes(v.Layout, g.Partition)
	}))
	rows := chosen.Subtract(coverage.Rows)
	work := IndexWork{Definition: d, Stale: d.Overlapping(rows)}
	for _, g := range work.Stale {
		rows = rows.Union(rowset.Set{g.Rows})
	}
	work.Ranges = build.Ranges(v, rows)
	return work, nil
}

// BuildIndex indexes the rows that the requested index does not cover yet.
func BuildIndex(ctx context.Context, table *view.Table, r IndexRequest) (txn.Result, error) {
	var total txn.Result
	// Writers that commit during the first build cannot know of the index, so a
	// second build catches up with them. Later ones extend it themselves.
	for range 2 {
		var files []*meta.IndexFile
		var base int64
		id, err := txn.Run(ctx, table, func(ctx context.Context, t *txn.Txn) (err error) {
			base = t.Base.State.ID()
			files, err = buildInto(ctx, t, r)
			return err
		})
		if err != nil {
			return txn.Result{}, err
		}
		total.SnapshotID, total.Files = id, total.Files+int64(len(files))
		for _, f := range files {
			total.Rows += f.Rows
		}
		if r.Progress = nil; id <= base+1 {
			break
		}
	}
	return total, nil
}

func buildInto(ctx context.Context, t *txn.Txn, r IndexRequest) ([]*meta.IndexFile, error) {
	work, err := PlanIndex(ctx, t.Base, r)
	if err != nil {
		return nil, err
	}
	builder, err := build.New(ctx, t.Base.Layout, work.Definition, r.Options, t.Staging)
	if err != nil {
		return nil, err
	}
	builder.Progress = r.Progress
	files, err := builder.Build(ctx, t.Base, work.Ranges)
	work.AddTo(t, files)
	return files, err
}

// DropIndex removes a definition's entries in the requested partitions. The files stay for older snapshots.
func DropIndex(ctx context.Context, table *view.Table, r IndexRequest) (txn.Result, error) {
	var result txn.Result
	chosen := func(v *view.View) ([]*global.Group, error) {
		d, err := r.definition(v)
		if err != nil {
			return nil, err
		}
		if d.Groups == nil {
			return nil, errs.NotFound("the table has no index %s; indexes() lists those it has", d)
		}
		return slices.DeleteFunc(slices.Clone(d.Groups), func(g *global.Group) bool { return !r.includes(v.Layout, g.Partition) }), nil
	}
	id, err := txn.Run(ctx, table, func(_ context.Context, t *txn.Txn) error {
		groups, err := chosen(t.Base)
		t.DropIndex(groups)
		result = txn.Result{}
		for _, g := range groups {
			for _, f := range g.Files {
				result.Rows, result.Files = result.Rows+f.Rows, result.Files+1
			}
		}
		t.Validate = func(_ context.Context, latest *view.View, _ rowset.Set) error {
			now, err := chosen(latest)
			if err == nil && len(now) != len(groups) {
				return errs.Conflict("another writer extended the index that is being dropped")
			}
			return err
		}
		return err
	})
	result.SnapshotID = id
	return result, err
}
