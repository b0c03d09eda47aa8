package freshness

import (
	"cmp"
	"math"
	"slices"

	"paimonidx/core/internal/value/rowset"
)

// tree is a centred interval tree: it finds the files that overlap a range in
// O(log F + overlaps), however the files nest.
type tree struct {
	centre      int64
	byStart     []*File // the files that hold centre, ascending by start
	byEnd       []*File // the same files, descending by end
	left, right *tree   // the files wholly before and wholly after centre
}

// newTree reorders files, whose ranges must not be empty.
func newTree(files []*File) *tree {
	slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.Rows.Start, b.Rows.Start) })
	return subtree(files)
}

// subtree takes files ascending by start. Centring on the median start halves both sides.
func subtree(files []*File) *tree {
	if len(files) == 0 {
		return nil
	}
	t := &tree{centre: files[len(files)/2].Rows.Start}
	after, _ := slices.BinarySearchFunc(files, t.centre+1, func(f *File, start int64) int {
		return cmp.Compare(f.Rows.Start, start)
	})
	before := files[:0]
	for _, f := range files[:after] {
		if f.Rows.End <= t.centre {
			before = append(before, f)
		} else {
			t.byStart = append(t.byStart, f)
		}
	}
	t.byEnd = t.byStart
	if len(t.byStart) > 1 {
		t.byEnd = slices.Clone(t.byStart)
		slices.SortFunc(t.byEnd, func(a, b *File) int { return cmp.Compare(b.Rows.End, a.Rows.End) })
	}
	t.left, t.right = subtree(before), subtree(files[after:])
	return t
}

// everyRow stands for the range of a file that records none.
var everyRow = rowset.Range{End: math.MaxInt64}

// overlapping appends the files that overlap r, and adds the nodes and files it looked at to work.
func (t *tree) overlapping(r rowset.Range, found []*File, work *int64) []*File {
	if t == nil {
		return found
	}
	*work++
	candidates := t.byStart
	if r.Start > t.centre {
		candidates = t.byEnd
	}
	for _, f := range candidates {
		*work++
		if !f.Rows.Overlaps(r) {
			break
		}
		found = append(found, f)
	}
	if r.Start < t.centre {
		found = t.left.overlapping(r, found, work)
	}
	if r.End > t.centre+1 {
		found = t.right.overlapping(r, found, work)
	}
	return found
}
