package keys

import (
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// SortRows returns the rows of scalar columns in order; equal rows keep theirs.
// With no orders it sorts in key order.
func SortRows(columns []*vec.Vector, orders []Order) []int32 {
	ts := make([]*types.Type, len(columns))
	for i, v := range columns {
		ts[i] = v.Type
	}
	ids := make([]int64, columns[0].Len)
	for i := range ids {
		ids[i] = int64(i)
	}
	switch {
	case len(ids) < 2:
	case packable(ts):
		var lanes laneColumns
		lanes.add(columns, orders, 0, ids)
		y := lanes.layout()
		words := make([]uint64, len(ids)*y.limbs)
		lanes.pack(words, y)
		sortLimbs(words, make([]uint64, len(words)), y.limbs)
		y.extract(ids, words, len(y.lanes)-1)
	default:
		const framing = 16 // about what a record has beside its key
		size := vec.Batch{Columns: columns}.Size() + framing*int64(len(ids))
		r := records{data: make([]byte, 0, size), starts: make([]int, 0, len(ids))}
		for row, id := range ids {
			r.add(columns, orders, row, id)
		}
		new(recordSorter).sort(&r)
		for i, start := range r.starts {
			_, ids[i] = splitBody(bodyAt(r.data, start))
		}
	}
	rows := make([]int32, len(ids))
	for i, id := range ids {
		rows[i] = int32(id)
	}
	return rows
}
