package primarykey

import (
	"context"
	"errors"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// upkeep is the options that say when trees are compacted.
type upkeep struct {
	mergetree.Policy
	writeOnly, raisesOverwrites bool
	fullEvery                   int64 // commits; 0 for never
}

func (f *forest) upkeep() (u upkeep, err error) {
	var problems [4]error
	u.Policy, problems[0] = mergetree.NewPolicy(f.Schema, f.rules)
	u.writeOnly, problems[1] = f.Schema.Options.Bool("write-only", false)
	u.raisesOverwrites, problems[2] = f.Schema.Options.Bool("overwrite-upgrade", true)
	u.fullEvery, problems[3] = f.Schema.Options.Int("full-compaction.delta-commits", 0)
	return u, errors.Join(problems[:]...)
}

// checkCompactable refuses a table with indexes over the positions in its compacted files.
func (f *forest) checkCompactable() error {
	const refusal = "compacting a table with the primary-key index %s is not supported, for we cannot rebuild it; " +
		"compact with Paimon Java"
	if options := f.Schema.KeyIndexOptions(); len(options) > 0 {
		return errs.Unsupported(refusal, options[0])
	}
	for _, index := range f.State.Indexes {
		if index.Type != meta.HashType && index.Type != meta.DeletionVectorsType {
			return errs.Unsupported(refusal, index.Type)
		}
	}
	return nil
}

// Compact compacts the trees that are due or, if full, brings every tree down to one run.
func Compact(ctx context.Context, table *view.Table, full bool) (txn.Result, error) {
	return compact(ctx, table, nil, func(*tree) (consider, whole bool) { return true, full })
}

// keepUp follows a write with the compaction that it has made due, and returns the snapshot of that, or 0.
func (f *forest) keepUp(ctx context.Context, table *view.Table, touched map[place]*treeWrite) (int64, error) {
	u, err := f.upkeep()
	if compacts := !u.writeOnly && f.checkCompactable() == nil; err != nil || !compacts {
		return 0, err
	}
	var recent map[place]bool
	if u.fullEvery > 0 {
		if recent, err = f.recentlyWhole(ctx, u); err != nil {
			return 0, err
		}
	}
	// As in Java, an overwrite makes no lookup changelog.
	unlogged := map[string]bool{}
	for _, t := range touched {
		for _, file := range t.added {
			unlogged[file.Name] = t.replaces && f.rules.Producer == mergetree.FromLookup
		}
	}
	result, err := compact(ctx, table, unlogged, func(t *tree) (consider, whole bool) {
		whole = recent != nil && !recent[t.place()]
		return whole || touched[t.place()] != nil, whole
	})
	if f.rules.Fallible && errors.Is(err, errs.ErrInvalidInput) {
		// The newest runs can overflow between them, but the write has made sure that all together do not.
		result, err = compact(ctx, table, unlogged, func(t *tree) (consider, whole bool) { return touched[t.place()] != nil, true })
	}
	if result.Files == 0 && result.Rows == 0 {
		return 0, err
	}
	return result.SnapshotID, err
}

// recentlyWhole returns the trees that were fully compacted within the last u.fullEvery
// appends, or nil if the table's history is shorter than that.
func (f *forest) recentlyWhole(ctx context.Context, u upkeep) (map[place]bool, error) {
	recent := map[place]bool{}
	// The append that we follow comes after the forest's snapshot.
	for id, appends := f.State.ID(), int64(1); appends < u.fullEvery; id-- {
		if id == 0 {
			return nil, nil
		}
		snapshot, err := f.Store.Snapshot(ctx, id)
		if errors.Is(err, errs.ErrNotFound) {
			break // too soon is better than never
		}
		if err != nil {
			return nil, err
		}
		if snapshot.CommitKind != meta.Compact {
			appends++
			continue
		}
		entries, err := f.Store.Delta(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.File.Level >= u.Top {
				recent[place{e.File.Partition.Key, e.File.Bucket}] = true
			}
		}
	}
	return recent, nil
}

// compact compacts the chosen trees. The records of the unlogged files, by name, are no changes.
func compact(
	ctx context.Context, table *view.Table, unlogged map[string]bool, choose func(*tree) (consider, whole bool),
) (result txn.Result, err error) {
	f, err := writable(ctx, table)
	if err != nil {
		return result, err
	}
	err = commit.Retry(ctx, table.Store, f.Schema.Options, func(ctx context.Context) error {
		f, err := writable(ctx, table)
		if err != nil {
			return err
		}
		staging := commit.NewStaging(f.Store.FS)
		defer staging.Discard(ctx)
		jobs, err := f.pick(ctx, staging, choose)
		for _, job := range jobs {
			job.unlogged = unlogged
		}
		if err == nil {
			result, err = f.compact(ctx, table, staging, jobs)
		}
		return err
	})
	return result, err
}

func (f *forest) pick(ctx context.Context, staging *commit.Staging, choose func(*tree) (consider, whole bool)) ([]*compaction, error) {
	if err := f.checkCompactable(); err != nil {
		return nil, err
	}
	u, err := f.upkeep()
	if err != nil {
		return nil, err
	}
	files, err := f.newFileMaker(ctx, staging)
	if err != nil {
		return nil, err
	}
	var jobs []*compaction
	for _, t := range f.trees {
		consider, whole := choose(t)
		if !consider {
			continue
		}
		runs := t.runs()
		sizes := make([]mergetree.SortedRun, len(runs))
		for i, run := range runs {
			for _, file := range run {
				sizes[i] = mergetree.SortedRun{Level: file.Level, Size: sizes[i].Size + file.Size}
			}
		}
		count, level := u.Pick(sizes, whole)
		if f.rules.LosesRemovals() && slices.ContainsFunc(slices.Concat(runs[:count]...), (*file).countsRetracts) {
			count, level = u.Pick(sizes, true)
		}
		if count > 0 {
			jobs = append(jobs, &compaction{
				fileMaker: files, tree: t, inputs: slices.Concat(runs[:count]...), deeper: runs[count:], level: level,
			})
		}
	}
	return jobs, nil
}

func (f *forest) compact(ctx context.Context, table *view.Table, staging *commit.Staging, jobs []*compaction) (txn.Result, error) {
	if err := par.Each(ctx, len(jobs), func(i int) error { return jobs[i].run(widthFor(len(jobs))) }); err != nil {
		return txn.Result{}, err
	}
	jobs = slices.DeleteFunc(jobs, func(c *compaction) bool { return c.change.Entries == nil })
	result, change := txn.Result{SnapshotID: f.State.ID()}, &commit.Change{Kind: meta.Compact, SchemaID: f.Schema.ID}
	if len(jobs) == 0 {
		return result, nil
	}
	for _, c := range jobs {
		change.Entries = append(change.Entries, c.change.Entries...)
		change.Changelog = append(change.Changelog, c.change.Changelog...)
		change.AddIndexes = append(change.AddIndexes, c.change.AddIndexes...)
		change.RemoveIndexes = append(change.RemoveIndexes, c.change.RemoveIndexes...)
	}
	for _, e := range change.Entries {
		if e.Delete {
			result.Rows += e.File.Rows
		} else {
			result.Files++
		}
	}
	state, err := commit.Run(ctx, f.Store, f.Schema.Options, staging, func(state *meta.State) (*commit.Change, error) {
		latest, err := f.recheck(ctx, table, state)
		for i := 0; i < len(jobs) && err == nil; i++ {
			err = jobs[i].check(latest.treeAt(jobs[i].tree.place()))
		}
		return change, err
	})
	if err != nil {
		return txn.Result{}, err
	}
	result.SnapshotID = state.ID()
	return result, nil
}
