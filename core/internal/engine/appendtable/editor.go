package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/merge"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// editor is the target of a merge. It collects new values for existing rows, keeps those
// that differ from the stored ones, and applies them with one strategy.
type editor struct {
	txn    *txn.Txn
	within *rowset.Set // nil, or the rows that are left to scan
	rows   *rowWriter  // nil if no row is written

	update []types.Field
	// fields are the columns of an edit: the row id and the stored key, which are carried, and the new values.
	fields, carried []types.Field
	pending         []vec.Batch // edits that are not yet compared
	pendingBytes    int64
	edits           *spill.Store // by the first row id of the group
	groups          map[int64]*editedGroup
	unsure          bool  // more columns may change than the groups record
	changed         int64 // rows

	deletes bool
	// partial counts the deleted rows of each group, where only whole groups can go.
	partial map[*view.Group]int64
}

func newEditor(ctx context.Context, t *txn.Txn, m *merge.Merge) (e *editor, err error) {
	e = &editor{txn: t, update: m.Updated, groups: map[int64]*editedGroup{}, partial: map[*view.Group]int64{}}
	e.carried = types.With([]types.Field{view.RowNumber}, types.Without(m.Key, m.Updated))
	e.fields = slices.Concat(e.carried, e.update)
	e.edits = spill.New(types.TypesOf(e.fields), t.Base.Memory.Rows())
	if m.Does(merge.Update) || m.Does(merge.Insert) {
		t.ExpectRows(ctx)
		err = e.openWriter(ctx)
	}
	return e, err
}

func (e *editor) openWriter(ctx context.Context) (err error) {
	e.rows, err = newRowWriter(ctx, e.txn.Base.Layout, e.txn.Staging)
	return err
}

func (e *editor) close() {
	if e.rows != nil {
		e.rows.Close()
	}
	e.edits.Close()
}

// Carried implements merge.Target.
func (e *editor) Carried() []types.Field { return e.carried }

// Scan implements merge.Target.
func (e *editor) Scan(ctx context.Context, q query.Query, visit func(vec.Batch) error) error {
	q.Within = e.within
	rows, err := newScan(e.txn.Base, q).Read(ctx, query.OnHeap)
	if err != nil {
		return err
	}
	err = query.Drain(rows, func(c query.Chunk) error {
		vec.Reclaim(e.txn.Base.Memory)
		// Even a row that stays the same was read, so it must not change under us.
		_ = eachGroup(e.txn.Base, vec.Values[int64](c.Columns[0]), func(g *view.Group, _, _ int) error {
			e.txn.Pin(g)
			return nil
		})
		return visit(c.Batch)
	})
	if err != nil {
		return err
	}
	return e.keepChanges(ctx)
}

// Update implements merge.Target.
func (e *editor) Update(ctx context.Context, stored, values vec.Batch) error {
	stored.Columns = append(stored.Columns, values.Columns...)
	if e.pending, e.pendingBytes = append(e.pending, stored), e.pendingBytes+stored.Size(); e.pendingBytes > e.txn.Base.Memory.Batch() {
		return e.keepChanges(ctx)
	}
	return nil
}

// Delete implements merge.Target.
func (e *editor) Delete(ctx context.Context, stored vec.Batch) error {
	v, ids := e.txn.Base, vec.Values[int64](stored.Columns[0])
	if err := checkEditable(v.Layout); err != nil {
		return err
	}
	if e.deletes = true; v.Schema.DeletionVectors() || mustRewrite(v.Layout) {
		return deleteRows(ctx, e.txn, ids)
	}
	return eachGroup(v, ids, func(g *view.Group, start, end int) error {
		e.partial[g] += int64(end - start)
		return nil
	})
}

// Insert implements merge.Target.
func (e *editor) Insert(b vec.Batch, fields []types.Field) error {
	if err := checkInsertable(e.txn.Base.Layout); err != nil {
		return err
	}
	wide, err := input.Widen(b, fields, e.rows.Fields)
	if err != nil {
		return err
	}
	return e.rows.Write(wide, nil)
}

// editedGroup sums up the edits in one group.
type editedGroup struct {
	*view.Group
	rows      int64
	changed   map[int]bool // by field id
	last      int64        // the row id of the latest edit
	unordered bool         // the edits do not ascend by row id
}

// eachGroup visits the runs of ascending row ids that lie in one group.
func eachGroup(v *view.View, ids []int64, visit func(g *view.Group, start, end int) error) error {
	for start := 0; start < len(ids); {
		g := v.GroupOf(ids[start])
		n, _ := slices.BinarySearch(ids[start:], g.Rows.End)
		if err := visit(g, start, start+n); err != nil {
			return err
		}
		start += n
	}
	return nil
}

func (e *editor) groupOf(g *view.Group) *editedGroup {
	if e.groups[g.Rows.Start] == nil {
		e.groups[g.Rows.Start] = &editedGroup{Group: g, changed: map[int]bool{}}
	}
	return e.groups[g.Rows.Start]
}

// keepChanges stores those of the pending edits, which ascend by row id, that differ from their rows.
func (e *editor) keepChanges(ctx context.Context) error {
	if e.pending == nil {
		return nil
	}
	vec.Reclaim(e.txn.Base.Memory)
	edits, err := vec.ConcatBatches(nil, e.pending)
	if e.pending, e.pendingBytes = nil, 0; err != nil {
		return err
	}
	changed, err := e.comparisonOf(edits).findChangedRows(ctx)
	if err != nil {
		return err
	}
	e.changed += int64(len(changed))
	return eachGroup(e.txn.Base, vec.Values[int64](edits.Columns[0]), func(g *view.Group, _, end int) error {
		n, _ := slices.BinarySearch(changed, int32(end))
		if n == 0 {
			return nil
		}
		changes, err := vec.TakeBatch(nil, edits, changed[:n])
		if err != nil {
			return err
		}
		changed = changed[n:]
		edited, ids := e.groupOf(g), vec.Values[int64](changes.Columns[0])
		edited.rows, edited.last, edited.unordered = edited.rows+int64(n), ids[n-1], edited.unordered || ids[0] < edited.last
		return e.edits.Add(g.Rows.Start, changes)
	})
}

// each visits the edits of a run of groups, ascending by row id: all at once if they fit in memory, else in pieces that each ascend.
func (e *editor) each(run []int64, visit func(edits vec.Batch) error) error {
	return e.edits.Each(run, func(b vec.Batch) (err error) {
		if !slices.IsSorted(vec.Values[int64](b.Columns[0])) {
			if b, err = vec.TakeBatch(nil, b, keys.SortRows(b.Columns[:1], nil)); err != nil {
				return err
			}
		}
		return visit(b)
	})
}
