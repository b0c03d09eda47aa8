package filter

import (
	"slices"

	"paimonidx/core/internal/value/types"
)

// Domain is a set of values of one type.
type Domain struct {
	Null   bool
	Ranges []Range // sorted and disjoint; distinct listed values stay points
}

// Range is an interval of non-NULL values. A Null bound is no bound. A range of
// floats holds both zeros or neither, and NaN is the greatest float.
type Range struct {
	Lo, Hi         types.Value
	LoOpen, HiOpen bool
}

var everything = Range{Lo: types.Null, Hi: types.Null}

// IsPoint reports whether r is written as a single value.
func (r Range) IsPoint() bool { return r.isPoint() }

// isPoint spares the loops over long lists a copy of r.
func (r *Range) isPoint() bool {
	return r.Lo.Lo == r.Hi.Lo && r.Lo.Hi == r.Hi.Hi && !r.Lo.Null && !r.Hi.Null && !r.LoOpen && !r.HiOpen &&
		r.Lo.Bytes == r.Hi.Bytes
}

// endsBefore reports whether all of r is less than v.
func (r *Range) endsBefore(v types.Value) bool {
	if r.Hi.Null {
		return false
	}
	order := r.Hi.Compare(v)
	return order < 0 || order == 0 && r.HiOpen
}

// startsAfter reports whether all of r is greater than v.
func (r *Range) startsAfter(v types.Value) bool {
	order := r.Lo.Compare(v)
	return order > 0 || order == 0 && r.LoOpen
}

func compareStarts(a, b Range) int {
	if order := a.Lo.Compare(b.Lo); order != 0 {
		return order
	}
	return bit(a.LoOpen) - bit(b.LoOpen)
}

func compareEnds(a, b *Range) int {
	if a.Hi.Null || b.Hi.Null {
		return bit(a.Hi.Null) - bit(b.Hi.Null)
	}
	if order := a.Hi.Compare(b.Hi); order != 0 {
		return order
	}
	return bit(b.HiOpen) - bit(a.HiOpen)
}

// bit compiles to a flag move, without a branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Contains reports whether v, which may be Null, is in d.
func (d Domain) Contains(v types.Value) bool {
	if v.Null {
		return d.Null
	}
	return d.overlaps(v, v)
}

// overlaps reports whether a range of d meets [least, greatest], where a Null bound is no bound.
func (d Domain) overlaps(least, greatest types.Value) bool {
	first, end := 0, len(d.Ranges)
	for first < end {
		if middle := (first + end) / 2; d.Ranges[middle].endsBefore(least) {
			first = middle + 1
		} else {
			end = middle
		}
	}
	return first < len(d.Ranges) && (greatest.Null || !d.Ranges[first].startsAfter(greatest))
}

// Points returns the domain of the given values of type t, in any order. A Null among them sets Null.
func Points(t *types.Type, values []types.Value) Domain {
	set := pointSet{t: t}
	set.reserve(len(values))
	for _, v := range values {
		set.add(v)
	}
	return set.domain()
}

// pointSet gathers values in the narrowest form that sorts them.
type pointSet struct {
	t      *types.Type
	null   bool
	narrow []int64
	wide   []types.Value
}

func (s *pointSet) reserve(n int) {
	if isNarrow(s.t) {
		s.narrow = slices.Grow(s.narrow, n)
	} else {
		s.wide = slices.Grow(s.wide, n)
	}
}

func (s *pointSet) add(v types.Value) {
	switch {
	case v.Null:
		s.null = true
	case !isNarrow(s.t):
		s.wide = append(s.wide, v)
	case isZero(s.t, v):
		s.narrow = append(s.narrow, zeros.Hi.Int())
	default:
		s.narrow = append(s.narrow, v.Int())
	}
}

func (s *pointSet) domain() Domain {
	slices.Sort(s.narrow)
	slices.SortFunc(s.wide, types.Value.Compare)
	narrow, wide := slices.Compact(s.narrow), slices.Compact(s.wide)
	ranges := make([]Range, len(narrow)+len(wide)) // one of the two is empty
	for i, n := range narrow {
		if r := &ranges[i]; n == 0 {
			*r = equalTo(s.t, types.IntValue(0))
		} else {
			r.Lo.Hi, r.Lo.Lo, r.Hi.Hi, r.Hi.Lo = n>>63, uint64(n), n>>63, uint64(n)
		}
	}
	for i, v := range wide {
		ranges[i].Lo, ranges[i].Hi = v, v
	}
	return Domain{Null: s.null, Ranges: ranges}
}

var zeros = Range{Lo: types.IntValue(-1), Hi: types.IntValue(0)}

func isZero(t *types.Type, v types.Value) bool {
	return t.IsFloat() && (v == zeros.Lo || v == zeros.Hi)
}

// equalTo returns the values that SQL holds equal to v.
func equalTo(t *types.Type, v types.Value) Range {
	if isZero(t, v) {
		return zeros
	}
	return Range{Lo: v, Hi: v}
}

// gaps returns the non-NULL values outside ranges. The result is not normalised.
func gaps(ranges []Range) []Range {
	between := make([]Range, 0, len(ranges)+1)
	gap := everything
	for i := range ranges {
		r := &ranges[i]
		if !r.Lo.Null {
			gap.Hi, gap.HiOpen = r.Lo, !r.LoOpen
			between = append(between, gap)
		}
		if r.Hi.Null {
			return between
		}
		gap = Range{Lo: r.Hi, LoOpen: !r.HiOpen, Hi: types.Null}
	}
	return append(between, gap)
}

// union returns the values in any of domains. The result is not normalised.
func union(domains []Domain) Domain {
	var all Domain
	count := 0
	for _, d := range domains {
		count += len(d.Ranges)
	}
	all.Ranges = make([]Range, 0, count)
	for _, d := range domains {
		all.Null = all.Null || d.Null
		all.Ranges = append(all.Ranges, d.Ranges...)
	}
	slices.SortFunc(all.Ranges, compareStarts)
	return all
}

// intersection returns the values in all of domains. The result is not normalised.
// Halving keeps a long chain of <> from taking quadratic time.
func intersection(domains []Domain) Domain {
	if len(domains) == 1 {
		return domains[0]
	}
	x, y := intersection(domains[:len(domains)/2]), intersection(domains[len(domains)/2:])
	both := Domain{Null: x.Null && y.Null, Ranges: make([]Range, 0, max(0, len(x.Ranges)+len(y.Ranges)-1))}
	for a, b := x.Ranges, y.Ranges; len(a) > 0 && len(b) > 0; {
		if compareEnds(&a[0], &b[0]) > 0 {
			a, b = b, a
		}
		r := a[0]
		if compareStarts(r, b[0]) < 0 {
			r.Lo, r.LoOpen = b[0].Lo, b[0].LoOpen
		}
		if !r.isInverted() {
			both.Ranges = append(both.Ranges, r)
		}
		a = a[1:]
	}
	return both
}

// isInverted reports whether the bounds of r exclude each other.
func (r *Range) isInverted() bool {
	return r.endsBefore(r.Lo) || r.LoOpen && !r.Lo.Null && r.Lo == r.Hi
}

// normalise rewrites, in place, ranges that are sorted by their starts: it drops the
// empty ones, and joins those that overlap or, unless both are points, touch.
func normalise(t *types.Type, ranges []Range) []Range {
	points := 0
	for points < len(ranges) && ranges[points].isPoint() && (points == 0 || ranges[points-1].Lo != ranges[points].Lo) {
		points++
	}
	kept := ranges[:points]
	for _, r := range ranges[points:] {
		if !r.isPoint() && !simplify(t, &r) {
			continue
		}
		for len(kept) > 0 && joins(t, &kept[len(kept)-1], &r) {
			previous := &kept[len(kept)-1]
			if compareStarts(*previous, r) < 0 {
				r.Lo, r.LoOpen = previous.Lo, previous.LoOpen
			}
			if compareEnds(previous, &r) > 0 {
				r.Hi, r.HiOpen = previous.Hi, previous.HiOpen
			}
			simplify(t, &r)
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, r)
	}
	return kept
}

func joins(t *types.Type, a, b *Range) bool {
	if a.isPoint() && b.isPoint() {
		return a.Lo == b.Lo
	}
	return touches(t, a, b)
}

// touches reports whether no value of t lies between a and the later b.
func touches(t *types.Type, a, b *Range) bool {
	if a.Hi.Null || b.Lo.Null {
		return true
	}
	gap := Range{Lo: a.Hi, LoOpen: !a.HiOpen, Hi: b.Lo, HiOpen: !b.LoOpen}
	return !simplify(t, &gap)
}

// coversAll reports whether normalised ranges hold every value of t.
func coversAll(t *types.Type, ranges []Range) bool {
	if len(ranges) > 0 && !ranges[0].Lo.Null && !ranges[0].isPoint() {
		return false
	}
	return len(normalise(t, gaps(ranges))) == 0
}

// simplify drops the bounds of r that exclude nothing, writes a single value as a
// point, and reports whether r holds any value.
func simplify(t *types.Type, r *Range) bool {
	switch {
	case r.isInverted():
		return false
	case !t.IsScalar():
		return true
	case t.IsBytes():
		return simplifyBytes(r)
	}
	first, last, ok := r.members(t)
	least, greatest := limits(t)
	if first == last {
		*r = Range{Lo: first, Hi: last}
		return ok
	}
	if first == least {
		r.Lo, r.LoOpen = types.Null, false
	}
	if last == greatest {
		r.Hi, r.HiOpen = types.Null, false
	}
	return ok
}

func simplifyBytes(r *Range) bool {
	empty := types.BytesValue("")
	switch {
	case r.Hi == empty:
		r.Lo = empty
		return !r.HiOpen
	case r.Lo == empty && !r.LoOpen:
		r.Lo = types.Null
	}
	return true
}
