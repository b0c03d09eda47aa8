package primarykey

import (
	"errors"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/value/vec"
)

// compaction merges the newest runs of one tree into a level.
type compaction struct {
	*fileMaker
	tree   *tree
	inputs []*file
	deeper [][]*file // the levels beyond the output's
	level  int32
	// unlogged means that the records are no changes, as those of an overwrite are not.
	unlogged bool
	// erasing has every file rewritten that may hold more than live rows.
	erasing bool

	out       outputs
	width     int
	change    commit.Change
	rewritten map[*file]bool

	mu         sync.Mutex
	superseded map[*file]*roaring.Bitmap // the rows that lookups found, in a table with deletion vectors
}

func (c *compaction) toTop() bool { return len(c.deeper) == 0 }

func (c *compaction) run(width int) error {
	// A file of this share of the target size is worth rewriting along with its neighbours.
	const smallShare = 0.7
	c.out, c.width = c.newOutputs(c.tree, c.level, meta.FromCompact), width
	defer c.out.close()
	c.rewritten, c.superseded = map[*file]bool{}, map[*file]*roaring.Bitmap{}
	settled := c.inputs[0].Level == c.level // the tree is one run already
	var pending [][]*file
	for _, section := range sections(c.inputs) {
		if f := section[0]; !c.canUpgrade(section) || !settled && float64(f.Size) < smallShare*float64(c.TargetSize) {
			pending = append(pending, section)
			continue
		}
		if err := c.rewrite(pending); err != nil {
			return err
		}
		if err := c.upgrade(section[0]); err != nil {
			return err
		}
		pending = nil
	}
	if err := c.rewrite(pending); err != nil {
		return err
	}
	if err := c.out.changelog.EndFile(); err != nil {
		return err
	}
	c.change.Entries = append(c.change.Entries, additions(c.out.data.Finished)...)
	c.change.Changelog = additions(c.out.changelog.Finished)
	return c.writeDeletionFiles()
}

// canUpgrade reports whether a section is one file that may change its level without being rewritten.
func (c *compaction) canUpgrade(section []*file) bool {
	f, rules := section[0], c.view.rules
	switch {
	case len(section) > 1, f.countsRetracts() && c.dropsRetracts(), f.group.Deletion != nil && c.toTop(), c.erasing && f.mayHoldErased():
		return false
	case f.Source != meta.FromCompact && len(side.DeclaredKeyIndexes(c.Layout)) > 0:
		return false // Paimon indexes only the files that a compaction wrote
	case rules.NeedsLookup && f.Level == 0:
		return c.toTop() || c.view.newestWins() // otherwise its records are not their keys' whole state
	}
	return true
}

func (c *compaction) dropsRetracts() bool { return c.toTop() || c.view.Schema.DeletionVectors() }

func (c *compaction) upgrade(f *file) error {
	if f.Level == c.level {
		return nil
	}
	raised := *f.DataFile
	raised.Level = c.level
	c.change.Entries = append(c.change.Entries, meta.Entry{Delete: true, File: f.DataFile}, meta.Entry{File: &raised})
	producer := c.view.rules.Producer
	marks := c.view.Schema.DeletionVectors() && !c.toTop()
	if f.Level == 0 && (producer == mergetree.FromLookup || marks) || producer == mergetree.FromFullCompacts && c.toTop() {
		return c.merge([]*file{f}, false)
	}
	return nil
}

// rewrite merges adjacent sections into new files.
func (c *compaction) rewrite(sections [][]*file) error {
	if len(sections) == 1 && c.canUpgrade(sections[0]) {
		return c.upgrade(sections[0][0])
	}
	for _, section := range sections {
		if err := c.merge(section, true); err != nil {
			return err
		}
		for _, f := range section {
			c.rewritten[f], c.change.Entries = true, append(c.change.Entries, meta.Entry{Delete: true, File: f.DataFile})
		}
	}
	// The next file's keys may lie beyond those of an upgraded one.
	return c.out.data.EndFile()
}

// merge merges a section for its changelog and deletion vectors and, if keep is set, for its rows.
func (c *compaction) merge(section []*file, keep bool) error {
	selections := make([]selection, len(section))
	for i, f := range section {
		selections[i] = whole(f)
	}
	sweep, err := c.newSweep(selections)
	if err != nil {
		return err
	}
	return c.out.run(c.width, func() (step, error) {
		if sweep.done() {
			return nil, nil
		}
		w, err := sweep.next()
		return c.mergeStep(c.bounded(), w, keep), err
	})
}

// mergeStep merges a window. If a bounded reader finds its records too wide, it divides the window.
func (c *compaction) mergeStep(r *reader, w window, keep bool) step {
	return func(p *stepOutput) error {
		a := vec.Scratch()
		defer a.Free()
		merged, err := r.mergeWindow(a, w, nil, c.task(a, r))
		if err == nil && keep && len(merged.Refs) > 0 {
			p.data.Batch, err = merged.Gather(p.data.Arena, c.allColumns())
		}
		if err == nil && !c.unlogged {
			p.changelog.Batch, err = c.format.Changelog(p.changelog.Arena, merged)
		}
		if r.maxBytes == 0 || !errors.Is(err, vec.ErrTooLarge) {
			return err
		}
		halves, err := r.halves(w)
		if halves == nil {
			p.instead = []step{c.mergeStep(c.reader, w, keep)}
		}
		for _, half := range halves {
			p.instead = append(p.instead, c.mergeStep(r, half, keep))
		}
		return err
	}
}

func (c *compaction) task(a *vec.Arena, r *reader) mergetree.Task {
	rules, task := c.view.rules, mergetree.Task{DropRetracts: c.dropsRetracts()}
	if rules.Producer == mergetree.FromFullCompacts && c.toTop() {
		task.Top = c.level
	}
	if rules.NeedsLookup && c.inputs[0].Level == 0 {
		task.Lookup = func(key []*vec.Vector) (mergetree.Rows, error) { return r.nearest(a, c.deeper, key, c.supersede) }
	}
	if rules.Engine.Folds() && !rules.NeedsLookup && !c.toTop() {
		task.Older = c.finder(a, slices.Concat(c.deeper...))
	}
	return task
}

// supersede deletes looked-up rows where they lie, for the merged rows go to the output level.
func (c *compaction) supersede(run *fileRun) {
	if !c.view.Schema.DeletionVectors() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.superseded[run.file] == nil {
		c.superseded[run.file] = roaring.New()
	}
	for row := range int32(run.Len) {
		c.superseded[run.file].Add(uint32(run.position(row)))
	}
}

// writeDeletionFiles replaces the tree's one file of deletion vectors, if they change.
func (c *compaction) writeDeletionFiles() error {
	if len(c.superseded) == 0 && !slices.ContainsFunc(c.inputs, func(f *file) bool { return c.rewritten[f] && f.group.Deletion != nil }) {
		return nil
	}
	c.change.RemoveIndexes = c.tree.indexesOf(meta.DeletionVectorsType)
	entry := &meta.IndexFile{
		Partition: c.tree.partition, Bucket: c.tree.bucket, Type: meta.DeletionVectorsType,
		Name: meta.NewIndexFileName(meta.DeletionVectorsType),
	}
	var deletions []*roaring.Bitmap
	for _, f := range c.tree.files {
		if c.rewritten[f] {
			continue
		}
		rows, err := f.group.Deleted(c.ctx)
		if err != nil {
			return err
		}
		if more := c.superseded[f]; rows == nil {
			rows = more
		} else if more != nil {
			rows = roaring.Or(rows, more)
		}
		if rows != nil {
			deletions = append(deletions, rows)
			entry.Deletions = append(entry.Deletions, meta.DeletionRange{DataFile: f.Name, Cardinality: int64(rows.GetCardinality())})
		}
	}
	if deletions == nil {
		return nil
	}
	c.change.AddIndexes = []*meta.IndexFile{entry}
	return datawriter.WriteDeletionFile(c.ctx, c.Layout, c.Staging, entry, deletions)
}

// changedIndexTypes returns the types of the index files that the compaction depends on or adds.
func (c *compaction) changedIndexTypes() []string {
	kinds := []string{meta.DeletionVectorsType}
	for _, f := range c.change.AddIndexes {
		kinds = append(kinds, f.Type)
	}
	return kinds
}

// check returns a conflict if the tree has changed by more than new level-0 files that cannot matter to it.
// The commit itself makes sure that the files we delete are still there.
func (c *compaction) check(now *tree) error {
	above := func(t *tree) []*file {
		return slices.DeleteFunc(slices.Clone(t.files), func(f *file) bool { return f.Level == 0 })
	}
	if !sameFiles(above(c.tree), above(now)) || slices.ContainsFunc(c.changedIndexTypes(), func(kind string) bool { return !sameIndexes(c.tree, now, kind) }) {
		return errs.Conflict("another writer compacted or overwrote a bucket during this compaction")
	}
	if c.losesOrder() && !sameFiles(c.tree.files, now.files) {
		return errs.Conflict("another writer added records to a bucket during this compaction, " +
			"and sequence.field may order them before the compacted ones")
	}
	return nil
}

// losesOrder reports whether a record that shows already, but that the compaction did not see, could come to
// another row after it: sequence.field may put that record between two that were folded, or before a dropped -D.
func (c *compaction) losesOrder() bool {
	rules := c.view.rules
	return len(rules.Sequence) > 0 && !c.view.hidesLevelZero &&
		(rules.Engine.Folds() || c.dropsRetracts() && slices.ContainsFunc(c.inputs, (*file).countsRetracts))
}
