package write

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/datafile"
	"paimonidx/core/internal/errs"
	"paimonidx/core/internal/index"
	"paimonidx/core/internal/maintain"
	"paimonidx/core/internal/meta"
	"paimonidx/core/internal/par"
	"paimonidx/core/internal/rowset"
	"paimonidx/core/internal/scan"
	"paimonidx/core/internal/txn"
	"paimonidx/core/internal/types"
	"paimonidx/core/internal/vec"
	"paimonidx/core/internal/view"
)

// strategy is a way to change existing rows.
type strategy string

const (
	// patch keeps row ids and writes the changed columns of each touched group anew.
	patch strategy = "patch"
	// move deletes the old rows by deletion vector and appends the new ones.
	move strategy = "move"
	// auto takes the cheaper of the two.
	auto strategy = "auto"
)

func parseStrategy(name string, l *view.Layout) (strategy, error) {
	if name == "" {
		name = l.Schema.Options.String(string(patch), maintain.StrategyOption)
	}
	switch s := strategy(strings.ToLower(name)); {
	case s != patch && s != move && s != auto:
		return "", errs.Invalid("unknown strategy %q; use patch, move or auto", name)
	case s == move && !l.Schema.DeletionVectors():
		return "", errs.Unsupported("the move strategy needs deletion vectors; " +
			"set the table option deletion-vectors.enabled, or use patch")
	case s == auto && !l.Schema.DeletionVectors():
		return patch, nil
	default:
		return s, nil
	}
}

// choose settles on patch or move.
func (e *editor) choose(ctx context.Context, asked strategy) (strategy, error) {
	for _, g := range e.groups {
		if asked == patch {
			break
		}
		if err := maintain.CheckMovable(e.txn.Base, g.Group); err != nil && asked == move {
			return "", err
		} else if err != nil {
			asked = patch
		}
	}
	// Further changed columns can only make a patch dearer, so they may not need finding.
	if asked == move || asked == auto && e.moveIsCheaper() {
		return move, nil
	}
	err := e.findChangedColumns(ctx)
	if asked == auto && e.moveIsCheaper() {
		return move, err
	}
	return patch, err
}

func (e *editor) moveIsCheaper() bool {
	saving := int64(-fileCost) // for the deletion vectors
	for _, g := range e.groups {
		saving += e.patchCost(g) - e.moveCost(g)
	}
	return saving > 0
}

// Costs are in bytes of column data to encode.
const (
	fileCost     = 64 << 10 // to create and sync a file
	pageCost     = 1 << 10  // to fetch one scattered value
	indexRowCost = 32       // to sort and write one key
	varyingWidth = 24       // stands for a text, binary or nested value
)

func widthOf(fields ...types.Field) int64 {
	var width int64
	for _, f := range fields {
		if width += int64(f.Type.Width()); f.Type.Width() == 0 {
			width += varyingWidth
		}
	}
	return width
}

func (e *editor) changedFields(g *editedGroup) []types.Field {
	return slices.DeleteFunc(slices.Clone(e.update), func(f types.Field) bool { return !g.changed[f.ID] })
}

func (e *editor) patchCost(g *editedGroup) int64 {
	changed := e.changedFields(g)
	cost := fileCost + g.Rows.Len()*widthOf(changed...)
	for _, d := range index.Of(e.txn.Base).Definitions {
		if slices.ContainsFunc(d.FieldIDs, func(id int) bool { return types.IndexOf(changed, id) >= 0 }) {
			for _, indexed := range d.Overlapping(rowset.Set{g.Rows}) {
				cost += indexed.Rows.Len() * indexRowCost
			}
		}
	}
	return cost
}

func (e *editor) moveCost(g *editedGroup) int64 {
	unread := without(e.rows.Fields, e.fields)
	fetch := min(g.rows*pageCost*int64(len(unread)), g.Rows.Len()*widthOf(unread...)/2)
	// A moved row is written twice: now, and when its old copy is compacted away.
	perRow := 2*widthOf(e.rows.Fields...) + indexRowCost*int64(len(index.Of(e.txn.Base).Definitions))
	return fetch + g.rows*perRow
}

// patch writes a column file for each of some groups.
func (e *editor) patch(ctx context.Context, groups []int64) error {
	files := make([]*meta.DataFile, len(groups))
	err := par.EachOn(ctx, par.Workers(e.txn.Base.Store.FS.Remote()), len(groups), func(i int) error {
		g := e.groups[groups[i]]
		edits, err := e.load(groups[i])
		if err != nil {
			return err
		}
		positions := make([]int32, edits.Len)
		for i, id := range vec.Values[int64](edits.Columns[0]) {
			positions[i] = int32(id - g.Rows.Start)
		}
		fields := e.changedFields(g)
		columns := make([]datafile.ColumnPatch, len(fields))
		for i, values := range pick(edits, e.fields, fields) {
			columns[i] = datafile.ColumnPatch{Field: fields[i], Rows: positions, Values: values}
		}
		files[i], err = e.files.Patch(ctx, g.Group, columns)
		return err
	})
	if err != nil {
		return err
	}
	for i, file := range files {
		e.txn.Patch(e.groups[groups[i]].Group, file)
	}
	return nil
}

// move deletes the edited rows of some groups and writes them anew, whole.
func (e *editor) move(ctx context.Context, groups []int64) error {
	edits, err := e.load(groups...)
	if err != nil {
		return err
	}
	ids := vec.Values[int64](edits.Columns[0])
	if err := deleteRows(ctx, e.txn, ids); err != nil {
		return err
	}
	unread := without(e.rows.Fields, e.fields)
	if len(unread) == 0 {
		return e.rows.Write(vec.Batch{Len: edits.Len, Columns: pick(edits, e.fields, e.rows.Fields)}, nil)
	}
	plan, err := scan.New(ctx, e.txn.Base, scan.Query{Columns: unread, Within: new(rowset.FromIDs(ids))})
	if err != nil {
		return err
	}
	stored, err := plan.Read(ctx, scan.OnHeap, new(scan.Metrics))
	if err != nil {
		return err
	}
	fields, done := slices.Concat(e.fields, unread), 0
	return scan.Drain(stored, func(c scan.Chunk) error {
		whole := vec.Batch{Columns: slices.Concat(edits.Slice(done, done+c.Len).Columns, c.Columns)}
		done += c.Len
		return e.rows.Write(vec.Batch{Len: c.Len, Columns: pick(whole, fields, e.rows.Fields)}, nil)
	})
}

// deleteRows deletes the rows with the given ascending ids.
func deleteRows(ctx context.Context, t *txn.Txn, ids []int64) error {
	return eachGroup(t.Base, ids, func(g *view.Group, start, end int) error {
		positions := make([]uint32, end-start)
		for i, id := range ids[start:end] {
			positions[i] = uint32(id - g.Rows.Start)
		}
		return t.DeleteRows(ctx, g, roaring.BitmapOf(positions...))
	})
}
