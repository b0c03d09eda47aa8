package appendtable

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// A compaction copies a BLOB only to free the deleted or overwritten ones in the same file, or to merge
// small files where the table asks for that. Every other blob file stays, beside whatever normal file.

func hasSide(groups []*view.Group) bool {
	return slices.ContainsFunc(groups, func(g *view.Group) bool { return len(g.Side) > 0 })
}

// sameSideColumns reports whether two groups may merge: paimon-rust cannot read a range that side files cover in part.
func sameSideColumns(a, b *view.Group) bool {
	ids := func(g *view.Group) (ids []int) {
		for _, f := range g.Side {
			ids = append(ids, types.IDs(f.Columns)...)
		}
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	return slices.Equal(ids(a), ids(b))
}

// sideFilesOf returns the side files of some groups that hold a field.
func sideFilesOf(field types.Field, groups ...*view.Group) (files []*view.File) {
	for _, g := range groups {
		for _, f := range g.Side {
			if f.Holds(field.ID) {
				files = append(files, f)
			}
		}
	}
	return files
}

// removeDroppedSides removes the side files of some groups of which no column is left.
func removeDroppedSides(t *txn.Txn, groups []*view.Group) {
	for _, g := range groups {
		for _, f := range g.Side {
			if len(f.Columns) > 0 && len(types.Without(f.Columns, t.Base.Schema.Fields)) == len(f.Columns) {
				t.RemoveFiles(g, []*view.File{f})
			}
		}
	}
}

// blobSource is a column of some groups in row order, to be copied.
type blobSource struct {
	groups   []*view.Group
	field    types.Field
	onlyLive bool
}

// each visits the extents of some rows, in order.
func (s blobSource) each(ctx context.Context, rows rowset.Set, visit func([]blob.Extent) error) error {
	for _, g := range s.groups {
		if err := s.eachIn(ctx, g, rows.Clip(g.Rows).Shift(-g.Rows.Start), visit); err != nil {
			return err
		}
	}
	return nil
}

func (s blobSource) eachIn(ctx context.Context, g *view.Group, positions rowset.Set, visit func([]blob.Extent) error) (err error) {
	var deleted *roaring.Bitmap
	if s.onlyLive && len(positions) > 0 {
		if deleted, err = g.Deleted(ctx); err != nil {
			return err
		}
	}
	r := g.Open(ctx)
	defer r.Close()
	for len(positions) > 0 {
		some := positions.First(query.MaxBatchRows)
		extents, err := r.Extents(s.field, scan.Selection(some, deleted))
		if err == nil {
			err = visit(extents)
		}
		if err != nil {
			return err
		}
		positions = positions.Subtract(some)
	}
	return nil
}

// intactBlobFiles returns the files of which every row is in use, in row order.
func (c compaction) intactBlobFiles(ctx context.Context, s blobSource) ([]*view.File, error) {
	used := map[*blob.File]int64{}
	err := s.each(ctx, view.RowsOf(s.groups), func(extents []blob.Extent) error {
		for _, e := range extents {
			used[e.File]++
		}
		return nil
	})
	delete(used, nil)
	byName := map[string]int64{}
	for f, rows := range used {
		byName[path.Base(f.Path)] += rows
	}
	files := slices.DeleteFunc(sideFilesOf(s.field, s.groups...), func(f *view.File) bool { return byName[f.Name] != f.Rows })
	slices.SortFunc(files, func(a, b *view.File) int { return cmp.Compare(a.FirstRowID, b.FirstRowID) })
	if !options.BlobCompaction.Get(c.view.Schema.Options) {
		return files, err
	}
	small := func(i int) bool { return i >= 0 && i < len(files) && 2*files[i].Size < c.files.BlobSize }
	var large []*view.File
	for i, f := range files {
		if !small(i) || !small(i-1) && !small(i+1) {
			large = append(large, f)
		}
	}
	return large, err
}

// renumberBlobs writes the blob files of the live rows of some groups, which become one new group.
func (c compaction) renumberBlobs(ctx context.Context, groups []*view.Group) (written []*meta.DataFile, err error) {
	_, fields := splitBlobs(c.view.Layout, c.view.Schema.Fields)
	for _, field := range fields {
		files, err := c.renumberColumn(ctx, blobSource{groups, field, true})
		if err != nil {
			return nil, err
		}
		written = append(written, files...)
	}
	return written, nil
}

func (c compaction) renumberColumn(ctx context.Context, s blobSource) ([]*meta.DataFile, error) {
	intact, err := c.intactBlobFiles(ctx, s)
	if err != nil {
		return nil, err
	}
	out := c.files.Blobs(ctx, s.groups[0].Partition, s.field)
	defer out.Close()
	rows := view.RowsOf(s.groups)
	for _, f := range intact {
		if err := s.each(ctx, rows.Clip(rowset.Range{End: f.FirstRowID}), out.Copy); err != nil {
			return nil, err
		}
		if err := out.Adopt(f); err != nil {
			return nil, err
		}
		rows = rows.Subtract(rowset.Set{{End: f.Range().End}})
	}
	if err := s.each(ctx, rows, out.Copy); err != nil {
		return nil, err
	}
	return out.Finish()
}

// foldAllBlobs is foldBlobs for each rewrite that keeps its row ids.
func (c compaction) foldAllBlobs(ctx context.Context, t *txn.Txn, rewrites []rewrite) error {
	for _, r := range rewrites {
		if !r.renumber && hasSide(r.groups) {
			if err := c.foldBlobs(ctx, t, r.groups); err != nil {
				return err
			}
		}
	}
	return nil
}

// foldBlobs rewrites the blob files of adjacent groups that hold overwritten values, under the same row ids.
// If there are several groups, t must merge them.
func (c compaction) foldBlobs(ctx context.Context, t *txn.Txn, groups []*view.Group) error {
	_, fields := splitBlobs(c.view.Layout, c.view.Schema.Fields)
	for _, field := range fields {
		s := blobSource{groups: groups, field: field}
		intact, err := c.intactBlobFiles(ctx, s)
		if err != nil {
			return err
		}
		replaced := slices.DeleteFunc(sideFilesOf(field, groups...), func(f *view.File) bool { return slices.Contains(intact, f) })
		if len(replaced) == 0 {
			continue
		}
		var kept []rowset.Range
		for _, f := range intact {
			kept = append(kept, f.Range())
		}
		out := c.files.Blobs(ctx, groups[0].Partition, field)
		written, err := s.copyRanges(ctx, out, view.RowsOf(groups).Subtract(rowset.Of(kept...)))
		if err != nil {
			return err
		}
		t.MergeSide(replaced, written)
	}
	return nil
}

// copyRanges writes files for each range of rows, and closes out.
func (s blobSource) copyRanges(ctx context.Context, out *datawriter.Blobs, rows rowset.Set) (written []*meta.DataFile, err error) {
	defer out.Close()
	for _, r := range rows {
		if err := s.each(ctx, rowset.Set{r}, out.Copy); err != nil {
			return nil, err
		}
		files, err := out.FinishAt(r.Start)
		if err != nil {
			return nil, err
		}
		written = append(written, files...)
	}
	return written, nil
}

// mergeBlobPatches makes one patch of a column's newest ones, once many small ones have gathered. A read asks each.
func (c compaction) mergeBlobPatches(ctx context.Context, t *txn.Txn, g *view.Group) error {
	if len(g.Side) <= fanout {
		return nil
	}
	_, fields := splitBlobs(c.view.Layout, c.view.Schema.Fields)
	for _, field := range fields {
		// The oldest file stays, so that the placeholders have something beneath them.
		files, n, size := sideFilesOf(field, g), 0, int64(0)
		for ; n < len(files)-1 && files[n].Range() == g.Rows; n++ {
			if size += files[n].Size; size > fragmentBytes {
				break
			}
		}
		if n < fanout || files[0].MaxSequence > c.view.State.ID() {
			continue
		}
		patches := *g
		patches.Side, field.Type = files[:n], field.Type.Nullable()
		out := c.files.Blobs(ctx, g.Partition, field)
		out.HasOlder = true
		written, err := blobSource{groups: []*view.Group{&patches}, field: field}.copyRanges(ctx, out, rowset.Set{g.Rows})
		if err != nil {
			return err
		}
		t.MergeSide(files[:n], written)
	}
	return nil
}
