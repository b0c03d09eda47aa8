package filter

import (
	"slices"

	"paimonidx/core/internal/value/types"
)

// MayMatch reports false only if e selects no row of a page or file with these statistics.
func MayMatch(e Expr, stats func(f types.Field) types.Stats) bool {
	switch e := e.(type) {
	case And:
		return !slices.ContainsFunc(e, func(child Expr) bool { return !MayMatch(child, stats) })
	case Or:
		return slices.ContainsFunc(e, func(child Expr) bool { return MayMatch(child, stats) })
	case *In:
		return e.MayMatch(stats(e.Field))
	case *Like:
		return !allNull(stats(e.Field))
	case *Compare:
		return e.mayMatch(stats(e.Left), stats(e.Right))
	case *Computed:
		return true
	}
	return e == Const(true)
}

func allNull(s types.Stats) bool { return s.Rows > 0 && s.Nulls == s.Rows }

// MayMatch reports false only if no value with these statistics lies in the domain.
func (in *In) MayMatch(s types.Stats) bool {
	switch nan := types.IntValue(types.NaNRank); {
	case in.Domain.Null && s.Nulls != 0:
		return true
	case allNull(s):
		return false
	case !in.Field.Type.IsScalar():
		return len(in.Domain.Ranges) > 0
	case in.Field.Type.IsFloat():
		if in.Domain.Contains(nan) {
			return true
		}
		if s.Min == nan { // some writers let a NaN spoil their running minimum
			s.Min = types.Null
		}
	}
	return in.Domain.overlaps(s.Min, s.Max)
}

func (c *Compare) mayMatch(left, right types.Stats) bool {
	t, u := c.Left.Type, c.Right.Type
	if allNull(left) || allNull(right) {
		return false
	}
	if t.IsFloat() || u.IsFloat() || !sameUnit(t, u) {
		return true
	}
	// The orderings that can occur run from lowest to highest.
	lowest, highest := -1, 1
	if !left.Min.Null && !right.Max.Null {
		lowest = left.Min.Compare(right.Max)
	}
	if !left.Max.Null && !right.Min.Null {
		highest = left.Max.Compare(right.Min)
	}
	return c.Op.holds(lowest) || c.Op.holds(highest) || lowest < 0 && highest > 0 && c.Op.holds(0)
}

// Bind simplifies e for rows in which some columns have known values. It returns e itself if it reads none of them.
func Bind(e Expr, value func(f types.Field) (types.Value, bool)) Expr {
	if bound := bind(e, value); bound != nil {
		return bound
	}
	return e
}

// bind returns nil if nothing changes.
func bind(e Expr, value func(f types.Field) (types.Value, bool)) Expr {
	switch e := e.(type) {
	case And:
		return bindChildren(e, value, AllOf)
	case Or:
		return bindChildren(e, value, AnyOf)
	case *In:
		if v, known := value(e.Field); known {
			return Const(e.Domain.Contains(v))
		}
	case *Like:
		if v, known := value(e.Field); known {
			return Const(!v.Null && e.selects(v.Bytes, new([]byte)))
		}
	case *Compare:
		return e.bind(value)
	case *Computed:
		return e.bind(value)
	}
	return nil
}

func bindChildren(children []Expr, value func(f types.Field) (types.Value, bool), combine func(...Expr) Expr) Expr {
	var changed []Expr
	for i, child := range children {
		if bound := bind(child, value); bound != nil {
			if changed == nil {
				changed = slices.Clone(children)
			}
			changed[i] = bound
		}
	}
	if changed == nil {
		return nil
	}
	return combine(changed...)
}

func (c *Compare) bind(value func(f types.Field) (types.Value, bool)) Expr {
	left, leftKnown := value(c.Left)
	right, rightKnown := value(c.Right)
	switch {
	case leftKnown && left.Null || rightKnown && right.Null:
		return Const(false)
	case leftKnown && rightKnown:
		return Const(c.Op.holds(compareValues(c.Left.Type, left, c.Right.Type, right)))
	case leftKnown:
		return compareWithValue(c.Right, c.Op.mirrored(), c.Left.Type, left)
	case rightKnown:
		return compareWithValue(c.Left, c.Op, c.Right.Type, right)
	}
	return nil
}
