package vec

import (
	"iter"
	"sort"
)

// rowsSize returns the bytes that rows start to end of b occupy.
func (b Batch) rowsSize(start, end int) int64 {
	var size int64
	for _, v := range b.Columns {
		size += v.sizeOf(start, end)
	}
	return size
}

// RowSize returns the bytes that one row of b occupies.
func (b Batch) RowSize(row int) int64 { return b.rowsSize(row, row+1) }

// WidestRow returns a size that no row of b exceeds. It is quicker than asking each row.
func (b Batch) WidestRow() int64 {
	var size int64
	for _, v := range b.Columns {
		size += v.widestRow()
	}
	return size
}

func (v *Vector) widestRow() (size int64) {
	switch {
	case v.Len == 0:
	case v.Type.IsBytes():
		var longest int32
		for i, end := range v.Offsets[1 : v.Len+1] {
			longest = max(longest, end-v.Offsets[i])
		}
		size = v.sizeOf(0, 1) - int64(len(v.Bytes(0))) + int64(longest)
	case v.Type.IsNested():
		for row := range v.Len {
			size = max(size, v.sizeOf(row, row+1))
		}
	default:
		size = v.sizeOf(0, 1)
	}
	return size
}

// Fitting returns how many of n rows, from the first on, fit into limit bytes, but at least one.
// No row is larger than widest.
func Fitting(n int, limit, widest int64, rowSize func(i int) int64) int {
	if int64(n)*widest <= limit {
		return n
	}
	for i := range n {
		if limit -= rowSize(i); limit < 0 {
			return max(i, 1)
		}
	}
	return n
}

// Pieces yields consecutive slices of b, each of at most limit bytes or else of one row.
func (b Batch) Pieces(limit int64) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for start := 0; start < b.Len; {
			rows := max(sort.Search(b.Len-start, func(i int) bool { return b.rowsSize(start, start+i+1) > limit }), 1)
			if !yield(b.Slice(start, start+rows)) {
				return
			}
			start += rows
		}
	}
}
