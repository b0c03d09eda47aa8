package filter

import (
	"slices"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/expr"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Scope is what the SQL of one clause of a statement may name.
type Scope struct {
	Fields    []types.Field // by their plain names; or else
	Relations []Relation
	Params    Params
	Now       time.Time // zero for the present
}

// Relation is the columns behind a qualifier, as in source.id. A name that only one relation has needs none.
type Relation struct {
	Name   string
	Fields []types.Field
	// Absent, if set, says why the clause has no row of this relation.
	Absent string
}

// Untyped is the type of a column that is known to hold only NULLs, which suit any place.
var Untyped = &types.Type{Kind: types.VarChar, Length: types.MaxLength}

// parse runs read on the start of a text. Subject says what that is, for messages.
func (s Scope) parse(subject, text string, read func(*parser)) (err error) {
	if len(s.Params) > MaxParams {
		return errs.Invalid("the %s has %d parameters and the limit is %d; pass many values as one list",
			subject, len(s.Params), MaxParams)
	}
	defer recoverRefusal(&err)
	p := parser{lexer: lexer{subject: subject, source: text}, fields: s.Fields, relations: s.Relations, params: s.Params}
	if !s.Now.IsZero() {
		p.now = s.Now.UnixMicro()
	}
	p.begin()
	read(&p)
	return nil
}

// Condition parses a SQL condition. The result keeps no reference to the parameters.
func (s Scope) Condition(subject, text string) (e Expr, err error) {
	err = s.parse(subject, text, func(p *parser) {
		whole := p.filter()
		if p.kind != endToken {
			panic(p.unexpected("AND, OR or the end of the " + subject))
		}
		e = p.selection(p.condition(&whole), true)
	})
	return e, err
}

// Assignment parses the new value of a column. The result of a computation is rounded to the column's
// type, as by CAST. A column or literal that stands alone must fit the type as it is.
func (s Scope) Assignment(subject, text string, to *types.Type) (v *Value, err error) {
	err = s.parse(subject, text, func(p *parser) {
		whole := p.filter()
		p.expectEnd("an operator or the end")
		value, err := p.value(&whole), error(nil)
		rounds := p.computations != nil || whole.folded
		temporal := familyOf(to) == instantFamily || familyOf(to) == clockFamily
		switch from := value.Type; {
		case temporal && !rounds && whole.isLiteral() && whole.literal.isFinerThan(to):
			panic(p.refuse(whole.at, "this value does not fit %s exactly; round it, or use a wider column", to.Nullable()))
		case value == expr.Null || whole.isText() && temporal:
			value, err = expr.Cast(value, to.Nullable())
		case from.IsScalar() && to.IsScalar() && expr.Alike(from, to):
			if rounds || familyOf(to) == instantFamily && whole.isLiteral() {
				value, err = expr.Cast(value, to.Nullable())
			}
		case from.IsText() && (to.IsBytes() || to.IsVariant()), !from.IsScalar() && !to.IsScalar():
		case vec.Castable(from, to):
			panic(p.refuse(whole.at, "this is %s, but the column is %s; CAST it", from.Nullable(), to.Nullable()))
		default:
			panic(p.refuse(whole.at, "this is %s, but the column is %s, and there is no cast to that", from.Nullable(), to.Nullable()))
		}
		if err == nil {
			value, err = expr.Convert(value, to)
		}
		if err != nil {
			panic(p.refuse(whole.at, "%w", err))
		}
		v = p.finished(computation{value, whole.at, p.lastEnd})
		if whole.field != nil && !isComputed(*whole.field) {
			v.Copies = whole.field
		}
	})
	return v, err
}

// isFinerThan reports whether l spells a moment that a date, time or timestamp type cannot hold.
func (l literal) isFinerThan(t *types.Type) bool {
	exact := t
	if t.Kind == types.Date {
		exact = instantType
	}
	moment, err := l.cast(exact)
	if err != nil || moment.family == nullFamily {
		return false
	}
	_, hasPrecision := moment.number.floor(t.Precision)
	return moment.locate(t).side != 0 || t.IsTimestamp() && !hasPrecision
}

// Order parses "column [ASC | DESC] [NULLS FIRST | NULLS LAST], ...".
func (s Scope) Order(text string, nullsFirst bool) (order []SortKey, err error) {
	err = s.parse("order", text, func(p *parser) {
		var keys []SortKey
		for more := true; more; more = p.accept(",") {
			keys = append(keys, p.sortKey(nullsFirst))
		}
		p.expectEnd("ASC, DESC, NULLS FIRST, NULLS LAST, a comma or the end")
		order = keys
	})
	return order, err
}

// column resolves a name that was just read, and with it the name that follows a qualifier.
func (p *parser) column(name token) *types.Field {
	var f *types.Field
	if p.relations != nil {
		f = p.columnOfRelations(name)
	} else if at := p.position(name); at >= 0 {
		f = &p.fields[at]
	} else {
		panic(p.unknownColumn(name, p.fields))
	}
	if err := f.Type.Check(f.Name); err != nil {
		panic(refusal{err})
	}
	p.mentions = append(p.mentions, mention{at: name.start, field: f})
	return f
}

func (p *parser) columnTerm(at int, name token) term {
	if f := p.column(name); f.Type != Untyped {
		return term{at: at, field: f}
	}
	return term{at: at}
}

func (p *parser) unknownColumn(name token, fields []types.Field) refusal {
	hint := ""
	if name.kind == quotedNameToken {
		hint = " (text goes in single quotes)"
	}
	return p.refuse(name.start, "%w%s", errs.UnknownColumn(brief(name.text), types.Names(fields)), hint)
}

func (p *parser) columnOfRelations(name token) (found *types.Field) {
	relations := p.relations
	if i := slices.IndexFunc(relations, func(r Relation) bool { return strings.EqualFold(r.Name, name.text) }); i >= 0 && p.is(".") {
		if relations[i].Absent != "" {
			panic(p.refuse(name.start, "%s", relations[i].Absent))
		}
		relations, name = relations[i:i+1], p.name()
	}
	var visible []types.Field
	for _, r := range relations {
		if r.Absent != "" {
			continue
		}
		if at := p.find(r.Fields, name); at >= 0 && found != nil {
			panic(p.refuse(name.start, "write %s.%s or %s.%[2]s, for both have this column", relations[0].Name, quoteName(name.text), r.Name))
		} else if at >= 0 {
			found = &types.Field{ID: r.Fields[at].ID, Name: r.Name + "." + r.Fields[at].Name, Type: r.Fields[at].Type}
		}
		visible = append(visible, r.Fields...)
	}
	if found == nil {
		panic(p.unknownColumn(name, visible))
	}
	return found
}

func (p *parser) hasColumn(name token) bool {
	return p.position(name) >= 0 || slices.ContainsFunc(p.relations, func(r Relation) bool { return p.find(r.Fields, name) >= 0 })
}

// position is find among the plain fields, which a long filter searches often.
func (p *parser) position(name token) int {
	if p.searches++; p.searches == fewFields {
		p.byName = make(map[string]int, len(p.fields))
		for i, f := range slices.Backward(p.fields) {
			p.byName[f.Name] = i
		}
	}
	if i, ok := p.byName[name.text]; ok {
		return i
	}
	return p.find(p.fields, name)
}

// find matches a name exactly or, if it is not quoted, in any letter case. It returns -1 if no field has it.
func (p *parser) find(fields []types.Field, name token) int {
	found := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name.text })
	if found >= 0 || name.kind != wordToken {
		return found
	}
	folds := func(f types.Field) bool { return strings.EqualFold(f.Name, name.text) }
	if found = slices.IndexFunc(fields, folds); found >= 0 {
		if other := slices.IndexFunc(fields[found+1:], folds); other >= 0 {
			panic(p.refuse(name.start, "%s could be column %q or %q; write it in the same letter case",
				name.text, fields[found].Name, fields[found+1+other].Name))
		}
	}
	return found
}
