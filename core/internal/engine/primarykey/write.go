package primarykey

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
)

// operation is what one attempt at a write does.
type operation struct {
	source *source
	mode   input.Mode  // empty only adds
	where  filter.Expr // on partition columns; if set, an overwrite replaces only those that pass
	upsert *upsert
	merge  *target // if set, the source was made from the stored rows, and lasts for one attempt
}

// Append implements table.Engine. It writes whole rows through the table's merge engine, without looking at the stored ones.
func (*Engine) Append(ctx context.Context, start *table.Start, rows array.RecordReader, mode input.Mode, where filter.Expr) (table.Mutation, error) {
	var incomplete error
	s, err := readInput(ctx, start, rows, func(tv *treeView, in *input.Input) error {
		in.Within, incomplete = where, checkWhole(tv, in.Fields)
		return tv.checkOverwrite(where)
	})
	if err == nil && s.rows > 0 {
		err = incomplete // before a schema is changed for these rows
	}
	return write(func(ctx context.Context, tv *treeView) (operation, error) {
		if err := checkWhole(tv, s.fields); err != nil && s.rows > 0 {
			return operation{}, err
		}
		if where != nil && !tv.replacesPartitions(where) {
			return tv.replacingRows(ctx, s, where)
		}
		return operation{source: s, mode: mode, where: where}, nil
	}), err
}

// readInput reads the caller's rows for all attempts, if check accepts their columns.
func readInput(ctx context.Context, start *table.Start, rows array.RecordReader, check func(*treeView, *input.Input) error) (*source, error) {
	tv, err := writable(ctx, start.View)
	if err != nil {
		return nil, err
	}
	in, err := newInput(tv, rows)
	if err != nil {
		return nil, err
	}
	if err := check(tv, in); err != nil {
		return nil, err
	}
	s, err := readSource(ctx, tv, in, rows)
	if err == nil {
		start.Defer(s.close)
	}
	return s, err
}

// write returns the mutation that commits the records of an operation, and then compacts the trees that are due.
func write(plan func(context.Context, *treeView) (operation, error)) table.Mutation {
	var tv *treeView
	var touched map[view.Place]*treeWrite
	return table.Mutation{
		Attempt: func(ctx context.Context, a *table.Attempt) (result table.Result, err error) {
			if tv, err = writable(ctx, a.View); err != nil {
				return result, err
			}
			o, err := plan(ctx, tv)
			if o.merge != nil {
				defer o.source.close()
			}
			if err == nil {
				result, touched, err = tv.attempt(ctx, a, o)
			}
			return result, err
		},
		Upkeep: func(result table.Result) *table.Upkeep {
			// A write that repeats an interrupted one may find nothing to do but to show its rows.
			if result.Files == 0 && !slices.ContainsFunc(tv.trees, tv.awaitsLookup) {
				return nil
			}
			return tv.compactionAfter(touched)
		},
	}
}

func (tv *treeView) attempt(ctx context.Context, a *table.Attempt, o operation) (table.Result, map[view.Place]*treeWrite, error) {
	w, err := tv.flushAll(ctx, a.Staging, o)
	if err != nil {
		return table.Result{}, nil, err
	}
	change, err := w.change(o)
	if err != nil {
		return table.Result{}, nil, err
	}
	result := o.result(int64(len(change.Entries)))
	if result.Files == 0 && !o.mode.Overwrites() {
		return result, nil, ctx.Err()
	}
	return result, w.trees, a.Commit(ctx, func(state *meta.State) (*commit.Change, error) {
		if o.mode.Overwrites() {
			return w.replacing(*change, state, o), nil
		}
		latest, err := tv.at(ctx, a, state)
		if err != nil || latest == tv {
			return change, err
		}
		return change, w.check(latest, o)
	})
}

func (o operation) result(files int64) table.Result {
	r := table.Result{Rows: o.source.rows, Files: files}
	switch {
	case o.upsert != nil:
		r.Inserted, r.Updated = o.upsert.inserted.Load(), o.upsert.updated.Load()
		r.Rows = r.Inserted + r.Updated
	case o.merge != nil:
		r.Inserted, r.Updated, r.Deleted = o.merge.counts.Inserted, o.merge.counts.Updated, o.merge.counts.Deleted
		r.Rows -= o.merge.replaced
	}
	return r
}

func (tv *treeView) flushAll(ctx context.Context, staging *commit.Staging, o operation) (*flusher, error) {
	if err := input.CheckUnchanged(o.source.fields, tv.Layout); err != nil {
		return nil, err
	}
	buffer := options.WriteBufferSize.Or(tv.Schema.Options, tv.Memory.Rows())
	if o.mode.Overwrites() {
		empty := *tv
		empty.trees, empty.byPlace = nil, nil
		tv = &empty
	}
	w := &flusher{
		router: newRouter(ctx, tv), source: o.source, upsert: o.upsert, trees: map[view.Place]*treeWrite{},
		logsInput: tv.rules.Producer == mergetree.FromInput && !o.mode.Overwrites(), deletes: o.merge != nil,
	}
	var err error
	if w.fileMaker, err = tv.newFileMaker(ctx, staging); err != nil {
		return nil, err
	}
	flush := w.flush
	if tv.crossPartition() {
		if flush, err = w.acrossPartitions(o.mode); err != nil {
			return nil, err
		}
	}
	return w, o.source.each(min(buffer, tv.Memory.Rows()), flush)
}

func (w *flusher) change(o operation) (*commit.Change, error) {
	if o.mode.Overwrites() {
		if err := w.raiseOverwrite(); err != nil {
			return nil, err
		}
	}
	change := &commit.Change{Kind: meta.Append}
	for _, t := range w.order {
		change.Entries = append(change.Entries, additions(t.added)...)
		change.Changelog = append(change.Changelog, additions(t.changelog)...)
	}
	return change, w.router.writeIndexes(w.Staging, change)
}

// check returns a conflict unless our records are the newest of their trees in latest, and
// any rows that they were made from are unchanged. A compaction alone lets a blind write pass.
func (w *flusher) check(latest *treeView, o operation) error {
	for _, t := range w.order {
		if latest.treeAt(t.place()).nextSequence() > t.first {
			return errs.Conflict("another writer added records to a bucket that this write adds to")
		}
	}
	changed := w.view.changedIn(latest)
	read := slices.ContainsFunc(changed, func(t *tree) bool {
		written := w.trees[t.place()]
		return w.view.crossPartition() || written != nil && (o.upsert.readsRows() || written.read.Load())
	})
	if !read && o.merge != nil && changed != nil {
		var err error
		if read, err = o.merge.readsAny(changed); err != nil {
			return err
		}
	}
	if read {
		return errs.Conflict("another writer changed a bucket whose rows this write has read")
	}
	return w.router.check(latest)
}

// changedIn returns the trees whose files or deleted rows are others in latest.
func (tv *treeView) changedIn(latest *treeView) (changed []*tree) {
	for _, t := range slices.Concat(tv.trees, latest.trees) {
		before, now := tv.treeAt(t.place()), latest.treeAt(t.place())
		if !sameFiles(before.files, now.files) || !sameIndexes(before, now, meta.DeletionVectorsType) {
			changed = append(changed, t)
		}
	}
	return changed
}
