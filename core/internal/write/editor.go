package write

import (
	"context"
	"slices"

	"paimonidx/core/internal/keys"
	"paimonidx/core/internal/scan"
	"paimonidx/core/internal/spill"
	"paimonidx/core/internal/txn"
	"paimonidx/core/internal/types"
	"paimonidx/core/internal/vec"
	"paimonidx/core/internal/view"
)

// editor collects new values for existing rows, keeps those that differ from the
// stored ones, and applies them with one strategy.
type editor struct {
	txn   *txn.Txn
	files *txn.Files
	rows  *txn.Rows

	key, update []types.Field
	// fields are the columns of an edit: the row id, the stored key and the new values.
	fields []types.Field
	edits  *spill.Store // by the first row id of the group
	groups map[int64]*editedGroup
	result txn.Result
}

// editedGroup sums up the edits in one group.
type editedGroup struct {
	*view.Group
	rows    int64
	changed []bool // parallel to the editor's update columns
}

func newEditor(ctx context.Context, t *txn.Txn, key, update []types.Field) (*editor, error) {
	e := &editor{txn: t, key: key, update: update, groups: map[int64]*editedGroup{}}
	var err error
	if e.files, err = txn.NewFiles(t.Base.Layout, t.Staging); err != nil {
		return nil, err
	}
	if e.rows, err = e.files.NewRows(ctx); err != nil {
		return nil, err
	}
	e.fields = slices.Concat([]types.Field{types.RowID}, key, update)
	e.edits = spill.New(types.TypesOf(e.fields), t.Base.Memory.Rows())
	return e, nil
}

func (e *editor) close() {
	e.rows.Close()
	e.edits.Close()
}

// find edits the rows that q selects. For each batch of n of them, newValues is
// given their keys and returns their update columns.
func (e *editor) find(ctx context.Context, q scan.Query, newValues func(key []*vec.Vector, n int) (vec.Batch, error)) error {
	q.Columns = e.fields
	plan, err := scan.New(ctx, e.txn.Base, q)
	if err != nil {
		return err
	}
	firstValue := 1 + len(e.key)
	return plan.Each(ctx, func(c scan.Chunk) error {
		values, err := newValues(c.Columns[1:firstValue], c.Len)
		if err != nil {
			return err
		}
		e.result.Updated += int64(c.Len)
		edit := vec.Batch{Len: c.Len, Columns: slices.Concat(c.Columns[:firstValue], values.Columns)}
		return eachGroup(e.txn.Base, vec.Values[int64](c.Columns[0]), func(g *view.Group, start, end int) error {
			return e.keepChanges(g, edit.Slice(start, end), c.Slice(start, end))
		})
	})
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

func (e *editor) keepChanges(g *view.Group, edit, stored vec.Batch) error {
	// Even a row that stays the same was read, so it must not change under us.
	e.txn.Pin(g)
	edited := e.groups[g.Rows.Start]
	if edited == nil {
		edited = &editedGroup{Group: g, changed: make([]bool, len(e.update))}
	}
	differs := make([]bool, edit.Len)
	for i := range e.update {
		if at := 1 + len(e.key) + i; vec.Differ(stored.Columns[at], edit.Columns[at], differs) {
			edited.changed[i] = true
		}
	}
	var rows []int32
	for row, differs := range differs {
		if differs {
			rows = append(rows, int32(row))
		}
	}
	if rows == nil {
		return nil
	}
	e.groups[g.Rows.Start] = edited
	edited.rows += int64(len(rows))
	e.result.Rows += int64(len(rows))
	changes, err := vec.TakeBatch(nil, edit, rows)
	if err != nil {
		return err
	}
	return e.edits.Add(g.Rows.Start, changes)
}

// insert adds new rows that have the given columns and live on the heap.
func (e *editor) insert(b vec.Batch, fields []types.Field) error {
	wide, err := Widen(b, fields, e.rows.Fields)
	if err != nil || b.Len == 0 {
		return err
	}
	e.result.Inserted += int64(b.Len)
	e.result.Rows += int64(b.Len)
	return e.rows.Write(wide, nil)
}

// load returns the edits of some groups, ascending by row id.
func (e *editor) load(groups ...int64) (vec.Batch, error) {
	b, err := e.edits.Load(groups...)
	if err != nil || slices.IsSorted(vec.Values[int64](b.Columns[0])) {
		return b, err
	}
	return vec.TakeBatch(nil, b, keys.SortRows(b.Columns[:1], nil))
}

// finish writes the edits and the new rows into the transaction.
func (e *editor) finish(ctx context.Context, asked strategy) (txn.Result, error) {
	chosen, err := e.choose(asked)
	if err != nil {
		return txn.Result{}, err
	}
	apply := e.patch
	if chosen == move {
		apply = e.move
	}
	for _, run := range e.edits.Runs() {
		if err := apply(ctx, run); err != nil {
			return txn.Result{}, err
		}
	}
	files, err := e.rows.Finish()
	e.txn.AddRows(files...)
	e.result.Strategy, e.result.Files = string(chosen), e.txn.Files()
	return e.result, err
}
