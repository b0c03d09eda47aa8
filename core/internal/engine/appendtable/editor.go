package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// editor collects new values for existing rows, keeps those that differ from the
// stored ones, and applies them with one strategy.
type editor struct {
	txn   *txn.Txn
	files *datawriter.Files
	rows  *rowWriter

	key, update []types.Field
	// fields are the columns of an edit: the row id, the stored key and the new values.
	fields []types.Field
	edits  *spill.Store // by the first row id of the group
	groups map[int64]*editedGroup
	unsure bool // more columns may change than the groups record
	result table.Result
}

// editedGroup sums up the edits in one group.
type editedGroup struct {
	*view.Group
	rows      int64
	changed   map[int]bool // by field id
	last      int64        // the row id of the latest edit
	unordered bool         // the edits do not ascend by row id
}

func newEditor(ctx context.Context, t *txn.Txn, key, update []types.Field) (*editor, error) {
	e := &editor{txn: t, key: key, update: update, groups: map[int64]*editedGroup{}}
	var err error
	if e.rows, err = newRowWriter(ctx, t.Base.Layout, t.Staging); err != nil {
		return nil, err
	}
	e.files = e.rows.files
	e.fields = slices.Concat([]types.Field{view.RowNumber}, key, update)
	e.edits = spill.New(types.TypesOf(e.fields), t.Base.Memory.Rows())
	return e, nil
}

func (e *editor) close() {
	e.rows.Close()
	e.edits.Close()
}

// find edits the rows that q selects. Each takes its update columns from a row of values:
// choose is given the keys of a batch, and fills in those rows, which are 0 until then.
func (e *editor) find(ctx context.Context, q query.Query, values vec.Batch, choose func(key []*vec.Vector, rows []int32)) error {
	q.Columns = e.fields[:1+len(e.key)]
	var pending []vec.Batch
	var size int64
	limit, widest := e.txn.Base.Memory.Batch(), values.WidestRow()
	err := newScan(e.txn.Base, q).Each(ctx, func(c query.Chunk) error {
		from := make([]int32, c.Len)
		choose(c.Columns[1:], from)
		// Many rows may take the same wide value.
		for start := 0; start < c.Len; {
			end := start + vec.Fitting(c.Len-start, limit, widest, func(i int) int64 { return values.RowSize(int(from[start+i])) })
			found, err := vec.ConcatBatches(nil, []vec.Batch{c.Slice(start, end)})
			if err != nil {
				return err
			}
			chosen, err := vec.TakeBatch(nil, values, from[start:end])
			if err != nil {
				return err
			}
			found.Columns, start = slices.Concat(found.Columns, chosen.Columns), end
			if pending, size = append(pending, found), size+found.Size(); size > limit {
				if err := e.keepChanges(ctx, pending); err != nil {
					return err
				}
				pending, size = nil, 0
			}
		}
		return nil
	})
	if err != nil || pending == nil {
		return err
	}
	return e.keepChanges(ctx, pending)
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

// keepChanges stores those of some edits, ascending by row id, that differ from their rows.
func (e *editor) keepChanges(ctx context.Context, batches []vec.Batch) error {
	vec.Reclaim(e.txn.Base.Memory)
	edits, err := vec.ConcatBatches(nil, batches)
	if err != nil {
		return err
	}
	changed, err := e.comparisonOf(edits).findChangedRows(ctx)
	if err != nil {
		return err
	}
	e.result.Updated, e.result.Rows = e.result.Updated+int64(edits.Len), e.result.Rows+int64(len(changed))
	return eachGroup(e.txn.Base, vec.Values[int64](edits.Columns[0]), func(g *view.Group, _, end int) error {
		// Even a row that stays the same was read, so it must not change under us.
		e.txn.Pin(g)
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

// insert adds new rows that have the given columns and live on the heap.
func (e *editor) insert(b vec.Batch, fields []types.Field) error {
	if b.Len == 0 {
		return nil
	}
	if err := checkInsertable(e.txn.Base.Layout); err != nil {
		return err
	}
	wide, err := input.Widen(b, fields, e.rows.Fields)
	if err != nil {
		return err
	}
	e.result.Inserted += int64(b.Len)
	e.result.Rows += int64(b.Len)
	return e.rows.Write(wide, nil)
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

// finish writes the edits and the new rows into the transaction.
func (e *editor) finish(ctx context.Context, asked strategy) (table.Result, error) {
	chosen, err := e.choose(ctx, asked)
	if err != nil {
		return table.Result{}, err
	}
	apply := e.patch
	if chosen == move {
		apply = e.move
	}
	for _, run := range e.edits.Runs() {
		if err := apply(ctx, run); err != nil {
			return table.Result{}, err
		}
	}
	if mustRewrite(e.txn.Base.Layout) {
		if chosen, err = rewriteFiles, copyRemaining(ctx, e.txn, e.rows); err != nil {
			return table.Result{}, err
		}
	}
	if !e.txn.Base.Evolving && len(e.groups) > 0 {
		e.txn.Kind = meta.Overwrite // as in Paimon, for a streaming reader would take the moved rows for new ones
	}
	files, err := e.rows.Finish()
	e.txn.AddRows(files...)
	e.result.Strategy, e.result.Files = string(chosen), e.txn.Files()
	return e.result, err
}

// pick returns the columns of b, which has the columns from, that hold fields.
func pick(b vec.Batch, from, fields []types.Field) []*vec.Vector {
	columns := make([]*vec.Vector, len(fields))
	for i, at := range types.Places(from, fields) {
		columns[i] = b.Columns[at]
	}
	return columns
}
