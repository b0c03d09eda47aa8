package filter

import (
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// The limits of a filter.
const (
	MaxLength = 64 << 20 // bytes of text
	MaxDepth  = 10_000   // parentheses, NOTs and casts inside each other
	MaxParams = 100_000  // named parameters; a list is one, of any length
)

// Params holds the values of $name parameters, each a vector of one row. That of a list is an Array.
type Params map[string]*vec.Vector

// Parse turns a SQL condition on fields into an Expr, which keeps no reference to params.
//
//	filter    = all {OR all}
//	all       = negation {AND negation}
//	negation  = NOT negation | predicate [IS ...]
//	predicate = operand [(comparison | "^@") operand | [NOT] (BETWEEN | IN | LIKE | ILIKE) ...]
//	operand   = signed {("||" | "+" | "-" | "*" | "/" | "//" | "%") (signed | INTERVAL ...)}
//	signed    = {"+" | "-"} primary {"::" type | "." member}
//	primary   = column | literal | $name | CASE ... END | CAST(...) | function(...) | "(" filter {"," filter} ")"
func Parse(text string, fields []types.Field, params Params) (Expr, error) {
	return Scope{Fields: fields, Params: params}.Condition("filter", text)
}

// SortKey is one column of an ORDER BY.
type SortKey struct {
	Field                  types.Field
	Descending, NullsFirst bool
}

// ParseOrder is Scope.Order on fields, with NULLs last unless the text says otherwise.
func ParseOrder(text string, fields []types.Field) ([]SortKey, error) {
	return Scope{Fields: fields}.Order(text, false)
}

type parser struct {
	lexer
	fields    []types.Field
	relations []Relation
	params    Params
	now       int64 // in microseconds; 0 until it is needed
	depth     int

	mentions     []mention
	computations []computation

	searches int
	byName   map[string]int // the positions of fields, after many searches
}

// term is a parsed operand or condition. If none of its pointers and slices is set, it is the literal.
type term struct {
	at        int // where it starts in the text
	end       int // and ends, if it is a condition in parentheses
	field     *types.Field
	condition condition
	row       []term
	rowType   *types.Type // of a row that comes from a parameter
	list      *vec.Vector // a list parameter
	literal   literal
	// literalType is set where a parameter, a cast or a computation gave the literal a type.
	literalType *types.Type
	folded      bool // the literal is the result of a computation
}

func (t *term) isLiteral() bool {
	return t.field == nil && t.condition == nil && t.row == nil && t.list == nil
}
func (t *term) isText() bool { return t.isLiteral() && t.literal.family == textFamily }
func (t *term) isNull() bool { return t.isLiteral() && t.literal.family == nullFamily }

func (p *parser) sortKey(nullsFirst bool) SortKey {
	name := p.token
	if name.kind != wordToken && name.kind != quotedNameToken {
		panic(p.unexpected("a column"))
	}
	p.advance()
	key := SortKey{Field: *p.column(name), NullsFirst: nullsFirst}
	if !key.Field.Type.IsScalar() {
		panic(p.refuse(name.start, "cannot order by column %q of type %s; choose a scalar column",
			key.Field.Name, key.Field.Type))
	}
	key.Descending = !p.accept("ASC") && p.accept("DESC")
	if p.accept("NULLS") {
		if key.NullsFirst = p.accept("FIRST"); !key.NullsFirst && !p.accept("LAST") {
			panic(p.unexpected("FIRST or LAST"))
		}
	}
	return key
}

func (p *parser) expectEnd(wanted string) {
	if p.kind != endToken {
		panic(p.unexpected(wanted))
	}
}

// descend counts a level of nesting; the caller decrements depth when it leaves.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		panic(p.refuse(p.start, "the filter nests more than %d levels deep; chain AND and OR without parentheses",
			MaxDepth))
	}
}

func (p *parser) filter() term { return p.chain(false) }

// chain parses operands joined by AND if all is set, and otherwise by OR.
func (p *parser) chain(all bool) term {
	keyword := "OR"
	if all {
		keyword = "AND"
	}
	first := p.chainOperand(all)
	if !p.is(keyword) {
		return first
	}
	c := &chain{all: all, parts: append(make([]condition, 0, 4), p.condition(&first))}
	for p.accept(keyword) {
		next := p.chainOperand(all)
		c.parts = append(c.parts, p.condition(&next))
	}
	return term{at: first.at, condition: c}
}

func (p *parser) chainOperand(all bool) term {
	if all {
		return p.negation()
	}
	return p.chain(true)
}

func (p *parser) negation() term {
	at := p.start
	if p.accept("NOT") {
		p.descend()
		inner := p.negation()
		p.depth--
		return term{at: at, condition: negation{p.condition(&inner)}}
	}
	t := p.operand()
	if c := p.predicate(&t); c != nil {
		t = term{at: at, condition: c}
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		t = term{at: at, condition: negatedIf(negated, p.isTest(&t))}
	}
	return t
}

var comparisons = map[string]Op{
	"=": Equal, "==": Equal, "!=": NotEqual, "<>": NotEqual,
	"<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
}

// predicate parses what follows an operand, and returns nil if that is no predicate.
func (p *parser) predicate(left *term) condition {
	if p.kind == symbolToken {
		if op, ok := comparisons[p.text]; ok {
			p.advance()
			right := p.operand()
			return p.compare(left, op, &right)
		}
		if p.accept("<=>") {
			right := p.operand()
			return p.same(left, &right)
		}
		if p.accept("^@") {
			prefix := p.operand()
			return p.startsWith(left, &prefix)
		}
		return nil
	}
	switch negated := p.accept("NOT"); {
	case p.accept("BETWEEN"):
		least := p.operand()
		p.expect("AND")
		greatest := p.operand()
		between := both(p.compare(left, GreaterOrEqual, &least), p.compare(left, LessOrEqual, &greatest))
		return negatedIf(negated, between)
	case p.accept("IN"):
		return negatedIf(negated, p.inList(left))
	case p.accept("LIKE"):
		return negatedIf(negated, p.like(left, false))
	case p.accept("ILIKE"):
		return negatedIf(negated, p.like(left, true))
	case negated:
		panic(p.unexpected("BETWEEN, IN or LIKE after NOT"))
	}
	return nil
}

// isTest parses what follows IS or IS NOT.
func (p *parser) isTest(left *term) condition {
	switch {
	case p.accept("NULL"):
		return p.isNull(left)
	case p.accept("TRUE"):
		return isTrue{p.condition(left)}
	case p.accept("FALSE"):
		return isTrue{negation{p.condition(left)}}
	case p.accept("DISTINCT"):
		p.expect("FROM")
		right := p.operand()
		return negation{p.same(left, &right)}
	}
	panic(p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM"))
}

func (p *parser) inList(left *term) condition {
	if left.condition != nil {
		p.requireValue(left)
	}
	list := candidates{left: left}
	if left.field != nil {
		list.points.t = left.field.Type
	}
	if p.kind == parameterToken {
		p.addCandidate(&list, p.operand())
		return list.condition()
	}
	if !p.accept("(") {
		panic(p.unexpected("a list in parentheses or a $parameter"))
	}
	for more := !p.is(")"); more; more = p.accept(",") {
		p.addCandidate(&list, p.operand())
	}
	if !p.accept(")") {
		panic(p.unexpected("a comma or )"))
	}
	return list.condition()
}

func (p *parser) like(left *term, ignoreCase bool) condition {
	pattern, escape := p.operand(), term{literal: literal{family: textFamily}}
	if p.accept("ESCAPE") {
		escape = p.operand()
	}
	return p.match(left, &pattern, &escape, ignoreCase)
}
