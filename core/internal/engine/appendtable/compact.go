package appendtable

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/view"
)

// Compact implements table.Engine. It merges column files and small files, keeping row ids and
// indexes. If full, it also rewrites each partition that has deleted rows or scattered
// fragments, under new row ids and with its indexes built anew.
func (Engine) Compact(full bool) (table.Mutation, error) {
	return transaction(func(ctx context.Context, t *txn.Txn) (table.Result, error) {
		files, err := datawriter.NewFiles(ctx, t.Base.Layout, t.Staging)
		if err != nil {
			return table.Result{}, err
		}
		c := compaction{t.Base, files}
		var rewrites []rewrite
		for _, groups := range byBucket(t.Base) {
			planned, err := c.plan(groups, full)
			if err != nil {
				return table.Result{}, err
			}
			rewrites = append(rewrites, planned...)
		}
		return c.apply(ctx, t, rewrites)
	}), nil
}

type compaction struct {
	view  *view.View
	files *datawriter.Files
}

// byBucket splits the groups of a view by partition and, if the table has a count of buckets, by those.
func byBucket(v *view.View) (lists [][]*view.Group) {
	if options.Bucket.Get(v.Schema.Options) <= 0 {
		return view.ByPartition(v.Groups)
	}
	for _, groups := range view.ByPartition(v.Groups) {
		slices.SortStableFunc(groups, func(a, b *view.Group) int {
			return cmp.Or(cmp.Compare(a.Anchor().Bucket, b.Anchor().Bucket), cmp.Compare(a.Anchor().MinSequence, b.Anchor().MinSequence))
		})
		for i, g := range groups {
			if i == 0 || g.Anchor().Bucket != groups[i-1].Anchor().Bucket {
				lists = append(lists, nil)
			}
			lists[len(lists)-1] = append(lists[len(lists)-1], g)
		}
	}
	return lists
}

// plan returns the rewrites of one partition, or of one of its buckets.
func (c compaction) plan(groups []*view.Group, full bool) ([]rewrite, error) {
	if !c.view.Evolving && c.view.Schema.RowTracking() {
		return nil, errs.Unsupported("compacting a table that has row-tracking.enabled without data-evolution.enabled is not supported")
	}
	for _, g := range groups {
		if err := checkRewritable(c.view, g); err != nil {
			return nil, err
		}
	}
	runs := c.pack(groups, c.view.Evolving)
	hasDeleted := func(g *view.Group) bool { return g.Deletion != nil }
	if full && (slices.ContainsFunc(groups, hasDeleted) || len(c.pack(groups, false)) < len(runs)) {
		for _, g := range groups {
			if err := checkMovable(c.view, g); err != nil {
				return nil, err
			}
		}
		return []rewrite{{groups, true}}, nil
	}
	var rewrites []rewrite
	for _, run := range runs {
		if len(run) > 1 || len(run[0].Files) > 1 {
			rewrites = append(rewrites, rewrite{run, !c.view.Evolving})
		}
	}
	return rewrites, nil
}

// pack divides groups into runs that fit one file, and if asked have adjacent row ids.
func (c compaction) pack(groups []*view.Group, adjacent bool) [][]*view.Group {
	var runs [][]*view.Group
	var start int
	var size, rows int64
	for i, g := range groups {
		// Column files mostly replace what the anchor holds, so it gives the merged size.
		size, rows = size+g.Anchor().Size, rows+g.Rows.Len()
		if i > start && (size > c.files.TargetSize || rows > c.files.TargetRows || adjacent && groups[i-1].Rows.End != g.Rows.Start) {
			runs, start, size, rows = append(runs, groups[start:i]), i, g.Anchor().Size, g.Rows.Len()
		}
	}
	return append(runs, groups[start:])
}
