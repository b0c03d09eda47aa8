package appendtable

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// patch writes a column file for each of some groups.
func (e *editor) patch(ctx context.Context, groups []int64) error {
	files, positions := make([]*meta.DataFile, len(groups)), make([][]int32, len(groups))
	err := par.EachOn(ctx, e.txn.Base.Memory.Writers(storage.Workers(e.txn.Base.Meta.FS)), len(groups), func(i int) (err error) {
		g := e.groups[groups[i]]
		if len(e.changedFields(g)) == 0 {
			return nil
		}
		if !e.edits.Fits(groups) {
			files[i], err = e.streamPatch(ctx, g)
			return err
		}
		return e.each(groups[i:i+1], func(edits vec.Batch) error {
			columns := e.columnPatches(g, edits)
			positions[i] = columns[0].Rows
			files[i], err = e.files.Patch(ctx, g.Group, columns)
			return err
		})
	})
	if err != nil {
		return err
	}
	for i, file := range files {
		if file != nil {
			e.txn.Patch(e.groups[groups[i]].Group, file)
			e.txn.MarkPatched(file, positions[i])
		}
	}
	return e.patchBlobs(ctx, groups)
}

func (e *editor) columnPatches(g *editedGroup, edits vec.Batch) []datafile.ColumnPatch {
	positions := make([]int32, edits.Len)
	for i, id := range vec.Values[int64](edits.Columns[0]) {
		positions[i] = int32(id - g.Rows.Start)
	}
	fields := e.changedFields(g)
	columns := make([]datafile.ColumnPatch, len(fields))
	for i, values := range pick(edits, e.fields, fields) {
		columns[i] = datafile.ColumnPatch{Field: fields[i], Rows: positions, Values: values}
	}
	return columns
}

// move deletes the edited rows of some groups and writes them anew, whole.
func (e *editor) move(ctx context.Context, groups []int64) error {
	e.txn.MarkMoves(e.key, e.update)
	return e.each(groups, func(edits vec.Batch) error { return e.moveRows(ctx, edits) })
}

func (e *editor) moveRows(ctx context.Context, edits vec.Batch) error {
	ids := vec.Values[int64](edits.Columns[0])
	if err := deleteRows(ctx, e.txn, ids); err != nil {
		return err
	}
	unread := types.Without(e.rows.Fields, e.fields)
	if len(unread) == 0 {
		return e.rows.Write(vec.Batch{Len: edits.Len, Columns: pick(edits, e.fields, e.rows.Fields)}, nil)
	}
	stored := scan.Rows(ctx, e.txn.Base, rowset.FromIDs(ids), unread, query.OnHeap)
	fields, done := slices.Concat(e.fields, unread), 0
	return query.Drain(stored, func(c query.Chunk) error {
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
