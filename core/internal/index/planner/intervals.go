package planner

import (
	"slices"

	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// maxCombinations bounds a cross product of value lists. One list alone may be of any length.
const maxCombinations = 256

// access is how a definition's keys narrow down to the conditions on its fields.
type access struct {
	intervals []keys.Interval // sorted and disjoint
	bound     int             // leading fields that the intervals constrain
	equal     int             // of those, the ones bound to single values
}

// bind walks the key fields for as long as conditions pin them to single values;
// a range on the next field still narrows, and ends the walk.
func bind(fields []types.Field, conditions map[int]*filter.In) access {
	var a access
	prefixes := [][]types.Value{nil}
	for _, field := range fields {
		in := conditions[field.ID]
		if in == nil {
			break
		}
		pieces := len(in.Domain.Ranges)
		if in.Domain.Null {
			pieces++
		}
		if len(prefixes) > 1 && pieces > 1 && len(prefixes)*pieces > maxCombinations {
			break
		}
		a.intervals = extend(prefixes, in.Domain, pieces)
		a.bound++
		if slices.ContainsFunc(in.Domain.Ranges, func(r filter.Range) bool { return !r.IsPoint() }) {
			break
		}
		a.equal++
		prefixes = make([][]types.Value, len(a.intervals))
		for i := range a.intervals {
			prefixes[i] = a.intervals[i].Lo
		}
	}
	return a
}

// extend returns the intervals of the keys that continue one of prefixes with a value of d.
func extend(prefixes [][]types.Value, d filter.Domain, pieces int) []keys.Interval {
	width := len(prefixes[0]) + 1
	intervals := make([]keys.Interval, 0, len(prefixes)*pieces)
	values := make([]types.Value, 0, cap(intervals)*width)
	with := func(prefix []types.Value, v types.Value) []types.Value {
		values = append(append(values, prefix...), v)
		return values[len(values)-width : len(values) : len(values)]
	}
	for _, prefix := range prefixes {
		if d.Null {
			key := with(prefix, types.Null)
			intervals = append(intervals, keys.Interval{Lo: key, Hi: key})
		}
		for _, r := range d.Ranges {
			// NULL sorts first, so a range without a lower bound starts just after it.
			iv := keys.Interval{Lo: with(prefix, r.Lo), LoOpen: r.LoOpen || r.Lo.Null}
			switch {
			case r.IsPoint():
				iv.Hi = iv.Lo
			case r.Hi.Null:
				iv.Hi = prefix
			default:
				iv.Hi, iv.HiOpen = with(prefix, r.Hi), r.HiOpen
			}
			intervals = append(intervals, iv)
		}
	}
	return intervals
}

func compareKeys(a, b []types.Value) int { return slices.CompareFunc(a, b, types.Value.Compare) }

func isPoint(iv keys.Interval) bool {
	return !iv.LoOpen && !iv.HiOpen && len(iv.Lo) > 0 && slices.Equal(iv.Lo, iv.Hi)
}

// sortIntervals orders closed intervals that are equal or disjoint, and drops the repeats.
func sortIntervals(intervals []keys.Interval) []keys.Interval {
	order := func(a, b keys.Interval) int { return compareKeys(a.Lo, b.Lo) }
	if !slices.IsSortedFunc(intervals, order) {
		slices.SortFunc(intervals, order)
	}
	return slices.CompactFunc(intervals, func(a, b keys.Interval) bool { return slices.Equal(a.Lo, b.Lo) })
}

// toMicroseconds widens scalar intervals of nanoseconds to whole microseconds.
func toMicroseconds(intervals []keys.Interval) []keys.Interval {
	var wide []keys.Interval
	for _, iv := range intervals {
		if len(iv.Lo) > 0 && !iv.Lo[0].Null {
			iv.Lo, iv.LoOpen = []types.Value{addTicks(iv.Lo[0], -999)}, false
		}
		if len(iv.Hi) > 0 && !iv.Hi[0].Null {
			iv.Hi, iv.HiOpen = []types.Value{addTicks(iv.Hi[0], 999)}, false
		}
		if n := len(wide); n > 0 && !iv.LoOpen && compareKeys(iv.Lo, wide[n-1].Hi) <= 0 {
			wide[n-1].Hi = iv.Hi
		} else {
			wide = append(wide, iv)
		}
	}
	return wide
}

func addTicks(v types.Value, ticks int64) types.Value {
	delta := types.IntValue(ticks)
	sum := types.Value{Hi: v.Hi + delta.Hi, Lo: v.Lo + delta.Lo}
	if sum.Lo < v.Lo {
		sum.Hi++
	}
	return sum
}

// needsBudget reports whether Paimon counts a scalar condition as a range scan.
// Points, text prefixes, and everything but some points do not.
func needsBudget(t *types.Type, d filter.Domain) bool {
	sameValue := func(a, b types.Value) bool {
		return !a.Null && !b.Null && (a == b || t.IsFloat() && a.Float() == b.Float())
	}
	narrow, gapless := true, len(d.Ranges) > 0 && d.Ranges[0].Lo.Null && d.Ranges[len(d.Ranges)-1].Hi.Null
	for i, r := range d.Ranges {
		n := len(r.Hi.Bytes)
		prefix := r.HiOpen && n > 0 && len(r.Lo.Bytes) >= n &&
			r.Lo.Bytes[:n-1] == r.Hi.Bytes[:n-1] && r.Lo.Bytes[n-1]+1 == r.Hi.Bytes[n-1]
		narrow = narrow && (prefix || sameValue(r.Lo, r.Hi))
		gapless = gapless && (i == 0 || sameValue(d.Ranges[i-1].Hi, r.Lo))
	}
	return !narrow && !gapless
}
