package scan

import (
	"context"

	"paimonidx/core/internal/table/view"
)

// Count returns the number of rows that a query selects. It reads no data where
// partition values or the indexes decide the filter.
func Count(ctx context.Context, v *view.View, q Query) (int64, error) {
	q.Columns = nil
	if q.Mode != Fast { // where an order can choose an index, and so leave rows out
		q.Order = nil
	}
	// An exact answer spares all reading, so it may cost more than a scan's would.
	affordable := func(rows int64) int64 { return max(rows/8, 1<<20) }
	p, err := newPlan(ctx, v, q, affordable)
	if err == nil {
		p, err = p.resolved(ctx, affordable)
	}
	if err != nil {
		return 0, err
	}
	var count int64
	undecided := *p
	undecided.pieces, undecided.Query.Order = nil, nil
	for _, piece := range p.pieces {
		if !p.decided(&piece) {
			undecided.pieces = append(undecided.pieces, piece)
			continue
		}
		live, err := piece.Live(ctx, piece.rows)
		if err != nil {
			return 0, err
		}
		count += live
	}
	err = undecided.Each(ctx, func(c Chunk) error {
		count += int64(c.Len)
		return nil
	})
	if q.Limit != nil {
		count = min(count, *q.Limit)
	}
	return count, err
}
