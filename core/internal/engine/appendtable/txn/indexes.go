package txn

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// keysRead is rows of the base whose keys went into new index files.
type keysRead struct {
	fields []int
	rows   rowset.Set
}

// AddIndex adds index files that were built from rows of the base.
func (t *Txn) AddIndex(files []*meta.IndexFile) {
	if len(files) == 0 {
		return
	}
	var rows []rowset.Range
	for _, f := range files {
		if f.Global.Rows.Start < t.Base.State.NextRowID() {
			rows = append(rows, f.Global.Rows)
		}
	}
	t.addIndexes = append(t.addIndexes, files...)
	t.indexed = append(t.indexed, keysRead{files[0].Global.Fields, rowset.Of(rows...)})
}

// DropIndex removes index groups, and returns the rows that they recorded.
func (t *Txn) DropIndex(groups []*global.Group) rowset.Set {
	var rows []rowset.Range
	for _, g := range groups {
		t.dropIndexes = append(t.dropIndexes, g.Files...)
		rows = append(rows, g.Rows)
	}
	return rowset.Of(rows...)
}

// ExpectRows says that the transaction may add rows. On a distant store, what those need is asked for now.
func (t *Txn) ExpectRows(ctx context.Context) {
	if t.Base.Meta.FS.Capabilities().HighLatency {
		t.declared = par.Go(func() ([]*global.Definition, error) { return side.Declared(ctx, t.Base), nil })
	}
}

func (t *Txn) declaredIndexes(ctx context.Context) []*global.Definition {
	if t.declared == nil {
		return side.Declared(ctx, t.Base)
	}
	definitions, _ := t.declared.Wait()
	return definitions
}

// Renew has the commit replace a group of d by one for the rows that are left of it.
func (t *Txn) Renew(d *global.Definition, g *global.Group) { t.renewed[d] = append(t.renewed[d], g) }

// maintainIndexes keeps every index in step with the data: it indexes the new
// rows, and indexes again the groups that the transaction would leave stale.
func (t *Txn) maintainIndexes(ctx context.Context) error {
	definitions := global.Of(t.Base).Definitions
	if len(t.newRows) > 0 {
		definitions = append(slices.Clip(definitions), t.declaredIndexes(ctx)...)
	}
	if len(definitions) == 0 || t.Files() == 0 && len(t.vanished)+len(t.renewed) == 0 {
		return nil
	}
	added, nextRowID := t.added(t.Base.State)
	rewritten := make([]*view.File, 0, len(added)-len(t.newRows))
	for _, entry := range added[len(t.newRows):] {
		f, err := t.Base.File(ctx, entry)
		if err != nil {
			return err
		}
		rewritten = append(rewritten, f)
	}

	vanished := view.RowsOf(t.vanished)
	redo := make([]rowset.Set, len(definitions))
	var needed rowset.Set
	for i, d := range definitions {
		if d.Unusable != "" {
			if err := t.carryForward(d, rewritten[:len(t.patches)], vanished); err != nil {
				return err
			}
			continue
		}
		dropped := outdated(d, t.renewed[d], rewritten, vanished)
		redo[i] = t.DropIndex(dropped).Intersect(t.Base.Rows).Subtract(vanished)
		needed = needed.Union(redo[i])
		if len(t.newRows) == 0 && len(redo[i]) == 0 && d.Groups != nil && len(dropped) == len(d.Groups) {
			side.Keep(ctx, t.Base.Layout, d.Definition)
		}
	}

	next, err := t.preview(ctx, needed, added)
	if err != nil {
		return err
	}
	// New rows get ranges of their own, because a rebase moves them.
	appended := build.Ranges(next, rowset.Of(rowset.Range{Start: t.Base.State.NextRowID(), End: nextRowID}))
	for i, d := range definitions {
		if d.Unusable == "" {
			if err := t.build(ctx, next, d, append(build.Ranges(next, redo[i]), appended...)); err != nil {
				return err
			}
		}
	}
	return nil
}

// outdated returns the groups of d that are renewed, that lose rows, that would no longer be provably
// fresh, or that a merged file lets us replace by one.
func outdated(d *global.Definition, renewed []*global.Group, rewritten []*view.File, vanished rowset.Set) []*global.Group {
	groups := append(d.Overlapping(vanished), renewed...)
	for _, f := range rewritten {
		if f.IsSideFile() {
			continue
		}
		var changed int64
		for _, id := range d.FieldIDs {
			changed = max(changed, f.Sequence(id))
		}
		rows := rowset.Set{f.Range()}
		overlapping := d.Overlapping(rows)
		for _, g := range overlapping {
			if g.Source() < changed || f.Source == meta.FromCompact && len(overlapping) > 1 && rows.Covers(g.Rows) {
				groups = append(groups, g)
			}
		}
	}
	slices.SortFunc(groups, func(a, b *global.Group) int { return strings.Compare(a.Files[0].Name, b.Files[0].Name) })
	return slices.Compact(groups)
}

// carryForward keeps the entries of an index that we cannot build, as far as the
// table's update policy and the remaining rows allow.
func (t *Txn) carryForward(d *global.Definition, patches []*view.File, vanished rowset.Set) error {
	updated := map[string]bool{}
	for _, f := range patches {
		for _, id := range d.FieldIDs {
			if _, holds := f.Column(id); holds && d.Foreign() {
				updated[f.Partition.Key] = true
			}
		}
	}
	action := options.IndexUpdateAction.Get(t.Base.Schema.Options)
	remaining := t.Base.Rows.Subtract(vanished)
	var drop []*global.Group
	for _, g := range d.Groups {
		switch affected := updated[g.Partition.Key]; {
		case affected && action == "drop_partition_index", vanished.Overlaps(g.Rows) && !remaining.Overlaps(g.Rows):
			drop = append(drop, g)
		case affected && action != "ignore":
			return errs.Unsupported("the update changes a column of the index %s, which we cannot maintain; "+
				"drop that index, or set %s to DROP_PARTITION_INDEX or IGNORE", d, options.IndexUpdateAction)
		}
	}
	t.DropIndex(drop)
	return nil
}

// preview returns the view after the commit, of the added files and those that hold some rows.
func (t *Txn) preview(ctx context.Context, rows rowset.Set, added []*meta.DataFile) (*view.View, error) {
	removed := make(map[*meta.DataFile]bool, len(t.removed))
	for _, f := range t.removed {
		removed[f] = true
	}
	state := &meta.State{Files: slices.Clone(added)}
	for _, g := range t.Base.Holding(rows) {
		state.Indexes = t.Base.State.Indexes
		for _, f := range g.Files {
			if !removed[f.DataFile] {
				state.Files = append(state.Files, f.DataFile)
			}
		}
	}
	return view.New(ctx, t.Base.Layout, state)
}

func (t *Txn) build(ctx context.Context, v *view.View, d *global.Definition, ranges []build.Range) error {
	builder, err := build.New(ctx, t.Base.Layout, d, nil, t.Staging)
	if err != nil {
		return err
	}
	files, err := builder.Build(ctx, v, ranges)
	t.AddIndex(files)
	return err
}
