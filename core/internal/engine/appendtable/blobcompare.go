package appendtable

import (
	"context"
	"math"
	"slices"

	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// compareBlobs is compare for columns in blob files.
func (c *comparison) compareBlobs(ctx context.Context, rows []int32, fields []types.Field) (differing []types.Field, err error) {
	for _, field := range fields {
		edits, err := vec.TakeBatch(nil, vec.Batch{Columns: c.edits.Pick(c.fields, []types.Field{view.RowNumber, field})}, rows)
		if err != nil {
			return nil, err
		}
		differs, err := blobsDiffer(ctx, c.txn.Base, field, edits.Columns[0], edits.Columns[1])
		if err != nil {
			return nil, err
		}
		for i, id := range vec.Values[int64](edits.Columns[0]) {
			if differs[i] {
				c.differs[rows[i]], c.groupOf(c.txn.Base.GroupOf(id)).changed[field.ID] = true, true
			}
		}
		if slices.Contains(differs, true) {
			differing = append(differing, field)
		}
	}
	return differing, nil
}

// blobsDiffer flags the given values that differ from those of the rows with the given ids.
// It reads a stored value only if its length leaves that open.
func blobsDiffer(ctx context.Context, v *view.View, field types.Field, ids, given *vec.Vector) ([]bool, error) {
	extents, err := v.Extents(ctx, field, ids)
	if err != nil {
		return nil, err
	}
	differs := make([]bool, len(extents))
	if options.BlobAsDescriptor.Get(v.Schema.Options) {
		stored, err := blob.Describe(ctx, field.Type, extents)
		if err == nil {
			vec.Differ(stored, given, differs)
		}
		return differs, err
	}
	for i, e := range extents {
		if !e.IsNull() && (given.IsNull(i) || e.Length > math.MaxInt32 || field.Type.IsBlob() && e.Length != int64(len(given.Bytes(i)))) {
			differs[i], extents[i] = true, blob.Extent{}
		}
	}
	limit := v.Memory.Batch()
	for start := 0; start < len(extents); {
		end := start + vec.Fitting(len(extents)-start, limit, limit, func(i int) int64 { return max(extents[start+i].Length, 0) })
		a := vec.Scratch()
		stored, err := blob.Fetch(ctx, a, field.Type, extents[start:end])
		if err == nil {
			vec.Differ(stored, given.Slice(start, end), differs[start:end])
		}
		if a.Free(); err != nil {
			return nil, err
		}
		start = end
	}
	return differs, nil
}
