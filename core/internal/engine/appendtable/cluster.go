package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
)

// checkOrder refuses an order, which may be nil, that a compaction cannot give the rows.
func checkOrder(l *view.Layout, order []filter.SortKey) error {
	if order != nil && options.Bucket.Get(l.Schema.Options) > 0 {
		return errs.Unsupported("order_by is not supported on a table with buckets, each of which Paimon keeps in the order of its appends")
	}
	for _, key := range order {
		if key.Field.Type.HoldsBlob() {
			return errs.Unsupported("a compaction cannot order rows by the BLOB column %q", key.Field.Name)
		}
	}
	return nil
}

// writeClustered writes the live rows of one partition in the compaction's order. The sort spills
// beyond the memory limit. BLOBs stay out of it: they are copied in the order of their rows' old ids.
func (c compaction) writeClustered(ctx context.Context, groups []*view.Group) ([]*meta.DataFile, error) {
	v, files, first := c.view, c.files, groups[0]
	normal, blobFields := splitBlobs(v.Layout, v.Schema.Fields)
	var blobs []*datawriter.Blobs
	columns := normal
	if hasSide(groups) {
		files, columns = files.Uncut(), append(slices.Clip(normal), types.RowID) // a blob file must lie within one normal file
		for _, field := range blobFields {
			out := c.files.Blobs(ctx, first.Partition, field)
			defer out.Close()
			blobs = append(blobs, out)
		}
	}
	out, err := rowWriterOf(ctx, files, normal)
	if err != nil {
		return nil, err
	}
	defer out.Close()

	q := query.Query{Columns: columns, Order: c.order, Memory: v.Memory}
	sorted := query.Sort(ctx, scan.Rows(ctx, v, view.RowsOf(groups), columns, query.OnHeap), columns, q, query.OnHeap)
	err = query.Drain(sorted, func(rows query.Chunk) error {
		for i, column := range blobs {
			extents, err := v.Extents(ctx, blobFields[i], rows.Columns[len(normal)])
			if err == nil {
				err = column.Copy(extents)
			}
			if err != nil {
				return err
			}
		}
		rows.Columns = rows.Columns[:len(normal)]
		return out.sinkOf(first.Partition, first.Anchor().Bucket).out.Write(rows.Batch, nil)
	})
	if err != nil {
		return nil, err
	}
	written, err := finishCompacted(v, out)
	for i := 0; i < len(blobs) && err == nil; i++ {
		var more []*meta.DataFile
		more, err = blobs[i].Finish()
		written = append(written, more...)
	}
	return written, err
}
