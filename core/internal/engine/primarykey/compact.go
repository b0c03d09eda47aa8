package primarykey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// upkeep is the options that say when trees are compacted.
type upkeep struct {
	mergetree.Policy
	writeOnly, raisesOverwrites bool
	fullEvery                   int64 // commits; 0 for never
}

func (tv *treeView) upkeep() upkeep {
	o := tv.Schema.Options
	u := upkeep{
		Policy: mergetree.NewPolicy(o, tv.rules), writeOnly: options.WriteOnly.Get(o),
		raisesOverwrites: options.OverwriteUpgrade.Get(o), fullEvery: options.FullCompactionCommits.Get(o),
	}
	if u.fullEvery == 0 && tv.rules.Producer == mergetree.FromFullCompacts {
		u.fullEvery = 1 // as in Flink; else the table would have no changes
	}
	return u
}

// awaitsLookup reports whether t has records that readers, or the changelog, lack until they leave level 0.
func (tv *treeView) awaitsLookup(t *tree) bool {
	return tv.rules.NeedsLookup && len(t.files) > 0 && t.files[0].Level == 0
}

// Compact implements table.Engine. It compacts the trees that are due or, if full, brings every tree down to one run.
func (*Engine) Compact(full bool) (table.Mutation, error) {
	return table.Mutation{Attempt: func(ctx context.Context, a *table.Attempt) (table.Result, error) {
		return compact(ctx, a, func(*tree) (consider, whole bool) { return true, full })
	}}, nil
}

var errWriteOnly = errors.New("the table has write-only=true")

func (t *treeWrite) addsToLevelZero() bool {
	return slices.ContainsFunc(t.added, func(f *meta.DataFile) bool { return f.Level == 0 })
}

// compactionAfter returns the compaction that a write on top of tv has made due, or nil.
func (tv *treeView) compactionAfter(touched map[view.Place]*treeWrite) *table.Upkeep {
	u := tv.upkeep()
	if refusal := tv.checkCompactable(); u.writeOnly || refusal != nil {
		if tv.hidesLevelZero && slices.ContainsFunc(slices.Collect(maps.Values(touched)), (*treeWrite).addsToLevelZero) {
			events.Log().Warn("the write is committed, but no reader shows it until the table is compacted",
				"table", tv.Meta.Root, "cause", cmp.Or(refusal, errWriteOnly))
		}
		return nil
	}
	attempt := func(ctx context.Context, a *table.Attempt) (result table.Result, err error) {
		var recent map[view.Place]bool
		if u.fullEvery > 0 {
			if recent, err = tv.recentlyWhole(ctx, u); err != nil {
				return result, err
			}
		}
		return compact(ctx, a, func(t *tree) (consider, whole bool) {
			whole = recent != nil && !recent[t.place()]
			return whole || touched[t.place()] != nil, whole
		})
	}
	return &table.Upkeep{
		Name: "compaction", Mutation: table.Mutation{Attempt: attempt}, Report: tv.reportCompaction, Completes: tv.rules.NeedsLookup,
	}
}

// reportCompaction says what the caller of a write must know when the compaction after it fails.
func (tv *treeView) reportCompaction(ctx context.Context, written table.Result, err error) error {
	const committed = "the rows are committed as snapshot %d, so do not write them again, "
	lost := errors.Is(err, errs.ErrConflict)
	switch {
	case (lost || ctx.Err() != nil) && !tv.rules.NeedsLookup:
		return nil // the rows are visible, and the next write compacts them
	case lost:
		// Not a conflict, which would tell the caller to write again.
		return errs.Storage(committed+"but other writers kept them from being compacted; compact the table: %s",
			written.SnapshotID, err.Error())
	}
	return fmt.Errorf(committed+"but the compaction that follows failed: %w", written.SnapshotID, err)
}

// compact compacts the chosen trees.
func compact(ctx context.Context, a *table.Attempt, choose func(*tree) (consider, whole bool)) (table.Result, error) {
	tv, err := writable(ctx, a.View)
	if err != nil {
		return table.Result{}, err
	}
	for unfit := map[view.Place]bool{}; ; a.Staging.Discard(ctx) {
		jobs, err := tv.pick(ctx, a.Staging, func(t *tree) (consider, whole bool) {
			consider, whole = choose(t)
			return consider, whole || unfit[t.place()]
		})
		if err != nil {
			return table.Result{}, err
		}
		known := len(unfit)
		if err := runAll(ctx, jobs, unfit); err != nil {
			return table.Result{}, err
		}
		if len(unfit) == known {
			return tv.commitCompactions(ctx, a, jobs)
		}
	}
}

// runAll runs compactions. It adds to unfit the trees whose newer runs cannot merge without
// the older: they would change a row, or overflow between them.
func runAll(ctx context.Context, jobs []*compaction, unfit map[view.Place]bool) error {
	var mu sync.Mutex
	return par.Each(ctx, len(jobs), func(i int) error {
		err := jobs[i].run(widthFor(len(jobs)))
		if jobs[i].toTop() || !errors.Is(err, mergetree.ErrChangesRow) && !errors.Is(err, errs.ErrInvalidInput) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		unfit[jobs[i].tree.place()] = true
		return nil
	})
}

// recentlyWhole returns the trees that were fully compacted within the last u.fullEvery
// appends, or nil if the table's history is shorter than that.
func (tv *treeView) recentlyWhole(ctx context.Context, u upkeep) (map[view.Place]bool, error) {
	recent := map[view.Place]bool{}
	// The append that we follow comes after tv's snapshot.
	for id, appends := tv.State.ID(), int64(1); appends < u.fullEvery; id-- {
		if id == 0 {
			return nil, nil
		}
		snapshot, err := tv.Meta.Snapshot(ctx, id)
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
		entries, err := tv.Meta.Delta(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.File.Level >= u.Top {
				recent[view.Place{Partition: e.File.Partition.Key, Bucket: e.File.Bucket}] = true
			}
		}
	}
	return recent, nil
}

func (tv *treeView) pick(ctx context.Context, staging *commit.Staging, choose func(*tree) (consider, whole bool)) ([]*compaction, error) {
	if err := tv.checkCompactable(); err != nil {
		return nil, err
	}
	u := tv.upkeep()
	files, err := tv.newFileMaker(ctx, staging)
	if err != nil {
		return nil, err
	}
	var jobs []*compaction
	for _, t := range tv.trees {
		consider, whole := choose(t)
		// One snapshot empties level 0 in every tree, whoever wrote it, or a write that spans trees would show in part.
		if !consider && !tv.awaitsLookup(t) {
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
		if count > 0 {
			jobs = append(jobs, &compaction{
				fileMaker: files, tree: t, inputs: slices.Concat(runs[:count]...), deeper: runs[count:], level: level,
			})
		}
	}
	return jobs, nil
}

func (tv *treeView) commitCompactions(ctx context.Context, a *table.Attempt, jobs []*compaction) (table.Result, error) {
	jobs = slices.DeleteFunc(jobs, func(c *compaction) bool { return c.change.Entries == nil })
	result, change := table.Result{}, &commit.Change{Kind: meta.Compact}
	if len(jobs) == 0 {
		return result, nil
	}
	for _, c := range jobs {
		if err := c.rebuildPayloads(); err != nil {
			return result, err
		}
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
	return result, a.Commit(ctx, func(state *meta.State) (*commit.Change, error) {
		latest, err := tv.at(ctx, a, state)
		for i := 0; i < len(jobs) && err == nil; i++ {
			err = jobs[i].check(latest.treeAt(jobs[i].tree.place()))
		}
		return change, err
	})
}
