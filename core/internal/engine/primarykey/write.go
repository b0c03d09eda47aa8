package primarykey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/engine/appendtable/write"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// operation is what one attempt at a write does.
type operation struct {
	source *source
	mode   write.Mode // empty only adds
	upsert *upsert
	// deletes means that no key of the records may be left with a row.
	deletes bool
	// read, if set, tells the partitions whose rows the records were made from.
	read func(*meta.Partition) bool
}

func (o operation) overwrites() bool {
	return o.mode == write.OverwriteTable || o.mode == write.OverwritePartitions
}

// Append writes whole rows through the table's merge engine, without looking at the stored ones.
func Append(ctx context.Context, table *view.Table, rows array.RecordReader, mode write.Mode) (txn.Result, error) {
	f, err := writable(ctx, table)
	if err != nil {
		return txn.Result{}, err
	}
	in, err := newInput(f, rows)
	if err != nil {
		return txn.Result{}, err
	}
	s, err := readSource(ctx, f, in, rows)
	if err != nil {
		return txn.Result{}, err
	}
	defer s.close()
	return run(ctx, table, func(_ context.Context, f *forest) (operation, error) {
		if err := checkWhole(f, s.fields); err != nil && s.rows > 0 {
			return operation{}, err
		}
		return operation{source: s, mode: mode}, nil
	})
}

// run commits the records of an operation, planning it again after a conflict, and
// then compacts the trees that are due.
func run(ctx context.Context, table *view.Table, plan func(context.Context, *forest) (operation, error)) (txn.Result, error) {
	f, err := writable(ctx, table)
	if err != nil {
		return txn.Result{}, err
	}
	var result txn.Result
	var touched map[place]*treeWrite
	err = commit.Retry(ctx, table.Store, f.Schema.Options, func(ctx context.Context) error {
		if f, err = writable(ctx, table); err != nil {
			return err
		}
		o, err := plan(ctx, f)
		if err == nil {
			result, touched, err = f.attempt(ctx, table, o)
		}
		return err
	})
	if err != nil || result.Files == 0 {
		return result, err
	}
	compacted, err := f.keepUp(ctx, table, touched)
	switch {
	case err == nil:
		result.SnapshotID = max(result.SnapshotID, compacted)
	case ctx.Err() != nil && !f.rules.NeedsLookup:
		// The rows are committed and visible, and the next write compacts them.
	case !errors.Is(err, errs.ErrConflict):
		return result, fmt.Errorf("the rows are committed as snapshot %d, so do not write them again, "+
			"but the compaction that follows failed: %w", result.SnapshotID, err)
	case f.rules.NeedsLookup:
		// Not a conflict, which would tell the caller to write again.
		return result, errs.Storage("the rows are committed as snapshot %d, so do not write them again, but other "+
			"writers kept them from being compacted; compact the table: %s", result.SnapshotID, err.Error())
	}
	return result, nil
}

func (f *forest) attempt(ctx context.Context, table *view.Table, o operation) (txn.Result, map[place]*treeWrite, error) {
	staging := commit.NewStaging(f.Store.FS)
	defer staging.Discard(ctx)
	w, err := f.flushAll(ctx, staging, o)
	if err != nil {
		return txn.Result{}, nil, err
	}
	change, err := w.change(o)
	if err != nil {
		return txn.Result{}, nil, err
	}
	result := txn.Result{Rows: o.source.rows, Files: int64(len(change.Entries)), SnapshotID: f.State.ID()}
	if result.Files == 0 && !o.overwrites() {
		return result, nil, ctx.Err()
	}
	state, err := commit.Run(ctx, f.Store, f.Schema.Options, staging, func(state *meta.State) (*commit.Change, error) {
		latest, err := f.recheck(ctx, table, state)
		switch {
		case err != nil:
			return nil, err
		case o.overwrites():
			return w.replacing(*change, state, o.mode), nil
		case latest == f:
			return change, nil
		}
		return change, w.check(latest, o)
	})
	if err != nil {
		return txn.Result{}, nil, err
	}
	result.SnapshotID = state.ID()
	return result, w.trees, nil
}

func (f *forest) flushAll(ctx context.Context, staging *commit.Staging, o operation) (*flusher, error) {
	if err := write.CheckUnchanged(o.source.fields, f.Layout); err != nil {
		return nil, err
	}
	// Bad options must not surface only after the rows are committed.
	if _, err := f.upkeep(); err != nil {
		return nil, err
	}
	buffer, err := f.Schema.Options.Size("write-buffer-size", f.Memory.Rows())
	if err != nil {
		return nil, err
	}
	if o.overwrites() {
		empty := *f
		empty.trees, empty.byPlace = nil, nil
		f = &empty
	}
	w := &flusher{
		router: newRouter(ctx, f), source: o.source, upsert: o.upsert, trees: map[place]*treeWrite{},
		logsInput: f.rules.Producer == mergetree.FromInput && !o.overwrites(), deletes: o.deletes,
	}
	if w.fileMaker, err = f.newFileMaker(ctx, staging); err != nil {
		return nil, err
	}
	return w, o.source.each(min(buffer, f.Memory.Rows()), w.flush)
}

func (w *flusher) change(o operation) (*commit.Change, error) {
	upkeep, err := w.forest.upkeep()
	if err != nil {
		return nil, err
	}
	change := &commit.Change{Kind: meta.Append, SchemaID: w.forest.Schema.ID}
	for _, t := range w.order {
		if t.replaces = o.overwrites(); t.replaces && upkeep.raisesOverwrites && t.loads == 1 && !w.source.retracts {
			for _, f := range t.added {
				f.Level = upkeep.Top // it is the whole tree
			}
		}
		change.Entries = append(change.Entries, additions(t.added)...)
		change.Changelog = append(change.Changelog, additions(t.changelog)...)
	}
	return change, w.router.writeIndexes(w.staging, change)
}

// replacing returns change as an overwrite of state. It depends on nothing there, so it cannot conflict.
func (w *flusher) replacing(change commit.Change, state *meta.State, mode write.Mode) *commit.Change {
	replaced := func(p *meta.Partition) bool { return mode == write.OverwriteTable || w.router.partitions[p.Key] != nil }
	change.Kind, change.Entries = meta.Overwrite, slices.Clip(change.Entries)
	for _, f := range state.Files {
		if replaced(f.Partition) {
			change.Entries = append(change.Entries, meta.Entry{Delete: true, File: f})
		}
	}
	for _, f := range state.Indexes {
		if replaced(f.Partition) {
			change.RemoveIndexes = append(change.RemoveIndexes, f)
		}
	}
	if len(change.Entries) == 0 {
		return nil
	}
	return &change
}

// check returns a conflict unless our records are the newest of their trees in latest, and
// any rows that they were made from are unchanged. A compaction alone lets a blind write pass.
func (w *flusher) check(latest *forest, o operation) error {
	for _, t := range w.order {
		if latest.treeAt(t.place()).nextSequence() > t.first {
			return errs.Conflict("another writer added records to a bucket that this write adds to")
		}
	}
	for _, t := range slices.Concat(w.forest.trees, latest.trees) {
		at := t.place()
		read := o.read != nil && o.read(t.partition) || o.upsert.readsRows() && w.trees[at] != nil
		before, now := w.forest.treeAt(at), latest.treeAt(at)
		if read && (!sameFiles(before.files, now.files) || !sameIndexes(before, now, meta.DeletionVectorsType)) {
			return errs.Conflict("another writer changed a bucket whose rows this write has read")
		}
	}
	return w.router.check(latest)
}
