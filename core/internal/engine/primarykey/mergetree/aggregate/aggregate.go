// Package aggregate holds the functions by which the aggregation and partial-update
// engines fold a column. Each must agree with Java's FieldAggregator of the same name.
package aggregate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/value/types"
)

// The functions that the engines choose themselves.
const (
	LastValue        = "last_value"
	LastNonNullValue = "last_non_null_value"
	PassThrough      = "primary-key"
)

// fold combines the value so far with the next one. It may reuse the memory of the first.
type fold func(acc, next Value) (Value, error)

// Function folds one column. Copy it for each goroutine, and Reset it for each key.
type Function struct {
	// Fallible means that some sequences of values have no result, such as a sum that overflows.
	Fallible bool
	// Associative means that values which follow each other may be added up first, and that one value
	// is its own result. It says nothing of retracts.
	Associative bool
	// Rounding is set for arithmetic on floats. It bounds how far another grouping of the operands can move a result.
	Rounding func(result float64, operands []float64) float64

	name, column string
	add, retract fold // retract is nil if the function has none
	appendsOlder bool
	// The first_value functions have no add: they keep the first value for which takes holds.
	takes   func(Value) bool
	started bool
}

// New returns the function of the given name for a column.
func New(name string, field types.Field, m options.Map) (Function, error) {
	f := Function{name: name, column: field.Name}
	o := fieldOptions{m, field.Name}
	if err := f.define(field.Type, o); err != nil {
		return f, fmt.Errorf("aggregate function %s of column %q: %w", name, field.Name, err)
	}
	if o.flag(options.IgnoreRetract) {
		f.retract, f.appendsOlder = func(acc, _ Value) (Value, error) { return acc, nil }, false
	}
	return f, nil
}

// Retracts reports whether the function takes a -U or -D.
func (f Function) Retracts() bool { return f.retract != nil }

func (f *Function) define(t *types.Type, o fieldOptions) (err error) {
	rows := t.Kind == types.Array && t.Children[0].Type.Kind == types.Row
	f.Associative = slices.Contains([]string{
		PassThrough, LastValue, LastNonNullValue, "first_value", "first_non_null_value", "first_not_null_value",
		"min", "max", "bool_and", "bool_or", "rbm32", "merge_map",
	}, f.name)
	switch name := f.name; {
	case name == PassThrough:
		f.add, f.retract = newer, newer
	case name == LastValue:
		f.add, f.retract = newer, func(_, _ Value) (Value, error) { return Value{}, nil }
	case name == LastNonNullValue:
		f.add, f.retract = skippingNulls(newer), forget
	case name == "first_value":
		f.takes = func(Value) bool { return true }
	case name == "first_non_null_value" || name == "first_not_null_value":
		f.takes = func(v Value) bool { return !v.IsNull() }
	case (name == "sum" || name == "product") && (t.IsInteger() || t.IsFloat() || t.Kind == types.Decimal):
		f.defineArithmetic(t, o)
	case name == "min" && t.IsScalar(), name == "bool_and" && t.Kind == types.Boolean:
		f.add = extreme(-1)
	case name == "max" && t.IsScalar(), name == "bool_or" && t.Kind == types.Boolean:
		f.add = extreme(1)
	case name == "listagg" && t.IsText():
		f.add = listAgg(o)
	case name == "rbm32" && t.Kind == types.VarBinary:
		f.add, f.Fallible = skippingNulls(uniteBitmaps), true
	case name == "collect" && t.Kind == types.Array:
		f.defineCollect(t.Children[0].Type, o)
	case name == "merge_map" && t.Kind == types.Map:
		f.defineMergeMap(t.Children[0].Type)
	case name == "merge_map_with_keytime" && t.Kind == types.Map:
		f.add, err = mergeMapByTime(t, o)
	case (name == "nested_update" || name == "nested_partial_update") && rows:
		err = f.defineNested(t.Children[0].Type, o)
	case name == "rbm64" || name == "hll_sketch" || name == "theta_sketch":
		return errs.Unsupported("this function is not supported; use Paimon Java for this table")
	default:
		return errs.Unsupported("there is no such function for the type %s", t.Nullable())
	}
	return err
}

// Reset starts another key.
func (f *Function) Reset() { f.started = false }

// Add folds in a newer value.
func (f *Function) Add(acc, next Value) (Value, error) {
	if f.takes == nil {
		return f.blame(f.add(acc, next))
	}
	if !f.started && f.takes(next) {
		f.started = true
		return next, nil
	}
	return acc, nil
}

// AddOlder folds in a value that belongs before those so far.
func (f *Function) AddOlder(acc, older Value) (Value, error) {
	if f.appendsOlder {
		return f.Add(acc, older)
	}
	return f.Add(older, acc)
}

// Retract takes a value out again.
func (f *Function) Retract(acc, gone Value) (Value, error) {
	if f.retract == nil {
		return f.blame(acc, fmt.Errorf("it cannot retract a value; set fields.%s.ignore-retract=true", f.column))
	}
	return f.blame(f.retract(acc, gone))
}

func (f *Function) blame(v Value, err error) (Value, error) {
	if err != nil {
		err = errs.Invalid("aggregate function %s of column %q: %w", f.name, f.column, err)
	}
	return v, err
}

// fieldOptions is the options of one column.
type fieldOptions struct {
	table  options.Map
	column string
}

func (o fieldOptions) flag(option options.PerColumn[bool]) bool {
	return option.Of(o.column).Get(o.table)
}

// members returns the positions of the scalar members of a ROW that an option lists.
func (o fieldOptions) members(option options.PerColumn[[]string], row *types.Type) ([]int, error) {
	var positions []int
	for _, name := range option.Of(o.column).Get(o.table) {
		member, err := types.Find(row.Children, name)
		if err != nil || !member.Type.IsScalar() {
			return nil, errs.Invalid("option %s names %q, which is no scalar member of %s", option.Of(o.column), name, row)
		}
		positions = append(positions, types.IndexOf(row.Children, member.ID))
	}
	return positions, nil
}

func newer(_, next Value) (Value, error) { return next, nil }

func forget(acc, gone Value) (Value, error) {
	if gone.IsNull() {
		return acc, nil
	}
	return Value{}, nil
}

// skippingNulls calls both only for two values.
func skippingNulls(both fold) fold {
	return func(acc, next Value) (Value, error) {
		switch {
		case next.IsNull():
			return acc, nil
		case acc.IsNull():
			return next, nil
		}
		return both(acc, next)
	}
}

// unlessNull leaves the value so far as it is if either is NULL.
func unlessNull(both fold) fold {
	return func(acc, gone Value) (Value, error) {
		if acc.IsNull() || gone.IsNull() {
			return acc, nil
		}
		return both(acc, gone)
	}
}

func extreme(sign int) fold {
	return skippingNulls(func(acc, next Value) (Value, error) {
		if next.Scalar().Compare(acc.Scalar())*sign > 0 {
			return next, nil
		}
		return acc, nil
	})
}

func listAgg(o fieldOptions) fold {
	delimiter, distinct := []byte(options.ListAggDelimiter.Of(o.column).Get(o.table)), o.flag(options.Distinct)
	separator := delimiter
	if len(delimiter) == 0 {
		separator = []byte(" ") // as Java splits
	}
	return func(acc, next Value) (Value, error) {
		if next.IsNull() || isBlank(next.bytes()) {
			return acc, nil
		}
		if acc.IsNull() || isBlank(acc.bytes()) {
			return next, nil
		}
		text, tokens := acc.bytes(), [][]byte{next.bytes()}
		if acc.made == nil {
			text = bytes.Clone(text)
		}
		var seen map[string]bool
		if distinct {
			seen = tokensOf(acc, separator)
			tokens = newTokens(seen, next.bytes(), separator)
		}
		for _, token := range tokens {
			text = append(append(text, delimiter...), token...)
		}
		if len(delimiter) == 0 && tokens != nil {
			seen = nil // the new tokens have run into the last one
		}
		return acc.become(made{bytes: text, tokens: seen}), nil
	}
}

func tokensOf(text Value, separator []byte) map[string]bool {
	if text.made != nil && text.made.tokens != nil {
		return text.made.tokens
	}
	tokens := map[string]bool{}
	for token := range bytes.SplitSeq(text.bytes(), separator) {
		tokens[string(token)] = true
	}
	return tokens
}

// newTokens returns the tokens of more that seen lacks, each once, and adds them to it.
func newTokens(seen map[string]bool, more, separator []byte) (tokens [][]byte) {
	for token := range bytes.SplitSeq(more, separator) {
		if !isBlank(token) && !seen[string(token)] {
			seen[string(token)], tokens = true, append(tokens, token)
		}
	}
	return tokens
}

// isBlank follows Java's Character.isWhitespace, which leaves out the no-break spaces.
func isBlank(text []byte) bool {
	const spaces = " \t\n\v\f\r\x1c\x1d\x1e\x1f\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a" +
		"\u2028\u2029\u205f\u3000"
	return !bytes.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(spaces, r) })
}

func uniteBitmaps(acc, next Value) (Value, error) {
	if acc.made == nil || acc.made.bitmap == nil {
		first, _, err := roaringbytes.Cut(acc.bytes())
		if err != nil {
			return acc, err
		}
		acc = acc.become(made{bitmap: first.Clone()})
	}
	more, _, err := roaringbytes.Cut(next.bytes())
	if err == nil {
		acc.made.bitmap.Or(more.Clone()) // the union outlives the bytes that more refers to
	}
	return acc, err
}
