package view

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/deletion"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Group is the files that hold one range of rows.
type Group struct {
	Rows      rowset.Range
	Partition *meta.Partition
	Files     []*File   // newest first; never empty
	Side      []*File   // blob and vector files, newest first
	Deletion  *Deletion // nil if no row is deleted

	layout *Layout
}

// Deletion locates a deletion vector.
type Deletion struct {
	File *meta.IndexFile
	meta.DeletionRange
}

// Anchor returns the oldest file, whose name keys the group's deletion vector.
func (g *Group) Anchor() *File { return g.Files[len(g.Files)-1] }

// Winner returns the position in Files of the newest file that holds a field, or -1.
func (g *Group) Winner(fieldID int) int {
	for i, f := range g.Files {
		if f.Holds(fieldID) {
			return i
		}
	}
	return -1
}

// Size returns the bytes of the group's normal files.
func (g *Group) Size() int64 {
	var size int64
	for _, f := range g.Files {
		size += f.Size
	}
	return size
}

// Stats returns what metadata knows about a column, deleted rows included.
func (g *Group) Stats(field types.Field) types.Stats {
	rows := g.Rows.Len()
	if value, ok := g.layout.PartitionValue(g.Partition, field.ID); ok {
		return types.ConstantStats(value, rows)
	}
	if field.ID == types.RowID.ID && g.layout.Evolving {
		return types.Stats{Min: types.IntValue(g.Rows.Start), Max: types.IntValue(g.Rows.End - 1), Rows: rows}
	}
	if field.ID == types.RowID.ID || g.layout.Schema.InSideFiles(field) || field.Type.HoldsBlob() {
		return types.UnknownStats(rows)
	}
	return g.Files[max(g.Winner(field.ID), 0)].Stats(field)
}

// Deleted returns the positions of the deleted rows, or nil if there are none. The bitmap is shared.
func (g *Group) Deleted(ctx context.Context) (*roaring.Bitmap, error) {
	if g.Deletion == nil {
		return nil, nil
	}
	deleted, err := g.layout.ReadDeletion(ctx, *g.Deletion)
	if err != nil || deleted.IsEmpty() {
		return nil, err
	}
	if last := int64(deleted.Maximum()); last >= g.Rows.Len() {
		return nil, errs.Corrupt(g.Deletion.File.Name, "it deletes row %d of %s, which has %d rows",
			last, g.Deletion.DataFile, g.Rows.Len())
	}
	return deleted, nil
}

// ReadDeletion returns a deletion vector. The bitmap is shared.
func (l *Layout) ReadDeletion(ctx context.Context, d Deletion) (*roaring.Bitmap, error) {
	path, err := l.Meta.IndexPath(l.Schema, d.File)
	if err != nil {
		return nil, err
	}
	return deletion.Read(ctx, l.Meta.FS, path, d.File.Size, d.Offset, d.Length)
}

// Live counts the rows that are not deleted among rows, which must lie in the group.
func (g *Group) Live(ctx context.Context, rows rowset.Set) (int64, error) {
	count := rows.Count()
	if g.Deletion == nil || count == 0 {
		return count, nil
	}
	if count == g.Rows.Len() && g.Deletion.Cardinality >= 0 {
		return count - g.Deletion.Cardinality, nil
	}
	deleted, err := g.Deleted(ctx)
	if deleted == nil {
		return count, err
	}
	for _, r := range rows {
		count -= int64(deleted.CardinalityInRange(uint64(r.Start-g.Rows.Start), uint64(r.End-g.Rows.Start)))
	}
	return count, nil
}

// Live counts the rows of the view that are among rows and not deleted.
func (v *View) Live(ctx context.Context, rows rowset.Set) (int64, error) {
	var total int64
	for _, g := range v.Holding(rows) {
		live, err := g.Live(ctx, rows.Clip(g.Rows))
		if err != nil {
			return 0, err
		}
		total += live
	}
	return total, nil
}
