package primarykey

import (
	"slices"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/fileindex"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/input"
)

// raiseOverwrite moves the files of an overwrite, which are their whole trees, to the top level.
//
// Where readers skip level 0, a file left there would hide its rows while the old ones are gone already.
// Where compaction makes the changelog, it would log them as inserts. So those trees are merged first if
// they must be, and the others are raised only if that is free.
func (w *flusher) raiseOverwrite() error {
	u, rules := w.view.upkeep(), w.view.rules
	required := w.view.hidesLevelZero || !u.writeOnly && (rules.NeedsLookup || rules.Producer == mergetree.FromFullCompacts)
	return par.Each(w.ctx, len(w.order), func(i int) error {
		switch t := w.order[i]; {
		case t.flushes == 1 && !w.source.retracts && (required || u.raisesOverwrites):
			for _, f := range t.added {
				f.Level = u.Top
			}
		case required:
			return w.mergeAdded(t, u.Top)
		}
		return nil
	})
}

// mergeAdded replaces the files that a write adds to an empty tree with one run at the given level.
func (w *flusher) mergeAdded(t *treeWrite, level int32) error {
	c := &compaction{fileMaker: w.fileMaker, tree: t.tree, inputs: t.flushed, level: level, unlogged: true}
	if err := c.run(widthFor(len(w.order))); err != nil {
		return err
	}
	t.added = nil
	for _, e := range c.change.Entries {
		if !e.Delete {
			t.added = append(t.added, e.File)
		}
	}
	for f := range c.rewritten {
		path, err := w.view.Meta.DataPath(w.view.Schema, f.DataFile)
		if err != nil {
			return err
		}
		w.Staging.Drop(w.ctx, path, path+fileindex.Suffix)
	}
	return nil
}

// replacing returns change as an overwrite of state. It depends on nothing there, so it cannot conflict.
func (w *flusher) replacing(change commit.Change, state *meta.State, mode input.Mode) *commit.Change {
	replaced := func(p *meta.Partition) bool { return mode == input.OverwriteTable || w.router.partitions[p.Key] != nil }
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
