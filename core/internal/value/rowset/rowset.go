// Package rowset holds sets of row ids as sorted runs, which suits both index
// matches (short runs) and index coverage (long ones).
package rowset

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
)

// Range is the ids from Start up to, but not including, End. Splits and index plans hold it as JSON.
type Range struct {
	Start int64 `json:"Start"`
	End   int64 `json:"End"`
}

// Len returns the number of ids in r.
func (r Range) Len() int64 { return r.End - r.Start }

// Overlaps reports whether r and other share an id.
func (r Range) Overlaps(other Range) bool { return r.Start < other.End && other.Start < r.End }

// Set is a list of non-empty ranges, ascending, with gaps between them.
// Operations leave their operands unchanged and may share memory with them.
type Set []Range

// Of returns the union of ranges given in any order. It reorders them.
func Of(ranges ...Range) Set {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var s Set
	for _, r := range ranges {
		s = s.extend(r)
	}
	return s
}

// FromIDs returns the set of ids given in any order. It may sort them.
func FromIDs(ids []int64) Set {
	if len(ids) == 0 {
		return nil
	}
	low, high := slices.Min(ids), slices.Max(ids)
	s := make(Set, 0, len(ids))
	// A bitmap sorts dense ids several times faster than comparisons do.
	if words := (high-low)/64 + 1; words/32 < int64(len(ids)) {
		bitmap := make([]uint64, words)
		for _, id := range ids {
			bitmap[(id-low)/64] |= 1 << ((id - low) % 64)
		}
		for i, word := range bitmap {
			for ; word != 0; word &= word - 1 {
				id := low + int64(i*64+bits.TrailingZeros64(word))
				s = s.extend(Range{id, id + 1})
			}
		}
		return s
	}
	slices.Sort(ids)
	for _, id := range ids {
		s = s.extend(Range{id, id + 1})
	}
	return s
}

// extend adds a range that starts at or after every range of s.
func (s Set) extend(r Range) Set {
	if r.End <= r.Start {
		return s
	}
	if n := len(s); n > 0 && r.Start <= s[n-1].End {
		s[n-1].End = max(s[n-1].End, r.End)
		return s
	}
	return append(s, r)
}

// Count returns the number of ids.
func (s Set) Count() int64 {
	var n int64
	for _, r := range s {
		n += r.Len()
	}
	return n
}

// from drops the ranges that end at or before id.
func (s Set) from(id int64) Set {
	if len(s) == 0 || s[0].End > id {
		return s
	}
	return s[sort.Search(len(s), func(i int) bool { return s[i].End > id }):]
}

// Next returns the first id of s that is at least id.
func (s Set) Next(id int64) (next int64, ok bool) {
	if s = s.from(id); len(s) == 0 {
		return 0, false
	}
	return max(id, s[0].Start), true
}

// Overlaps reports whether s has an id in r.
func (s Set) Overlaps(r Range) bool {
	s = s.from(r.Start)
	return len(s) > 0 && s[0].Start < r.End
}

// Covers reports whether s has every id of r.
func (s Set) Covers(r Range) bool {
	s = s.from(r.Start)
	return len(s) > 0 && s[0].Start <= r.Start && r.End <= s[0].End
}

// Clip returns the ids of s that lie in r.
func (s Set) Clip(r Range) Set {
	s = s.from(r.Start)
	s = s[:sort.Search(len(s), func(i int) bool { return s[i].Start >= r.End })]
	if len(s) == 0 || r.End <= r.Start {
		return nil
	}
	last := len(s) - 1
	if s[0].Start < r.Start || s[last].End > r.End {
		s = slices.Clone(s)
		s[0].Start, s[last].End = max(s[0].Start, r.Start), min(s[last].End, r.End)
	}
	return s
}

// First returns the n lowest ids of s.
func (s Set) First(n int64) Set {
	for _, r := range s {
		if n <= r.Len() {
			return s.Clip(Range{s[0].Start, r.Start + n})
		}
		n -= r.Len()
	}
	return s
}

// Union returns the ids in either set.
func (s Set) Union(t Set) Set {
	if len(s) == 0 {
		return t
	}
	if len(t) == 0 {
		return s
	}
	out := make(Set, 0, len(s)+len(t))
	for len(s) > 0 || len(t) > 0 {
		if len(t) == 0 || len(s) > 0 && s[0].Start <= t[0].Start {
			out, s = out.extend(s[0]), s[1:]
		} else {
			out, t = out.extend(t[0]), t[1:]
		}
	}
	return out
}

// Intersect returns the ids in both sets.
func (s Set) Intersect(t Set) Set {
	var out Set
	for len(s) > 0 && len(t) > 0 {
		out = out.extend(Range{max(s[0].Start, t[0].Start), min(s[0].End, t[0].End)})
		if s[0].End < t[0].End {
			s = s[1:].from(t[0].Start)
		} else {
			t = t[1:].from(s[0].Start)
		}
	}
	return out
}

// Subtract returns the ids of s that are not in t.
func (s Set) Subtract(t Set) Set {
	if len(t) == 0 {
		return s
	}
	var out Set
	for _, r := range s {
		for t = t.from(r.Start); len(t) > 0 && t[0].Start < r.End; t = t[1:] {
			out = out.extend(Range{r.Start, t[0].Start})
			r.Start = t[0].End
			if r.Start > r.End {
				break
			}
		}
		out = out.extend(r)
	}
	return out
}

// Shift returns s with delta added to every id.
func (s Set) Shift(delta int64) Set {
	out := make(Set, len(s))
	for i, r := range s {
		out[i] = Range{r.Start + delta, r.End + delta}
	}
	return out
}

// Halves cuts a set of at least two rows at the middle of its extent. Neither half is empty.
func (s Set) Halves() (first, second Set) {
	start, end := s[0].Start, s[len(s)-1].End
	middle := start + (end-start)/2
	return s.Clip(Range{Start: start, End: middle}), s.Clip(Range{Start: middle, End: end})
}
