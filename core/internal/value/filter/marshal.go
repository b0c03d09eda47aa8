package filter

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// The serialised form is a version byte and an expr. Numbers are signed varints.
//
//	expr  = falseTag | trueTag
//	      | (andTag | orTag) count expr...
//	      | inTag field hasNull count range...
//	      | likeTag field ignoreCase negated text(pattern) text(escape)
//	      | compareTag field field op
//	      | computedTag count operand... expr
//	operand = id text(SQL) now count (text(name) text(type as JSON) text(encoded vector))...
//	field = id kind scale
//	range = flags [value(lo)] [value(hi)]     a point has only lo
//	value = text | low high                   high is XORed with the sign of low, so it is mostly 0
//	text  = length bytes
const marshalVersion = 1

const (
	falseTag = iota
	trueTag
	andTag
	orTag
	inTag
	likeTag
	compareTag
	computedTag
)

const (
	hasLoFlag = 1 << iota
	hasHiFlag
	loOpenFlag
	hiOpenFlag
	pointFlag
)

// maxExprDepth is deeper than any filter within MaxDepth, each level of which can hold an OR of ANDs.
const maxExprDepth = 2*MaxDepth + 16

// Marshal serialises e for Unmarshal in another process.
func Marshal(e Expr) []byte {
	w := encoder{marshalVersion}
	w.expr(e)
	return w
}

type encoder []byte

func (w *encoder) numbers(numbers ...int) {
	for _, n := range numbers {
		*w = binary.AppendVarint(*w, int64(n))
	}
}

func (w *encoder) text(s string) {
	w.numbers(len(s))
	*w = append(*w, s...)
}

func (w *encoder) field(f types.Field) { w.numbers(f.ID, int(f.Type.Kind), scaleOf(f.Type)) }

func (w *encoder) expr(e Expr) {
	switch e := e.(type) {
	case Const:
		w.numbers(falseTag + bit(bool(e)))
	case And:
		w.numbers(andTag, len(e))
	case Or:
		w.numbers(orTag, len(e))
	case *In:
		w.numbers(inTag)
		w.field(e.Field)
		w.numbers(bit(e.Domain.Null), len(e.Domain.Ranges))
		for i := range e.Domain.Ranges {
			w.valueRange(e.Field.Type, &e.Domain.Ranges[i])
		}
	case *Like:
		w.numbers(likeTag)
		w.field(e.Field)
		w.numbers(bit(e.IgnoreCase), bit(e.Negated))
		w.text(e.Pattern)
		w.text(e.Escape)
	case *Compare:
		w.numbers(compareTag)
		w.field(e.Left)
		w.field(e.Right)
		w.numbers(int(e.Op))
	case *Computed:
		w.numbers(computedTag, len(e.Values))
		for _, id := range slices.Sorted(maps.Keys(e.Values)) {
			w.operand(id, e.Values[id])
		}
		w.expr(e.Test)
	}
	for _, child := range children(e) {
		w.expr(child)
	}
}

// operand writes a value as its text, which the reader parses again.
func (w *encoder) operand(id int, v *Value) {
	w.numbers(id)
	w.text(v.SQL)
	w.numbers(int(v.now), len(v.params))
	for _, name := range slices.Sorted(maps.Keys(v.params)) {
		param := v.params[name]
		spelled, _ := param.Type.MarshalJSON() // which fails for no type that has values
		w.text(name)
		w.text(string(spelled))
		w.text(string(vec.AppendEncoded(nil, vec.Batch{Len: 1, Columns: []*vec.Vector{param}})))
	}
}

func (w *encoder) valueRange(t *types.Type, r *Range) {
	if r.isPoint() {
		w.numbers(pointFlag)
		w.value(t, r.Lo)
		return
	}
	bounds := hasLoFlag*bit(!r.Lo.Null) | hasHiFlag*bit(!r.Hi.Null)
	w.numbers(bounds | loOpenFlag*bit(r.LoOpen) | hiOpenFlag*bit(r.HiOpen))
	w.value(t, r.Lo)
	w.value(t, r.Hi)
}

func (w *encoder) value(t *types.Type, v types.Value) {
	switch {
	case v.Null:
	case t.IsBytes():
		w.text(v.Bytes)
	default:
		*w = binary.AppendVarint(binary.AppendVarint(*w, v.Int()), v.Hi^v.Int()>>63)
	}
}

// Unmarshal reads what Marshal wrote, for the same fields.
func Unmarshal(data []byte, fields []types.Field) (e Expr, err error) {
	defer recoverRefusal(&err)
	r := decoder{rest: data, fields: fields}
	r.require(len(data) > 0, "it is empty")
	if data[0] != marshalVersion {
		return nil, errs.Unsupported("the serialised filter has version %d; plan and read with one release", data[0])
	}
	r.rest = data[1:]
	whole := r.expr(0, falseTag)
	r.require(len(r.rest) == 0, "bytes follow its end")
	return whole, nil
}

// decoder reports damage by panicking with a refusal.
type decoder struct {
	rest   []byte
	fields []types.Field
}

func (r *decoder) require(ok bool, fault string) {
	if !ok {
		panic(refusal{errs.Corrupt("the serialised filter", "%s", fault)})
	}
}

func (r *decoder) varint() int64 {
	n, size := binary.Varint(r.rest)
	r.require(size > 0, "it ends early")
	r.rest = r.rest[size:]
	return n
}

// number reads one from 0 to greatest.
func (r *decoder) number(greatest int) int {
	n := r.varint()
	r.require(n >= 0 && n <= int64(greatest), "a tag, flag or length is out of range")
	return int(n)
}

func (r *decoder) flag() bool { return r.number(1) == 1 }

func (r *decoder) text() string {
	length := r.number(len(r.rest) - 1)
	r.require(length <= len(r.rest), "it ends early")
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}

func (r *decoder) field() types.Field {
	i := types.IndexOf(r.fields, int(r.varint()))
	r.require(i >= 0, "it reads a column that the table lacks")
	f := r.fields[i]
	r.require(r.varint() == int64(f.Type.Kind) && r.varint() == int64(scaleOf(f.Type)), "a column has another type")
	return f
}

func (r *decoder) expr(depth, parentTag int) Expr {
	r.require(depth < maxExprDepth, "it nests too deeply")
	switch tag := r.number(computedTag); tag {
	case andTag, orTag:
		r.require(tag != parentTag, "it is not normalised")
		var parts []Expr
		for range r.number(len(r.rest)) {
			parts = append(parts, r.expr(depth+1, tag))
		}
		if tag == andTag {
			return AllOf(parts...)
		}
		return AnyOf(parts...)
	case inTag:
		return r.in()
	case likeTag:
		l := &Like{Field: r.field(), IgnoreCase: r.flag(), Negated: r.flag(), Pattern: r.text(), Escape: r.text()}
		r.require(l.Field.Type.IsText() && l.compile() == nil, "a LIKE is invalid")
		return l
	case compareTag:
		c := &Compare{Left: r.field(), Right: r.field(), Op: Op(r.number(int(GreaterOrEqual)))}
		r.require(c.Op != 0 && comparableTypes(c.Left.Type, c.Right.Type), "a comparison is invalid")
		return c
	case computedTag:
		r.require(parentTag != computedTag, "it is not normalised")
		return r.computed()
	default:
		return Const(tag == trueTag)
	}
}

func (r *decoder) computed() Expr {
	c, own := &Computed{Values: map[int]*Value{}}, r.fields
	defer func() { r.fields = own }()
	for range r.number(2) {
		f := types.Field{ID: int(r.varint())}
		r.require(isComputed(f), "an operand has the id of a column")
		v := r.operand(own)
		f.Name, f.Type, c.Values[f.ID] = brief(v.SQL), v.value.Type, v
		r.fields = append(slices.Clip(r.fields), f)
	}
	c.Test = r.expr(maxExprDepth-1, computedTag)
	return c
}

func (r *decoder) operand(fields []types.Field) (v *Value) {
	text, scope := r.text(), Scope{Fields: fields, Params: Params{}}
	if now := r.varint(); now != 0 {
		scope.Now = time.UnixMicro(now)
	}
	for range r.number(len(r.rest)) {
		name, t := r.text(), new(types.Type)
		r.require(t.UnmarshalJSON([]byte(r.text())) == nil && t.Check(name) == nil, "a parameter has no type")
		b, err := vec.DecodeBatch([]byte(r.text()), []*types.Type{t})
		r.require(err == nil, "a parameter has no value")
		scope.Params[name] = b.Columns[0]
	}
	err := scope.parse("filter", text, func(p *parser) {
		whole := p.filter()
		p.expectEnd("the end")
		v = p.finished(computation{p.value(&whole), 0, len(text)})
	})
	r.require(err == nil, "an operand does not fit the table")
	return v
}

func (r *decoder) in() Expr {
	f, d := r.field(), Domain{Null: r.flag()}
	count := r.number(len(r.rest))
	d.Ranges = make([]Range, 0, min(count, 1<<17)) // a damaged count must not allocate much
	for range count {
		flags := r.number(pointFlag)
		next := Range{Lo: r.value(f.Type, flags&(hasLoFlag|pointFlag) != 0), Hi: r.value(f.Type, flags&hasHiFlag != 0)}
		next.LoOpen, next.HiOpen = flags&loOpenFlag != 0 && !next.Lo.Null, flags&hiOpenFlag != 0 && !next.Hi.Null
		if flags == pointFlag {
			next.Hi = next.Lo
		}
		d.Ranges = append(d.Ranges, next)
	}
	r.require(slices.IsSortedFunc(d.Ranges, compareStarts), "its values are out of order")
	return newInOwning(f, d)
}

func (r *decoder) value(t *types.Type, present bool) types.Value {
	if !present {
		return types.Null
	}
	r.require(t.IsScalar(), "it compares a nested column")
	if t.IsBytes() {
		return types.BytesValue(r.text())
	}
	v := types.IntValue(r.varint())
	v.Hi ^= r.varint()
	least, greatest := limits(t)
	r.require(v.Compare(least) >= 0 && v.Compare(greatest) <= 0 && literalOf(t, v).locate(t) == location{value: v},
		"a value does not fit its column")
	return v
}
