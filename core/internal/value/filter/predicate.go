package filter

import (
	"slices"
	"strings"

	"paimonidx/core/internal/value/types"
)

// condition returns t where the grammar needs a truth value.
func (p *parser) condition(t *term) condition {
	switch {
	case t.condition != nil:
		return t.condition
	case t.isNull():
		return unknown{}
	case t.isLiteral() && t.literal.family == booleanFamily:
		return Const(t.literal.number.lo != 0)
	case t.field == nil:
		panic(p.refuse(t.at, "this is a value, not a condition; compare a column with it"))
	case t.field.Type.Kind != types.Boolean:
		panic(p.refuse(t.at, "column %q is %s, not a condition; compare it with a value", t.field.Name, t.field.Type))
	}
	return &membership{t.field, []Range{equalTo(t.field.Type, types.IntValue(1))}}
}

// requireValue makes a column or a literal of a condition, and refuses anything else that is neither.
func (p *parser) requireValue(t *term) {
	switch {
	case t.condition != nil:
		*t = p.truthValue(t)
	case t.list != nil:
		panic(p.refuse(t.at, "this parameter is a list; test it with IN"))
	case t.row != nil:
		panic(p.refuse(t.at, "a row compares only with a row of the same length, by =, <>, <=> or IN"))
	}
}

// pairwise returns the conjunction of test over the members of two rows, or nil if they are not rows of one length.
func (p *parser) pairwise(left, right *term, test func(left, right *term) condition) condition {
	lefts, rights := p.membersFor(right, left), p.membersFor(left, right)
	if lefts == nil || len(lefts) != len(rights) {
		return nil
	}
	all := &chain{all: true, parts: make([]condition, len(lefts))}
	for i := range lefts {
		all.parts[i] = test(&lefts[i], &rights[i])
	}
	return all
}

// membersFor returns the members of a row in the order in which they meet a tuple. That is by name
// if the row comes from a parameter and has a member for each of the tuple's columns, else by position.
func (p *parser) membersFor(tuple, row *term) []term {
	if row.rowType == nil || tuple.row == nil {
		return row.row
	}
	positions := make([]int, 0, 8)
	for i := range tuple.row {
		at := -1
		if f := tuple.row[i].field; f != nil {
			at = memberNamed(row.rowType.Children, f.Name)
		}
		if at < 0 {
			p.refuseMisplaced(tuple, row)
		}
		if at < 0 || slices.Contains(positions, at) {
			return row.row
		}
		positions = append(positions, at)
	}
	if len(positions) == len(row.row) && slices.IsSorted(positions) {
		return row.row
	}
	members := make([]term, len(positions))
	for i, at := range positions {
		members[i] = row.row[at]
	}
	return members
}

// refuseMisplaced refuses to match by position where a name shows that the order is another.
func (p *parser) refuseMisplaced(tuple, row *term) {
	members := row.rowType.Children
	for i, t := range tuple.row {
		if t.field == nil || i < len(members) && strings.EqualFold(members[i].Name, t.field.Name) {
			continue
		}
		if memberNamed(members, t.field.Name) >= 0 {
			panic(p.refuse(t.at, "the parameter has this column in another place, and lacks others of the tuple; "+
				"give its columns the tuple's names, or the tuple's order"))
		}
	}
}

// memberNamed finds a name exactly, or else in any letter case. It returns -1 if there is none.
func memberNamed(members []types.Field, name string) int {
	if at := slices.IndexFunc(members, func(f types.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(members, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (p *parser) compare(left *term, op Op, right *term) condition {
	if op == Equal || op == NotEqual {
		if c := p.pairwise(left, right, func(a, b *term) condition { return p.compare(a, Equal, b) }); c != nil {
			return negatedIf(op == NotEqual, c)
		}
	}
	if left.row != nil && right.isNull() {
		return unknown{}
	}
	p.requireValue(right)
	p.requireValue(left)
	switch {
	case left.isNull() || right.isNull():
		return unknown{}
	case left.field != nil && right.field != nil:
		if !comparableTypes(left.field.Type, right.field.Type) {
			panic(p.refuse(left.at, "cannot compare column %q of type %s with column %q of type %s; "+
				"CAST one of them", left.field.Name, left.field.Type, right.field.Name, right.field.Type))
		}
		return &Compare{Left: *left.field, Right: *right.field, Op: op}
	case left.field != nil:
		return &membership{left.field, p.locate(left.field, right).satisfying(left.field.Type, op)}
	case right.field != nil:
		return p.compare(right, op.mirrored(), left)
	}
	order, err := compareLiterals(left.literal, right.literal)
	if err != nil {
		panic(p.refuse(right.at, "cannot compare these two values: %w", err))
	}
	return Const(op.holds(order))
}

// locate finds a literal that is not NULL among the values of f.
func (p *parser) locate(f *types.Field, value *term) location {
	l, err := value.literal.coerced(f.Type)
	if err != nil {
		panic(p.refuse(value.at, "cannot compare column %q of type %s with this value: %w", f.Name, f.Type, err))
	}
	return l.locate(f.Type)
}

func (p *parser) isNull(t *term) condition {
	if t.list != nil {
		return Const(false)
	}
	p.requireValue(t)
	if t.field != nil {
		return isNull{t.field}
	}
	return Const(t.isNull())
}

// same is IS NOT DISTINCT FROM.
func (p *parser) same(left, right *term) condition {
	if c := p.pairwise(left, right, p.same); c != nil {
		return c
	}
	return either(isTrue{p.compare(left, Equal, right)}, both(p.isNull(left), p.isNull(right)))
}

// candidates gathers the right side of an IN.
type candidates struct {
	left   *term
	points pointSet    // the literals, if left is a column
	others []condition // an equality for each other candidate
	listed bool        // there was a literal, if perhaps none that the column can hold
}

func (p *parser) addCandidate(c *candidates, t term) {
	switch {
	case t.list != nil:
		p.addList(c, &t)
	case c.left.field == nil || !t.isLiteral():
		c.others = append(c.others, p.compare(c.left, Equal, &t))
	case t.isNull():
		c.points.add(types.Null)
	default:
		c.listed = true
		if s := p.locate(c.left.field, &t); s.side == 0 {
			c.points.add(s.value)
		}
	}
}

func (p *parser) addList(c *candidates, t *term) {
	elements, from, to := t.list.Children[0], int(t.list.Offsets[0]), int(t.list.Offsets[1])
	sameType := false
	if f := c.left.field; f != nil {
		c.points.reserve(to - from)
		sameType = elements.Type.IsScalar() && elements.Type.SameValues(f.Type)
	}
	for i := from; i < to; i++ {
		if sameType {
			c.listed = true
			c.points.add(elements.Value(i))
		} else {
			p.addCandidate(c, p.element(t.at, elements, i))
		}
	}
}

// condition is FALSE for an empty list, even where the column is NULL.
func (c *candidates) condition() condition {
	parts := c.others
	if c.listed {
		parts = append(parts, &membership{c.left.field, c.points.domain().Ranges})
	}
	if c.points.null {
		parts = append(parts, unknown{})
	}
	return &chain{parts: parts}
}

// startsWith is ^@, a LIKE whose prefix holds no wildcards.
func (p *parser) startsWith(text, prefix *term) condition {
	pattern := *prefix
	pattern.literal.text = escapeWildcards.Replace(prefix.literal.text) + "%"
	return p.match(text, &pattern, &term{literal: literal{family: textFamily, text: "!"}}, false)
}

// match is LIKE or ILIKE.
func (p *parser) match(text, pattern, escape *term, ignoreCase bool) condition {
	for _, t := range []*term{pattern, escape} {
		if !t.isNull() && !t.isText() {
			panic(p.refuse(t.at, "LIKE takes its pattern and escape as text in single quotes or as a parameter"))
		}
	}
	p.requireValue(text)
	if f := text.field; f != nil && !f.Type.IsText() {
		panic(p.refuse(text.at, "LIKE needs text, but column %q is %s; use = or BETWEEN", f.Name, f.Type))
	} else if f == nil && !text.isNull() && text.literal.family != textFamily {
		panic(p.refuse(text.at, "LIKE needs text, but this is %s", families[text.literal.family].noun))
	}
	if text.isNull() || pattern.isNull() || escape.isNull() {
		return unknown{}
	}
	like := &Like{Pattern: pattern.literal.text, Escape: escape.literal.text, IgnoreCase: ignoreCase}
	if err := like.compile(); err != nil {
		panic(p.refuse(pattern.at, "%w", err))
	}
	if text.field == nil {
		return Const(like.selects(text.literal.text, new([]byte)))
	}
	if r, exact := like.prefixRange(); exact {
		return &membership{text.field, []Range{r}}
	}
	like.Field = *text.field
	return like
}
