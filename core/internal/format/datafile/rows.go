package datafile

import (
	"fmt"
	"slices"
)

// Rows selects the file rows from Start up to End or, if Picks is not nil, only
// the rows Start+Picks[i] among them. Picks are strictly ascending.
type Rows struct {
	Start, End int64
	Picks      []int32
	// MaxBytes, if positive, lets a read give up with vec.ErrTooLarge once it has decoded more than that.
	MaxBytes int64
	// Crowded means that the query makes many reads at once, so that a request is dearer than some wasted bytes.
	Crowded bool
	// Within, if set, holds these rows, and others of which the same columns are about to be read.
	Within *Stretch
}

// Len returns the number of rows selected.
func (r Rows) Len() int {
	if r.Picks != nil {
		return len(r.Picks)
	}
	return int(r.End - r.Start)
}

// First returns the first row of a selection that is not empty.
func (r Rows) First() int64 { return r.At(0) }

// At returns the file row of the selection's row i.
func (r Rows) At(i int) int64 {
	if r.Picks != nil {
		return r.Start + int64(r.Picks[i])
	}
	return r.Start + int64(i)
}

// Cut splits a selection into the rows before row and the others.
func (r Rows) Cut(row int64) (before, after Rows) {
	before, after = r, r
	if r.Picks == nil {
		before.End = max(r.Start, min(r.End, row))
		after.Start = before.End
		return before, after
	}
	n := len(r.Picks)
	if n > 0 && row <= r.Start+int64(r.Picks[n-1]) {
		n, _ = slices.BinarySearch(r.Picks, int32(max(row-r.Start, 0)))
	}
	before.Picks, after.Picks = r.Picks[:n], r.Picks[n:]
	return before, after
}

// From renumbers a selection so that row becomes row 0.
func (r Rows) From(row int64) Rows {
	return Rows{r.Start - row, r.End - row, r.Picks, r.MaxBytes, r.Crowded, nil}
}

// CheckPicks returns an error unless the picks ascend and lie within the range.
func (r Rows) CheckPicks() error {
	last := int32(-1)
	for _, pick := range r.Picks {
		if pick <= last || int64(pick) >= r.End-r.Start {
			return fmt.Errorf("picked row %d is out of order or outside its range", pick)
		}
		last = pick
	}
	return nil
}
