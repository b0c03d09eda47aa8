package filter

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"paimonidx/core/internal/value/types"
)

// shownItems is how many values, ranges or children String writes before it abbreviates.
const shownItems = 10

func (c Const) String() string    { return sql(c) }
func (a And) String() string      { return sql(a) }
func (o Or) String() string       { return sql(o) }
func (in *In) String() string     { return sql(in) }
func (l *Like) String() string    { return sql(l) }
func (c *Compare) String() string { return sql(c) }

func (c *Computed) String() string { return sql(c) }

// String returns the SQL operator.
func (o Op) String() string {
	return [...]string{Less: "<", Equal: "=", LessOrEqual: "<=", Greater: ">", NotEqual: "<>", GreaterOrEqual: ">="}[o]
}

func sql(e Expr) string {
	var b strings.Builder
	e.writeSQL(&b)
	return b.String()
}

func (c Const) writeSQL(b *strings.Builder) { b.WriteString(strings.ToUpper(fmt.Sprint(bool(c)))) }

func (a And) writeSQL(b *strings.Builder) {
	writeList(b, len(a), " AND ", func(i int) {
		test := a[i]
		if c, ok := test.(*Computed); ok {
			test = c.Test
		}
		_, isOr := test.(Or)
		in, isIn := test.(*In)
		writeGrouped(b, a[i], isOr || isIn && len(in.alternatives()) > 1)
	})
}

func (o Or) writeSQL(b *strings.Builder) {
	writeList(b, len(o), " OR ", func(i int) {
		_, isAnd := o[i].(And)
		writeGrouped(b, o[i], isAnd)
	})
}

func writeGrouped(b *strings.Builder, e Expr, parenthesised bool) {
	if parenthesised {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	e.writeSQL(b)
}

func writeList(b *strings.Builder, n int, separator string, writeItem func(i int)) {
	for i := range min(n, shownItems) {
		if i > 0 {
			b.WriteString(separator)
		}
		writeItem(i)
	}
	if n > shownItems {
		fmt.Fprintf(b, "%s... %d more", separator, n-shownItems)
	}
}

func (l *Like) writeSQL(b *strings.Builder) {
	b.WriteString(operandSQL(l.Field))
	if l.Negated {
		b.WriteString(" NOT")
	}
	operator := " LIKE "
	if l.IgnoreCase {
		operator = " ILIKE "
	}
	b.WriteString(operator + quote(l.Pattern, "'"))
	if l.Escape != "" {
		b.WriteString(" ESCAPE " + quote(l.Escape, "'"))
	}
}

func (c *Compare) writeSQL(b *strings.Builder) {
	fmt.Fprintf(b, "%s %s %s", operandSQL(c.Left), c.Op, operandSQL(c.Right))
}

func (c *Computed) writeSQL(b *strings.Builder) { c.Test.writeSQL(b) }

func (in *In) writeSQL(b *strings.Builder) { b.WriteString(strings.Join(in.alternatives(), " OR ")) }

// alternatives returns conditions whose disjunction is in.
func (in *In) alternatives() []string {
	column := columnText{operandSQL(in.Field), in.Field.Type}
	ranges := in.Domain.Ranges
	var parts []string
	if excluded, ok := in.excluded(); ok && len(excluded) == 0 {
		parts = []string{column.name + " IS NOT NULL"}
	} else if ok {
		parts = []string{strings.Join(column.tests(excluded, true), " AND ")}
	} else {
		parts = column.tests(ranges, false)
	}
	if in.Domain.Null {
		parts = append(parts, column.name+" IS NULL")
	}
	return parts
}

// excluded returns the gaps of a domain that has no bound on either side, as <> and NOT IN give.
func (in *In) excluded() (ranges []Range, ok bool) {
	ranges = in.Domain.Ranges
	if len(ranges) == 0 || !ranges[0].Lo.Null || !ranges[len(ranges)-1].Hi.Null {
		return nil, false
	}
	return normalise(in.Field.Type, gaps(ranges)), true
}

// columnText writes tests of one column.
type columnText struct {
	name string
	t    *types.Type
}

// tests returns one test for all the single values of ranges and one for each other range, or their negations.
func (c columnText) tests(ranges []Range, negated bool) []string {
	var values, spans []string
	valueCount, spanCount := 0, 0
	for i := range ranges {
		if r := &ranges[i]; r.isPoint() || c.t.IsFloat() && *r == zeros {
			if valueCount++; valueCount <= shownItems {
				values = append(values, c.value(r.Hi))
			}
		} else if spanCount++; spanCount <= shownItems {
			spans = append(spans, c.span(r, negated))
		}
	}
	if spanCount > shownItems {
		spans = append(spans, fmt.Sprintf("... %d more", spanCount-shownItems))
	}
	equal, member := " = ", " IN ("
	if negated {
		equal, member = " <> ", " NOT IN ("
	}
	switch valueCount {
	case 0:
		return spans
	case 1:
		return append([]string{c.name + equal + values[0]}, spans...)
	}
	var list strings.Builder
	writeList(&list, valueCount, ", ", func(i int) { list.WriteString(values[i]) })
	return append([]string{c.name + member + list.String() + ")"}, spans...)
}

func (c columnText) span(r *Range, negated bool) string {
	not := ""
	if negated {
		not = " NOT"
	}
	if prefix := r.Lo.Bytes; c.t.IsText() && prefix != "" && *r == startingWith(prefix) && utf8.ValidString(prefix) {
		if !strings.ContainsAny(prefix, "%_") {
			return c.name + not + " LIKE " + quote(prefix+"%", "'")
		}
		return c.name + not + " LIKE " + quote(escapeWildcards.Replace(prefix)+"%", "'") + " ESCAPE '!'"
	}
	var bounds []string
	if !r.Lo.Null {
		bounds = append(bounds, c.bound(Greater, r.Lo, r.LoOpen))
	}
	if !r.Hi.Null {
		bounds = append(bounds, c.bound(Less, r.Hi, r.HiOpen))
	}
	switch {
	case len(bounds) == 2 && !r.LoOpen && !r.HiOpen:
		return c.name + not + " BETWEEN " + c.value(r.Lo) + " AND " + c.value(r.Hi)
	case negated:
		return "NOT (" + strings.Join(bounds, " AND ") + ")"
	}
	return strings.Join(bounds, " AND ")
}

func (c columnText) bound(op Op, v types.Value, open bool) string {
	if !open {
		op |= Equal
	}
	return c.name + " " + op.String() + " " + c.value(v)
}

func (c columnText) value(v types.Value) string {
	switch {
	case c.t.IsText() && !utf8.ValidString(v.Bytes): // the end of a prefix range can be
		return fmt.Sprintf("X'%X'", v.Bytes)
	case isZero(c.t, v):
		v = zeros.Hi
	}
	return types.Format(c.t, v)
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

// operandSQL returns the name of a column, or the text of a computed operand.
func operandSQL(f types.Field) string {
	if isComputed(f) {
		return f.Name
	}
	return quoteName(f.Name)
}

func quoteName(name string) string {
	if name != "" && !isDigit(name[0]) && wordLength(name) == len(name) && !isReserved(name) {
		return name
	}
	return quote(name, `"`)
}
