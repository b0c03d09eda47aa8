package filter

import (
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/expr"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

func (p *parser) primary() term {
	first := p.token
	switch {
	case first.kind == numberToken || p.is("-") || p.is("+"):
		return term{at: first.start, literal: p.number()}
	case first.kind == stringToken:
		p.advance()
		return term{at: first.start, literal: literal{family: textFamily, text: first.text}}
	case first.kind == parameterToken:
		p.advance()
		return p.parameter(first)
	case first.kind == quotedNameToken:
		p.advance()
		return p.columnTerm(first.start, first)
	case p.accept("("):
		return p.group(first.start)
	case first.kind != wordToken:
	case !isReserved(first.text):
		p.advance()
		return p.afterWord(first)
	case p.accept("NULL"):
		return term{at: first.start}
	case p.accept("TRUE"):
		return term{at: first.start, literal: booleanLiteral(true)}
	case p.accept("FALSE"):
		return term{at: first.start, literal: booleanLiteral(false)}
	}
	panic(p.unexpected("a column or a value"))
}

func (p *parser) number() literal {
	negative := p.is("-")
	if p.kind == symbolToken {
		p.advance()
	}
	if p.kind != numberToken {
		panic(p.unexpected("a number after the sign"))
	}
	l := literal{family: numberFamily, text: p.text}
	l.number, _ = parseNumber(p.text)
	l.number.negative = negative
	p.advance()
	return l
}

// group parses what follows an opening parenthesis: a filter, an operand or a row.
func (p *parser) group(at int) term {
	p.descend()
	t := p.filter()
	if p.is(",") {
		t = term{row: append(make([]term, 0, 2), t)}
		for p.accept(",") {
			t.row = append(t.row, p.filter())
		}
	}
	p.expect(")")
	p.depth--
	t.at, t.end = at, p.lastEnd
	return t
}

// afterWord tells a column from a typed literal or a cast by the token that follows, so DATE and TIME are free names.
func (p *parser) afterWord(word token) term {
	if word.text[0]|0x20 == 'c' {
		if t, ok := p.keywordValue(word); ok {
			return t
		}
	}
	switch {
	case p.kind != stringToken && !p.is("(") && !p.is("WITH") && !p.is("WITHOUT") && !p.is("PRECISION"):
		return p.columnTerm(word.start, word)
	case p.kind == stringToken && strings.EqualFold(word.text, "X"):
		bytes, err := hex.DecodeString(p.text)
		if err != nil {
			panic(p.refuse(word.start, "a binary literal takes pairs of hexadecimal digits, as in X'00ff'"))
		}
		p.advance()
		return term{at: word.start, literal: literal{family: binaryFamily, text: string(bytes)}}
	case strings.EqualFold(word.text, "CAST"):
		p.expect("(")
		p.descend()
		value := p.filter()
		p.depth--
		p.expect("AS")
		t := p.typeName()
		p.expect(")")
		return p.cast(word.start, &value, t)
	case strings.EqualFold(word.text, "IDENTIFIER") && p.accept("("):
		return p.identifier(word.start)
	}
	ok := types.IsCastName(word.text)
	if !ok && p.is("(") {
		return p.call(word)
	} else if !ok {
		panic(p.unexpected("a comparison after " + brief(word.text)))
	}
	p.end = word.start // the word is part of the type
	p.advance()
	t := p.typeName()
	if p.kind != stringToken {
		panic(p.unexpected("a value in single quotes"))
	}
	value := p.primary()
	value.at = word.start
	return p.cast(word.start, &value, t)
}

// identifier parses what follows "IDENTIFIER(": a column's exact name as text, which a program need not quote.
func (p *parser) identifier(at int) term {
	p.descend()
	name := p.operand()
	p.depth--
	if !name.isText() {
		panic(p.refuse(name.at, "IDENTIFIER takes a column's name, as text in single quotes or as a parameter"))
	}
	p.expect(")")
	return p.columnTerm(at, token{kind: stringToken, text: name.literal.text, start: name.at})
}

func (p *parser) parameter(name token) term {
	v := p.params[name.text]
	if v == nil {
		remedy := "pass it in params"
		if near := errs.Nearest(name.text, slices.Sorted(maps.Keys(p.params))); near != "" {
			remedy = "did you mean $" + near + "?"
		}
		panic(p.refuse(name.start, "parameter $%s has no value; %s", brief(name.text), remedy))
	}
	if v.Len != 1 {
		panic(p.refuse(name.start, "parameter $%s has %d rows; pass one value or one list", brief(name.text), v.Len))
	}
	p.mentions = append(p.mentions, mention{at: name.start, parameter: name.text})
	if v.Type.Kind == types.Array && !v.IsNull(0) {
		return term{at: name.start, list: v}
	}
	return p.element(name.start, v, 0)
}

// element returns row i of a parameter or of its list.
func (p *parser) element(at int, v *vec.Vector, i int) term {
	switch {
	case v.IsNull(i):
		return term{at: at}
	case v.Type.IsScalar():
		return term{at: at, literal: literalOf(v.Type, v.Value(i)), literalType: v.Type}
	case v.Type.Kind != types.Row || len(v.Children) == 0:
		panic(p.refuse(at, "this parameter holds %s values; pass a value, a list of values or a list of rows", v.Type))
	}
	row := make([]term, len(v.Children))
	for j, child := range v.Children {
		row[j] = p.element(at, child, i)
	}
	return term{at: at, row: row, rowType: v.Type}
}

// cast returns the term of a cast that starts at the given place and has just been read.
func (p *parser) cast(at int, value *term, t *types.Type) term {
	if value.isLiteral() && !value.folded {
		l, err := value.literal.cast(t)
		if err == nil {
			return term{at: at, literal: l, literalType: t}
		}
		// In a filter, a rounded literal would hide a mistake.
		if p.subject == "filter" && (value.isText() || value.literal.family == familyOf(t)) {
			panic(p.refuse(value.at, "cannot read this value as %s: %w", castName(t), err))
		}
	}
	if t.Kind == types.Decimal && t.Precision == 0 {
		panic(p.refuse(at, "give this DECIMAL its precision and scale, as in DECIMAL(18, 2)"))
	}
	result, err := expr.Cast(p.value(value), t)
	return p.computed(at, result, err)
}

// castName leaves out the lengths and precisions that a cast ignores.
func castName(t *types.Type) string {
	if t.Kind == types.Decimal && t.Precision > 0 {
		return t.String()
	}
	name, _, _ := strings.Cut(t.String(), "(")
	return name
}

// typeTokens lets the parser of types read from a filter.
type typeTokens struct{ lexer }

func (t *typeTokens) Token() string { return t.source[t.start:t.end] }
func (t *typeTokens) Advance()      { t.advance() }

// typeName parses a type. Of its parameters, only those of a DECIMAL change the value of a literal.
func (p *parser) typeName() *types.Type {
	tokens := &typeTokens{p.lexer} // a copy, so that p can stay on the stack
	t, wanted := types.ParseCast(tokens)
	if p.lexer = tokens.lexer; wanted != "" {
		panic(p.unexpected(wanted))
	}
	return t
}
