package expr

import (
	"slices"

	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Condition returns the ascending rows for which it is TRUE.
type Condition func(Rows) ([]int32, error)

// Case returns the result of the first condition that holds, and else the last result, which has none.
// A condition or result is computed only for the rows that reach it.
func Case(conditions []Condition, results []*Value) (*Value, error) {
	t, results, err := unify(results...)
	if err != nil || !slices.ContainsFunc(results, func(x *Value) bool { return x != Null }) {
		return Null, err
	}
	return choose(t, len(results), func(i int, r Rows) (*vec.Vector, []int32, error) {
		held := AllRows(r.Len)
		if i < len(conditions) {
			var err error
			if held, err = conditions[i](r); err != nil {
				return nil, nil, err
			}
		}
		v, err := On(r, held, results[i].Eval)
		return v, held, err
	}), nil
}

func coalesce(args []*Value) (*Value, error) {
	t, args, err := unify(args...)
	if err != nil || args[0] == Null {
		return Null, err
	}
	return choose(t, len(args), func(i int, r Rows) (*vec.Vector, []int32, error) {
		v, err := args[i].Eval(r)
		if err != nil || v.Nulls == nil {
			return v, AllRows(r.Len), err
		}
		held := slices.DeleteFunc(AllRows(r.Len), func(row int32) bool { return v.Nulls[row] })
		v, err = vec.Take(nil, v, held)
		return v, held, err
	}), nil
}

// choose offers the rows to each of n branches in turn. A branch takes some, and gives their values.
func choose(t *types.Type, n int, branch func(i int, r Rows) (*vec.Vector, []int32, error)) *Value {
	return &Value{Type: t, Eval: func(r Rows) (*vec.Vector, error) {
		parts, refs, rest := []*vec.Vector{vec.AllNull(nil, t, 0)}, slices.Repeat([]vec.Ref{{Part: -1}}, r.Len), AllRows(r.Len)
		for i := 0; i < n && len(rest) > 0; i++ {
			var taken []int32
			v, err := On(r, rest, func(r Rows) (v *vec.Vector, err error) {
				v, taken, err = branch(i, r)
				return v, err
			})
			if err != nil {
				return nil, err
			}
			for at, row := range taken {
				refs[rest[row]] = vec.Ref{Part: int32(len(parts)), Row: int32(at)}
			}
			parts, rest = append(parts, v), slices.DeleteFunc(rest, func(row int32) bool { return refs[row].Part >= 0 })
		}
		return vec.Gather(nil, parts, refs)
	}}
}

// AllRows lists the rows of a batch.
func AllRows(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// picking returns the function that takes each row's value from the argument that pick names, or NULL for -1.
func picking(pick func(in []*vec.Vector, row int) int) builder {
	return func(args []*Value) (*Value, error) {
		t, args, err := unify(args...)
		if err != nil {
			return nil, err
		}
		if _, err := want(args[0], t, (*types.Type).IsScalar, "scalars"); err != nil {
			return nil, err
		}
		return apply(t, args, func(in []*vec.Vector) (*vec.Vector, error) {
			refs := make([]vec.Ref, in[0].Len)
			for row := range refs {
				refs[row] = vec.Ref{Part: int32(pick(in, row)), Row: int32(row)}
			}
			return vec.Gather(nil, in, refs)
		}), nil
	}
}

func unlessEqual(in []*vec.Vector, row int) int {
	if keys.Match(in[:1], row, in[1:], row) {
		return -1
	}
	return 0
}

// extreme picks the least (sign -1) or greatest (1) argument that is not NULL.
func extreme(sign int) func(in []*vec.Vector, row int) int {
	return func(in []*vec.Vector, row int) int {
		best := -1
		for i, v := range in {
			if !v.IsNull(row) && (best < 0 || sign*keys.CompareRows(in[i:i+1], row, in[best:best+1], row) > 0) {
				best = i
			}
		}
		return best
	}
}
