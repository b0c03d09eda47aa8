package filter

import (
	"slices"

	"paimonidx/core/internal/value/types"
)

// condition is a parsed SQL condition, which is TRUE, FALSE or NULL in each row.
type condition interface {
	// when selects the rows in which the condition has that value. It may be called only once.
	when(value bool) Expr
}

type (
	// unknown is NULL in every row.
	unknown struct{}
	// negation is NOT.
	negation struct{ of condition }
	// isTrue is IS TRUE, which is never NULL.
	isTrue struct{ of condition }
	isNull struct{ field *types.Field }
	// membership is TRUE within ranges, NULL for a NULL, and otherwise FALSE.
	membership struct {
		field  *types.Field
		ranges []Range
	}
	// chain is AND if all is set, and otherwise OR.
	chain struct {
		all   bool
		parts []condition
	}
)

func negatedIf(negated bool, c condition) condition {
	if negated {
		return negation{c}
	}
	return c
}

func both(a, b condition) condition   { return &chain{all: true, parts: []condition{a, b}} }
func either(a, b condition) condition { return &chain{parts: []condition{a, b}} }

func (c Const) when(value bool) Expr    { return Const(bool(c) == value) }
func (unknown) when(bool) Expr          { return Const(false) }
func (n negation) when(value bool) Expr { return n.of.when(!value) }

func (t isTrue) when(value bool) Expr {
	if value {
		return t.of.when(true)
	}
	return complement(t.of.when(true))
}

func (n isNull) when(value bool) Expr {
	if value {
		return nullsOf(*n.field)
	}
	return newInOwning(*n.field, Domain{Ranges: []Range{everything}})
}

func nullsOf(f types.Field) Expr { return &In{Field: f, Domain: Domain{Null: true}} }

func (m *membership) when(value bool) Expr {
	if value {
		return newInOwning(*m.field, Domain{Ranges: m.ranges})
	}
	return newInOwning(*m.field, Domain{Ranges: gaps(m.ranges)})
}

func (l *Like) when(value bool) Expr {
	if !value {
		return l.opposite()
	}
	if r, _ := l.prefixRange(); r != everything {
		return And{newInOwning(l.Field, Domain{Ranges: []Range{r}}), l}
	}
	return l
}

func (l *Like) opposite() *Like {
	opposite := *l
	opposite.Negated = !l.Negated
	return &opposite
}

func (c *Compare) when(value bool) Expr {
	if value {
		return c
	}
	return &Compare{Left: c.Left, Right: c.Right, Op: c.Op.negated()}
}

func (c *chain) when(value bool) Expr {
	all := c.all == value
	parts := appendParts(make([]Expr, 0, len(c.parts)), c, value, all)
	if all {
		return AllOf(parts...)
	}
	return AnyOf(parts...)
}

// appendParts sees through parentheses and NOTs, so that a nested chain is normalised once and not at each level.
func appendParts(parts []Expr, c condition, value, all bool) []Expr {
	switch c := c.(type) {
	case negation:
		return appendParts(parts, c.of, !value, all)
	case *chain:
		if (c.all == value) == all {
			for _, part := range c.parts {
				parts = appendParts(parts, part, value, all)
			}
			return parts
		}
	}
	return append(parts, c.when(value))
}

// complement selects exactly the rows that e does not.
func complement(e Expr) Expr {
	switch e := e.(type) {
	case Const:
		return !e
	case *In:
		return newInOwning(e.Field, Domain{Null: !e.Domain.Null, Ranges: gaps(e.Domain.Ranges)})
	case *Like:
		return AnyOf(e.opposite(), nullsOf(e.Field))
	case *Compare:
		return AnyOf(e.when(false), nullsOf(e.Left), nullsOf(e.Right))
	}
	var parts []Expr
	for _, child := range children(e) {
		parts = append(parts, complement(child))
	}
	if _, ok := e.(And); ok {
		return AnyOf(parts...)
	}
	return AllOf(parts...)
}

// copyOf returns a condition that can be asked apart from c.
func copyOf(c condition) condition {
	switch c := c.(type) {
	case negation:
		return negation{copyOf(c.of)}
	case isTrue:
		return isTrue{copyOf(c.of)}
	case *membership:
		return &membership{c.field, slices.Clone(c.ranges)}
	case *chain:
		parts := make([]condition, len(c.parts))
		for i, part := range c.parts {
			parts[i] = copyOf(part)
		}
		return &chain{c.all, parts}
	}
	return c
}
