package filter

import "paimonidx/core/internal/value/types"

func comparableTypes(t, u *types.Type) bool { return t.IsScalar() && familyOf(t) == familyOf(u) }

// sameUnit reports whether values of two comparable types can be ordered without conversion.
func sameUnit(t, u *types.Type) bool {
	return t.IsFloat() == u.IsFloat() && (t.Kind == types.Date) == (u.Kind == types.Date) && scaleOf(t) == scaleOf(u)
}

// compareValues orders non-NULL values of comparable types. Beside a float, an
// exact number stands for the nearest float, as a literal does.
func compareValues(t *types.Type, v types.Value, u *types.Type, w types.Value) int {
	switch {
	case sameUnit(t, u):
		return location{value: w}.order(t, v)
	case u.IsFloat():
		return -compareValues(u, w, t, v)
	}
	return literalOf(u, w).locate(t).order(t, v)
}

// compareWithValue returns the test "f op w" for a value w of type u, with the meaning that Compare gives it.
func compareWithValue(f types.Field, op Op, u *types.Type, w types.Value) Expr {
	if !u.IsFloat() || f.Type.IsFloat() {
		return newInOwning(f, Domain{Ranges: literalOf(u, w).locate(f.Type).satisfying(f.Type, op)})
	}
	// Many exact numbers can round to the float w.
	firstEqual := firstValue(f.Type, func(v types.Value) bool { return compareValues(f.Type, v, u, w) >= 0 })
	firstGreater := firstValue(f.Type, func(v types.Value) bool { return compareValues(f.Type, v, u, w) > 0 })
	var d Domain
	for i, r := range []Range{
		{Lo: types.Null, Hi: firstEqual, HiOpen: true},
		{Lo: firstEqual, Hi: firstGreater, HiOpen: true},
		{Lo: firstGreater, Hi: types.Null},
	} {
		if op.holds(i - 1) {
			d.Ranges = append(d.Ranges, r)
		}
	}
	return newInOwning(f, d)
}

// firstValue returns the least value of t from which on reached holds, or the one past its greatest.
func firstValue(t *types.Type, reached func(types.Value) bool) types.Value {
	one := types.IntValue(1)
	first, greatest := limits(t)
	for end := plus(greatest, one); first != end; {
		middle := plus(plus(half(first), half(end)), types.Value{Lo: first.Lo & end.Lo & 1})
		if reached(middle) {
			end = middle
		} else {
			first = plus(middle, one)
		}
	}
	return first
}
