package appendtable

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/errs"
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
			files[i], err = e.rows.files.Patch(ctx, g.Group, columns)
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
	for i, values := range edits.Pick(e.fields, fields) {
		columns[i] = datafile.ColumnPatch{Field: fields[i], Rows: positions, Values: values}
	}
	return columns
}

// move deletes the edited rows of some groups and writes them anew, whole.
func (e *editor) move(ctx context.Context, groups []int64) error {
	e.txn.MarkMoves(e.carried[1:], e.update)
	return e.each(groups, func(edits vec.Batch) error { return e.moveRows(ctx, edits) })
}

func (e *editor) moveRows(ctx context.Context, edits vec.Batch) error {
	ids := vec.Values[int64](edits.Columns[0])
	if err := deleteRows(ctx, e.txn, ids); err != nil {
		return err
	}
	unread := types.Without(e.rows.Fields, e.fields)
	if len(unread) == 0 {
		return e.rows.Write(vec.Batch{Len: edits.Len, Columns: edits.Pick(e.fields, e.rows.Fields)}, nil)
	}
	stored := scan.Rows(ctx, e.txn.Base, rowset.FromIDs(ids), unread, query.OnHeap)
	fields, done := slices.Concat(e.fields, unread), 0
	return query.Drain(stored, func(c query.Chunk) error {
		whole := vec.Batch{Columns: slices.Concat(edits.Slice(done, done+c.Len).Columns, c.Columns)}
		done += c.Len
		return e.rows.Write(vec.Batch{Len: c.Len, Columns: whole.Pick(fields, e.rows.Fields)}, nil)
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

// finish writes the edits and the new rows into the transaction. Without a strategy, there are no edits.
func (e *editor) finish(ctx context.Context, asked strategy) (chosen strategy, err error) {
	t := e.txn
	if err := e.removeWhole(); err != nil {
		return "", err
	}
	if asked != "" {
		if chosen, err = e.applyEdits(ctx, asked); err != nil {
			return "", err
		}
	}
	if mustRewrite(t.Base.Layout) && e.rows == nil && t.DeletesRows() {
		err = e.openWriter(ctx)
	}
	if err == nil && e.rows != nil && mustRewrite(t.Base.Layout) {
		err = copyRemaining(ctx, t, e.rows)
	}
	if err == nil && e.rows != nil {
		var files []*meta.DataFile
		files, err = e.rows.Finish()
		t.AddRows(files...)
	}
	// As in Paimon: streaming readers skip an OVERWRITE, and would take moved or copied rows for new ones.
	if e.deletes && t.Files() == 0 || !t.Base.Evolving && (e.deletes || len(e.groups) > 0) {
		t.Kind = meta.Overwrite
	}
	return chosen, err
}

// removeWhole deletes rows that have ids without deletion vectors, which works only for whole groups.
func (e *editor) removeWhole() error {
	for g, n := range e.partial {
		if n < g.Rows.Len() {
			return errs.Unsupported("deleting single rows needs deletion vectors; set the table option deletion-vectors.enabled")
		}
		e.txn.Remove(g)
	}
	return nil
}

func (e *editor) applyEdits(ctx context.Context, asked strategy) (strategy, error) {
	chosen, err := e.choose(ctx, asked)
	apply := e.patch
	if chosen == move {
		apply = e.move
	}
	for _, run := range e.edits.Runs() {
		if err == nil {
			err = apply(ctx, run)
		}
	}
	if mustRewrite(e.txn.Base.Layout) {
		chosen = rewriteFiles
	}
	return chosen, err
}
