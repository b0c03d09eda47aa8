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
	"paimonidx/core/internal/value/types"
)

// operation is what one attempt at a write does.
type operation struct {
	source *source
	mode   input.Mode // empty only adds
	upsert *upsert
	// For an update or delete, the source is made from the stored rows, and lasts for one attempt.
	updates bool
	deletes bool // no key of the records may be left with a row
	// read, if set, tells the partitions whose rows the records were made from.
	read func(*meta.Partition) bool
}

// Append implements table.Engine. It writes whole rows through the table's merge engine, without looking at the stored ones.
func (*Engine) Append(ctx context.Context, start *table.Start, rows array.RecordReader, mode input.Mode) (table.Mutation, error) {
	s, err := readInput(ctx, start, rows, func(*treeView, []types.Field) error { return nil })
	return write(func(_ context.Context, tv *treeView) (operation, error) {
		if err := checkWhole(tv, s.fields); err != nil && s.rows > 0 {
			return operation{}, err
		}
		return operation{source: s, mode: mode}, nil
	}), err
}

// readInput reads the caller's rows for all attempts, if check accepts their columns.
func readInput(ctx context.Context, start *table.Start, rows array.RecordReader, check func(*treeView, []types.Field) error) (*source, error) {
	tv, err := writable(ctx, start.View)
	if err != nil {
		return nil, err
	}
	in, err := newInput(tv, rows)
	if err != nil {
		return nil, err
	}
	if err := check(tv, in.Fields); err != nil {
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
			if o.updates || o.deletes {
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
			return w.replacing(*change, state, o.mode), nil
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
	case o.updates:
		r.Updated = r.Rows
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
		logsInput: tv.rules.Producer == mergetree.FromInput && !o.mode.Overwrites(), deletes: o.deletes,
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
	for _, t := range slices.Concat(w.view.trees, latest.trees) {
		at := t.place()
		read := w.view.crossPartition() || o.read != nil && o.read(t.partition) || w.trees[at] != nil && (o.upsert.readsRows() || w.trees[at].read.Load())
		before, now := w.view.treeAt(at), latest.treeAt(at)
		if read && (!sameFiles(before.files, now.files) || !sameIndexes(before, now, meta.DeletionVectorsType)) {
			return errs.Conflict("another writer changed a bucket whose rows this write has read")
		}
	}
	return w.router.check(latest)
}
