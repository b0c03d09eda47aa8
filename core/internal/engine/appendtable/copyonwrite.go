package appendtable

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// mustRewrite reports whether single rows are deleted by writing the other rows of their files anew.
func mustRewrite(l *view.Layout) bool { return !l.Evolving && !l.Schema.DeletionVectors() }

// copyRemaining turns the rows that t deletes into the removal of their files, and writes the other rows of those to out.
func copyRemaining(ctx context.Context, t *txn.Txn, out *rowWriter) error {
	for _, g := range t.Base.Groups {
		deleted := t.TakeDeleted(g)
		if deleted == nil {
			continue
		}
		t.Remove(g)
		ids := make([]int64, 0, deleted.GetCardinality())
		for position := range roaring.Values(deleted) {
			ids = append(ids, g.Rows.Start+int64(position))
		}
		remaining := rowset.Set{g.Rows}.Subtract(rowset.FromIDs(ids))
		if err := out.Copy(scan.Rows(ctx, t.Base, remaining, out.Fields, query.OnHeap), g); err != nil {
			return err
		}
		// Otherwise a file would stay open for each partition and bucket.
		if err := out.EndFile(g); err != nil {
			return err
		}
	}
	return nil
}
