package core

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/feed"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// ChangeOptions says which changes and columns to read.
type ChangeOptions struct {
	// Filter is tested on each row by itself, so a -U can pass without its +U. It may name _ROW_KIND.
	Filter Filter
	// Columns are nil for all. _ROW_KIND follows them, unless it is among them.
	Columns []string
}

// Changes is ScanChanges of all rows and columns.
func (t *Table) Changes(ctx context.Context, from, to int64) (*Scan, error) {
	return t.ScanChanges(ctx, from, to, ChangeOptions{})
}

// ScanChanges returns the changes after snapshot from, up to and including snapshot to (0 for the
// current one), in snapshot order. The column _ROW_KIND holds +I, -U, +U or -D. A primary-key
// table gives Paimon's changelog, which leaves out overwrites and restores; a Consumer does not.
func (t *Table) ScanChanges(ctx context.Context, from, to int64, o ChangeOptions) (*Scan, error) {
	c, err := t.changeQuery(ctx, o)
	if err != nil {
		return nil, err
	}
	last := c.head.IDOrZero()
	if to == 0 {
		to = last
	}
	if from > last || to > last {
		return nil, errs.NotFound("snapshot %d does not exist; the table's latest is %d", max(from, to), last)
	}
	if from < 0 || to < from {
		return nil, errs.Invalid("the changes from snapshot %d to snapshot %d are not a range", from, to)
	}
	steps, err := c.source.Changes(ctx, feed.Range{From: from, To: to})
	if err != nil {
		return nil, err
	}
	return c.scan(ctx, steps, to)
}

// changeQuery is a checked query of changes, on the table as it now is.
type changeQuery struct {
	layout *view.Layout
	head   *meta.Snapshot
	source feed.Source
	query  query.Query
}

func (t *Table) changeQuery(ctx context.Context, o ChangeOptions) (c changeQuery, err error) {
	if c.layout, c.head, err = t.handle.Head(ctx); err != nil {
		return c, err
	}
	l := c.layout
	if err := l.Meta.Authorize(ctx, nil); err != nil {
		return c, err
	}
	if c.source, err = engineOf(l); err != nil {
		return c, err
	}
	if _, err := types.Find(l.Schema.Fields, types.RowKind.Name); err == nil {
		return c, errs.Unsupported("the table has a column %s of its own; rename it to read changes", types.RowKind.Name)
	}
	columns := l.Schema.Fields
	if o.Columns != nil {
		if columns, err = types.FindAll(query.ChangeColumns(l), o.Columns); err != nil {
			return c, err
		}
	}
	c.query = query.Query{Columns: types.With(slices.Clip(columns), []types.Field{types.RowKind}), Memory: l.Memory}
	c.query.Filter, err = o.Filter.bindAmong(l, query.ChangeColumns(l))
	return c, err
}

// rowsAt returns the step that inserts all the rows of a snapshot, if it has any.
func (c changeQuery) rowsAt(ctx context.Context, snapshotID int64) ([]feed.Step, error) {
	snap, err := c.layout.Meta.Snapshot(ctx, snapshotID)
	if err != nil {
		return nil, err
	}
	then, err := c.layout.SchemaByID(ctx, snap.SchemaID)
	if err != nil {
		return nil, err
	}
	// The rules can change only where that leaves the rows of the latest snapshot as they are.
	now := c.layout.Schema
	if snap.ID < c.head.ID && len(now.PrimaryKeys) > 0 && (then.MergeChanges(now) != nil || then.DeletionVectors() != now.DeletionVectors()) {
		return nil, errs.Unsupported("the rows of snapshot %d cannot be read again: the merge rules have changed since; "+
			"delete the consumer and read the table anew", snap.ID)
	}
	state, err := c.layout.Meta.State(ctx, snap)
	if err != nil || len(state.Files) == 0 {
		return nil, err
	}
	v, err := view.New(ctx, c.layout, state)
	if err != nil {
		return nil, err
	}
	return []feed.Step{feed.Inserts(v)}, nil
}

// scan returns the scan of steps that end on the given snapshot.
func (c changeQuery) scan(ctx context.Context, steps []feed.Step, last int64) (*Scan, error) {
	end, err := view.New(ctx, c.layout, &meta.State{Snapshot: &meta.Snapshot{ID: last}})
	if err != nil {
		return nil, err
	}
	return scanOf(feed.NewScan(c.source, end, steps, c.query)), nil
}

// scanOfStep returns the scan of a split of changes, whose own files are v.
func scanOfStep(ctx context.Context, stored *query.SplitStep, v *view.View, q query.Query) (*Scan, error) {
	e, err := engineOf(v.Layout)
	if err != nil {
		return nil, err
	}
	step, err := feed.OpenStep(ctx, stored, v)
	if err != nil {
		return nil, err
	}
	return scanOf(feed.NewScan(e, v, []feed.Step{step}, q)), nil
}
