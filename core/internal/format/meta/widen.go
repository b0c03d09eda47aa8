package meta

import (
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// integerDigits is the decimal digits that each integer type needs.
var integerDigits = map[types.Kind]int{types.TinyInt: 3, types.SmallInt: 5, types.Int: 10, types.BigInt: 19}

// widens reports whether the type to holds every value of from exactly, and Paimon Java allows the change.
func widens(from, to *types.Type) bool {
	switch {
	case from.IsInteger() && to.IsInteger(), from.IsFloat() && to.IsFloat():
		return from.Width() <= to.Width()
	case from.IsInteger() && to.IsFloat():
		return from.Width() < to.Width()
	case from.IsInteger() && to.Kind == types.Decimal:
		return integerDigits[from.Kind] <= to.Precision-to.Scale
	case from.Kind == types.Decimal && to.Kind == types.Decimal:
		return from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale
	case from.IsBytes():
		return from.SameValues(to)
	case from.IsTimestamp() && from.Kind == to.Kind:
		return from.Precision <= to.Precision
	default:
		return from.Kind == types.Date && to.Kind == types.Timestamp
	}
}

// widenedFor returns the type that a column needs for data of another type, which is its own if there is none.
// It stays in its family: pandas gives floats for integers with NULLs, and they must not make the column a DOUBLE.
func widenedFor(column, data *types.Type) *types.Type {
	if column.Kind == types.Decimal && data.Kind == types.Decimal {
		scale := max(column.Scale, data.Scale)
		digits := max(column.Precision-column.Scale, data.Precision-data.Scale) + scale
		data = &types.Type{Kind: types.Decimal, Precision: min(digits, types.MaxPrecision), Scale: scale}
	}
	sameFamily := column.Kind == data.Kind || column.IsInteger() && data.IsInteger() || column.IsFloat() || column.IsBytes()
	if sameFamily && widens(column, data) {
		return data
	}
	return column
}

// checkRetypable refuses to give a column another type where stored files depend on the one it has.
func (s *Schema) checkRetypable(f types.Field) error {
	if _, err := s.alterable(f.Name, "given another type"); err != nil {
		return err
	}
	if !f.Type.IsBytes() && slices.Contains(options.BucketKey.Get(s.Options), f.Name) {
		return errs.Invalid("column %q is part of the option %s and cannot be given another type, which would hash "+
			"to other buckets; copy the rows to a new table", f.Name, options.BucketKey)
	}
	return nil
}

// Retyped returns the columns of s that had another type in an earlier schema.
func (s *Schema) Retyped(earlier *Schema) (retyped []types.Field) {
	for i, at := range types.Places(earlier.Fields, s.Fields) {
		if at >= 0 && !earlier.Fields[at].Type.Equal(s.Fields[i].Type) {
			retyped = append(retyped, s.Fields[i])
		}
	}
	return retyped
}

// roundingChanges returns the columns whose stored records would fold into other values, as their new type rounds less.
func (s *Schema) roundingChanges(next *Schema) (changes []MergeChange) {
	for _, f := range next.Retyped(s) {
		old, function := s.Fields[types.IndexOf(s.Fields, f.ID)].Type, options.AggregateFunction.Of(f.Name).Get(next.Options)
		if s.folds() && (function == "sum" && old.IsFloat() || function == "product" && (old.IsFloat() || old.Scale != f.Type.Scale)) {
			changes = append(changes, MergeChange{Option: options.AggregateFunction.Of(f.Name).Key(), Columns: []types.Field{f}})
		}
	}
	return changes
}
