package filter

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// This file draws random filters together with a plain evaluator of each: a row at
// a time, in three-valued logic, on rationals. It shares no code with the package.

type truth int8

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// row holds a value for each of modelFields.
type row []types.Value

var modelFields = testFields[:17]

type drawn struct {
	sql  string
	eval func(row) truth
}

// datum is NULL, text, a float or an exact number (of seconds, for dates and times).
type datum struct {
	text  *string
	float *float64
	exact *big.Rat
	width int // of a float column
}

func (d datum) isNull() bool { return d == datum{} }

func datumOf(t *types.Type, v types.Value) datum {
	switch {
	case v.Null:
		return datum{}
	case t.IsBytes():
		return datum{text: &v.Bytes}
	case t.IsFloat():
		return datum{float: new(v.Float()), width: t.Width()}
	case t.Kind == types.Date:
		return datum{exact: big.NewRat(v.Int()*86400, 1)}
	case t.Kind == types.Time || t.IsTimestamp():
		return datum{exact: big.NewRat(v.Int(), t.TicksPerSecond())}
	}
	return datum{exact: new(big.Rat).SetFrac(v.Big(), big.NewInt(int64(math.Pow10(t.Scale))))}
}

func orderData(x, y datum) int {
	switch {
	case x.text != nil:
		return strings.Compare(*x.text, *y.text)
	case x.exact != nil && y.exact != nil:
		return x.exact.Cmp(y.exact)
	case x.exact != nil:
		return -orderData(y, x)
	case y.float != nil:
		return -cmp.Compare(-*x.float, -*y.float) // cmp puts NaN first
	case math.IsNaN(*x.float):
		return 1
	case math.IsInf(*x.float, 0):
		return cmp.Compare(*x.float, 0)
	case x.width == 0:
		return new(big.Rat).SetFloat64(*x.float).Cmp(y.exact)
	case x.width == 4:
		nearest, _ := y.exact.Float32()
		return cmp.Compare(*x.float, float64(nearest))
	}
	nearest, _ := y.exact.Float64()
	return cmp.Compare(*x.float, nearest)
}

func compareData(x datum, op string, y datum) truth {
	if x.isNull() || y.isNull() {
		return maybe
	}
	return truthOf(strings.Contains(op, []string{"<", "=", ">"}[orderData(x, y)+1]))
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) text(alphabet ...string) string {
	var text strings.Builder
	for range g.IntN(5) {
		text.WriteString(pick(g, alphabet...))
	}
	return text.String()
}

// value favours a few small values, so that tests hit, and the extremes of the type.
func (g generator) value(t *types.Type) types.Value {
	small := int64(g.IntN(9) - 4)
	switch {
	case t.IsBytes():
		return types.BytesValue(g.text("a", "a", "b", "É", "¿", "%", "'"))
	case t.Kind == types.Boolean:
		return types.IntValue(small & 1)
	case t.IsFloat():
		f := pick(g, float64(small), float64(small)/10, 0, math.Copysign(0, -1), math.NaN(), math.Inf(int(small)),
			math.SmallestNonzeroFloat32, 1<<63, math.MaxFloat32)
		if t.Kind == types.Float {
			f = float64(float32(f))
		}
		return types.FloatValue(f)
	case t.Kind == types.Time:
		return types.IntValue(pick(g, small+4, 86399999))
	case t.IsTimestamp():
		return types.IntValue(small*86400*t.TicksPerSecond() + int64(g.IntN(3)-1))
	case t.Precision == 38 && g.IntN(4) == 0:
		return types.Value{Hi: small << 59, Lo: uint64(g.IntN(2))}
	case t.Kind == types.Decimal:
		return types.IntValue(pick(g, small, small*int64(math.Pow10(t.Scale-g.IntN(2))), 9999999999, -9999999999))
	}
	top := int64(1)<<(8*t.Width()-1) - 1
	return types.IntValue(pick(g, small, small, small*30, top-int64(g.IntN(2)), -top-int64(g.IntN(2))))
}

func (g generator) rows(n int) []row {
	rows := make([]row, n)
	for _, f := range modelFields {
		nullShare := pick(g, 0, 0.2, 0.2, 0.9)
		for i := range rows {
			v := g.value(f.Type)
			if g.Float64() < nullShare {
				v = types.Null
			}
			rows[i] = append(rows[i], v)
		}
	}
	return rows
}

// columnsOf puts values under the NULLs, as a decoder may.
func (g generator) columnsOf(rows []row) func(int) *vec.Vector {
	columns := map[int]*vec.Vector{}
	for c, f := range modelFields {
		values, nulls := make([]types.Value, len(rows)), make([]bool, len(rows))
		for i := range rows {
			if values[i], nulls[i] = rows[i][c], rows[i][c].Null; nulls[i] {
				values[i] = g.value(f.Type)
			}
		}
		if columns[f.ID] = vec.FromValues(f.Type, values); slices.Contains(nulls, true) {
			columns[f.ID].Nulls = nulls
		}
	}
	return func(id int) *vec.Vector { return columns[id] }
}

type drawnOperand struct {
	sql  string
	eval func(row) datum
}

func columnOperand(c int) drawnOperand {
	return drawnOperand{modelFields[c].Name, func(r row) datum { return datumOf(modelFields[c].Type, r[c]) }}
}

// comparableColumns groups positions in modelFields.
var comparableColumns = [][]int{{0, 1, 2, 3, 4, 5, 6, 7}, {8}, {9, 10}, {11}, {13}, {12, 14, 15, 16}}

// operand draws something to compare with column c.
func (g generator) operand(c int) drawnOperand {
	kin := comparableColumns[slices.IndexFunc(comparableColumns, func(k []int) bool { return slices.Contains(k, c) })]
	sql, d := "NULL", datum{}
	switch n := g.IntN(20); {
	case n > 16:
		return columnOperand(pick(g, kin...))
	case n > 0:
		t := modelFields[pick(g, c, pick(g, kin...))].Type
		sql, d = g.constant(t, g.value(t))
	}
	return drawnOperand{sql, func(row) datum { return d }}
}

// constant writes v, or a value just beside it.
func (g generator) constant(t *types.Type, v types.Value) (string, datum) {
	d, nanos := datumOf(t, v), pick[int64](g, 0, 0, 0, 1, 500_000)
	switch {
	case t.IsFloat():
		return "'" + strconv.FormatFloat(v.Float(), 'g', -1, 64) + "'::DOUBLE", datum{float: d.float}
	case t.IsTimestamp():
		instant := t.Instant(v.Int()).Add(time.Duration(nanos)).In(time.FixedZone("", 1800*(g.IntN(5)-2)))
		d.exact.Add(d.exact, big.NewRat(nanos, 1e9))
		return pick(g, "", "TIMESTAMP ") + instant.Format("'"+time.RFC3339Nano+"'"), d
	case t.IsInteger() || t.Kind == types.Decimal:
		d.exact.Add(d.exact, big.NewRat(nanos, 1e12))
		return d.exact.FloatString(pick(g, 12, 45)), d
	}
	return types.Format(t, v), d
}

func not(d drawn) drawn {
	return drawn{"NOT (" + d.sql + ")", func(r row) truth { return yes - d.eval(r) }}
}

func (g generator) filter(depth int) drawn {
	if depth == 0 {
		return g.predicate(g.IntN(len(modelFields)))
	}
	x, y := g.filter(depth-1), g.filter(g.IntN(depth))
	if g.IntN(2) == 0 { // tests of one column merge
		c := g.IntN(len(modelFields))
		x, y = g.combine(x, g.predicate(c)), g.combine(g.predicate(c), g.predicate(c))
	}
	switch d := g.combine(x, y); g.IntN(8) {
	case 0, 1:
		return not(d)
	case 2:
		return drawn{"(" + d.sql + ") IS NOT TRUE", func(r row) truth { return truthOf(d.eval(r) != yes) }}
	case 3:
		return drawn{"(" + d.sql + ") IS FALSE", func(r row) truth { return truthOf(d.eval(r) == no) }}
	default:
		return d
	}
}

func (g generator) combine(x, y drawn) drawn {
	if g.IntN(2) == 0 {
		return drawn{"(" + x.sql + " AND " + y.sql + ")", func(r row) truth { return min(x.eval(r), y.eval(r)) }}
	}
	return drawn{"(" + x.sql + " OR " + y.sql + ")", func(r row) truth { return max(x.eval(r), y.eval(r)) }}
}

func (g generator) predicate(c int) drawn {
	x, y, z := columnOperand(c), g.operand(c), g.operand(c)
	var d drawn
	switch n := g.IntN(10); {
	case n < 3 && modelFields[c].Type.IsText():
		d = g.like(x)
	case n == 3:
		d = drawn{x.sql + " IS NULL", func(r row) truth { return truthOf(x.eval(r).isNull()) }}
	case n == 4:
		d = drawn{x.sql + " BETWEEN " + y.sql + " AND " + z.sql, func(r row) truth {
			return min(compareData(x.eval(r), ">=", y.eval(r)), compareData(x.eval(r), "<=", z.eval(r)))
		}}
	case n == 5:
		d = drawn{x.sql + " <=> " + y.sql, func(r row) truth {
			return truthOf(compareData(x.eval(r), "=", y.eval(r)) == yes || x.eval(r).isNull() && y.eval(r).isNull())
		}}
	case n == 6 || n == 7:
		d = g.list(c)
	default:
		op := pick(g, "=", "<>", "<", "<=", ">", ">=")
		if g.IntN(3) == 0 {
			x, y = y, x
		}
		d = drawn{x.sql + " " + op + " " + y.sql, func(r row) truth { return compareData(x.eval(r), op, y.eval(r)) }}
	}
	return pick(g, d, d, not(d))
}

func (g generator) list(c int) drawn {
	x, members, texts := columnOperand(c), []drawnOperand{}, []string{}
	for range g.IntN(7) {
		member := g.operand(c)
		members, texts = append(members, member), append(texts, member.sql)
	}
	return drawn{x.sql + " IN (" + strings.Join(texts, ", ") + ")", func(r row) (found truth) {
		for _, member := range members {
			found = max(found, compareData(x.eval(r), "=", member.eval(r)))
		}
		return found
	}}
}

func (g generator) like(x drawnOperand) drawn {
	pattern := g.text("a", "a", "b", "é", "É", "¿", "%", "%", "%", "_", "_", "!%") + pick(g, "", "%")
	operator, flags := " LIKE '", ""
	if g.IntN(4) == 0 {
		operator, flags = " ILIKE '", "(?i)"
	}
	translated := strings.NewReplacer("!%", "%", "%", ".*", "_", ".").Replace(pattern)
	expression := regexp.MustCompile(flags + "^" + translated + "$")
	return drawn{x.sql + operator + pattern + "' ESCAPE '!'", func(r row) truth {
		if x.eval(r).isNull() {
			return maybe
		}
		return truthOf(expression.MatchString(*x.eval(r).text))
	}}
}
