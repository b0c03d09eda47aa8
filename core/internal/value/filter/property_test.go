package filter

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var seeds = flag.Uint64("seeds", 500, "how many random filters to check against the model")

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

// trial is a random filter with random rows, and those of them that the model selects.
type trial struct {
	generator
	expr    Expr
	rows    []row
	columns func(int) *vec.Vector
	want    []int32
}

func TestRandomFiltersAgreeWithTheModel(t *testing.T) {
	informative := uint64(0)
	for seed := range *seeds {
		g := newGenerator(seed)
		d := g.filter(pick(g, 0, 0, 1, 2))
		c := trial{generator: g, expr: mustParse(t, d.sql), rows: g.rows(24)}
		c.columns = g.columnsOf(c.rows)
		for i, r := range c.rows {
			if d.eval(r) == yes {
				c.want = append(c.want, int32(i))
			}
		}
		informative += uint64(bit(len(c.want) > 0 && len(c.want) < len(c.rows)))
		err := errors.Join(c.selects(c.expr), checkNormal(c.expr), c.prunes(), c.binds(), c.serialises(), c.prints())
		if err != nil {
			t.Fatalf("seed %d: %s\nbecame %s\n%v", seed, d.sql, c.expr, err)
		}
	}
	if informative < *seeds/2 {
		t.Errorf("only %d filters told rows apart", informative)
	}
}

func (c trial) selects(e Expr) error {
	if got, err := Select(e, len(c.rows), c.columns); err != nil || got == nil || !slices.Equal(got, c.want) {
		return fmt.Errorf("%s selects %v, want %v", e, got, c.want)
	}
	return nil
}

// checkNormal checks the invariants that the index planner relies on.
func checkNormal(e Expr) error {
	if in, ok := e.(*In); ok {
		return checkDomain(in)
	}
	tested := map[int]bool{}
	for _, child := range children(e) {
		in, isIn := child.(*In)
		_, isConst := child.(Const)
		nested := fmt.Sprintf("%T", child) == fmt.Sprintf("%T", e)
		if len(children(e)) < 2 || isConst || nested || isIn && tested[in.Field.ID] {
			return fmt.Errorf("%s is not normalised", e)
		}
		if isIn {
			tested[in.Field.ID] = true
		}
		if err := checkNormal(child); err != nil {
			return err
		}
	}
	return nil
}

func checkDomain(in *In) error {
	d := in.Domain
	ok := d.Null || len(d.Ranges) > 0
	for i, r := range d.Ranges {
		ok = ok && !r.isInverted() && (i == 0 || d.Ranges[i-1].endsBefore(r.Lo) || d.Ranges[i-1].Hi == r.Lo && r.LoOpen)
		if one := (Domain{Ranges: []Range{r}}); in.Field.Type.IsFloat() {
			ok = ok && one.Contains(zeros.Lo) == one.Contains(zeros.Hi)
		}
	}
	if !ok {
		return fmt.Errorf("bad domain %+v", d)
	}
	return nil
}

func position(f types.Field) int { return types.IndexOf(modelFields, f.ID) }

// stats summarises rows, leaving NaN out of the bounds as Parquet does, and forgets a figure now and then.
func (c trial) stats(rows []row, f types.Field) types.Stats {
	s := types.Stats{Min: types.Null, Max: types.Null, Rows: int64(len(rows))}
	for _, r := range rows {
		if v := r[position(f)]; v.Null {
			s.Nulls++
		} else if !f.Type.IsFloat() || v.Int() != types.NaNRank {
			if s.Min.Null || v.Compare(s.Min) < 0 {
				s.Min = v
			}
			if v.Compare(s.Max) > 0 {
				s.Max = v
			}
		}
	}
	switch c.IntN(9) {
	case 0:
		s.Min = types.Null
	case 1:
		s.Max = types.Null
	case 2:
		s.Nulls = -1
	}
	return s
}

func (c trial) prunes() error {
	for _, i := range c.want {
		page := c.rows[max(0, int(i)-c.IntN(3)) : i+1]
		if !MayMatch(c.expr, func(f types.Field) types.Stats { return c.stats(page, f) }) {
			return fmt.Errorf("MayMatch prunes row %d", i)
		}
	}
	return nil
}

func (c trial) binds() error {
	for i, r := range c.rows[:6] {
		known := c.Uint64() | -uint64(bit(i == 0))
		isKnown := func(f types.Field) bool { return known>>position(f)&1 != 0 }
		bound := Bind(c.expr, func(f types.Field) (types.Value, bool) { return r[position(f)], isKnown(f) })
		if slices.ContainsFunc(Fields(bound), isKnown) {
			return fmt.Errorf("Bind left a known column in %s", bound)
		}
		if got, err := Select(bound, len(c.rows), c.columns); err != nil || slices.Contains(got, int32(i)) != slices.Contains(c.want, int32(i)) {
			return fmt.Errorf("bound to row %d it is %s", i, bound)
		}
		if err := checkNormal(bound); err != nil {
			return err
		}
	}
	return nil
}

func (c trial) serialises() error {
	back, err := roundTrip(c.expr)
	if err != nil {
		return err
	}
	return c.selects(back)
}

func roundTrip(e Expr) (Expr, error) {
	data := Marshal(e)
	back, err := Unmarshal(data, testFields)
	if err == nil && (!bytes.Equal(Marshal(back), data) || back.String() != e.String()) {
		err = fmt.Errorf("%s came back as %s", e, back)
	}
	return back, err
}

// prints checks that String means the same, unless it is abbreviated or shows a bound that is not UTF-8.
func (c trial) prints() error {
	text := c.expr.String()
	if strings.Contains(text, "...") || strings.Contains(text, "C2C0") {
		return nil
	}
	back, err := Parse(text, testFields, nil)
	if err != nil {
		return err
	}
	return c.selects(back)
}

func TestMayMatchPrunes(t *testing.T) {
	stats := map[string]types.Stats{
		"a": {Min: types.IntValue(10), Max: types.IntValue(20), Rows: 5},
		"b": {Min: types.IntValue(20), Max: types.IntValue(30), Nulls: 1, Rows: 5},
		"d": {Min: types.FloatValue(0), Max: types.FloatValue(1), Rows: 5},
		"s": {Min: types.BytesValue("b"), Max: types.BytesValue("d"), Rows: 5},
		"u": types.ConstantStats(types.Null, 5),
	}
	lookUp := func(f types.Field) types.Stats { return stats[f.Name] }
	for _, text := range []string{
		"a IN (9, 21)", "a < 10", "a > 20", "a IS NULL", "a NOT BETWEEN 10 AND 20", "a = 15 AND b = 15",
		"a = 1 OR b = 1", "a > b", "d < 0", "d = 2",
		"s LIKE 'a%'", "s LIKE 'e_x'", "u IS NOT NULL", "u LIKE '%a'", "s = u",
	} {
		e := mustParse(t, text)
		if MayMatch(e, lookUp) {
			t.Errorf("%s is not pruned", text)
		}
		if n := testing.AllocsPerRun(5, func() { MayMatch(e, lookUp) }); n > 0 {
			t.Errorf("%s allocates", text)
		}
	}
}

// TestLongLists covers each lookup structure, over several blocks, with goroutines racing to build it.
func TestLongLists(t *testing.T) {
	const rows = 2*blockRows + 5
	g := newGenerator(1)
	for name, draw := range map[string]func(n int64) types.Value{
		"a":    types.IntValue,
		"b":    func(n int64) types.Value { return types.IntValue(n << 50) },
		"d":    func(n int64) types.Value { return types.FloatValue(float64(n) / 7) },
		"wide": func(n int64) types.Value { return types.Value{Hi: n % 50, Lo: uint64(n / 50)} },
		"s":    func(n int64) types.Value { return types.BytesValue(fmt.Sprint(n)) },
	} {
		listed, values, inList := make([]types.Value, 700), make([]types.Value, rows), map[types.Value]bool{}
		for i := range listed {
			listed[i] = draw(g.Int64N(2000) - 1000)
			inList[listed[i]] = true
		}
		for i := range values {
			values[i] = pick(g, types.Null, draw(g.Int64N(3000)-1500), draw(g.Int64N(3000)-1500))
		}
		for operator, member := range map[string]bool{" IN $x": true, " NOT IN $x": false} {
			e, err := Parse(name+operator, testFields, Params{"x": listOf(vectorLike(name, listed...))})
			if err != nil {
				t.Fatal(err)
			}
			column := vectorLike(name, values...)
			checkSelect(t, e, rows, func(int) *vec.Vector { return column },
				func(i int) bool { return !values[i].Null && inList[values[i]] == member })
		}
	}
}

func TestLongListOfRows(t *testing.T) {
	g := newGenerator(2)
	a, b := make([]int32, 3000), make([]int64, 3000)
	for i := range a {
		a[i], b[i] = g.Int32N(3), g.Int64N(1000)
	}
	columns := map[int]*vec.Vector{field("a").ID: vec.Of(field("a").Type, a), field("b").ID: vec.Of(field("b").Type, b)}
	e := mustParse(t, "(a, b) IN ("+repeated(200, "(0, %[1]d), (2, %[1]d)", ",")+") OR a = 1 AND b > 900")
	if d := bestGroups(e.(Or)); d == nil || d.fieldID != field("b").ID {
		t.Error("the rows are not byValue by their selective column")
	}
	checkSelect(t, e, len(a), func(id int) *vec.Vector { return columns[id] },
		func(i int) bool { return a[i] != 1 && b[i]%3 == 0 && b[i] < 600 || a[i] == 1 && b[i] > 900 })
}

func checkSelect(t *testing.T, e Expr, rows int, column func(int) *vec.Vector, selected func(row int) bool) {
	t.Helper()
	var want []int32
	for i := range rows {
		if selected(i) {
			want = append(want, int32(i))
		}
	}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if got, err := Select(e, rows, column); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s selects %d rows, want %d", e, len(got), len(want))
			}
		})
	}
	group.Wait()
}

func TestUnmarshalRefusesDamage(t *testing.T) {
	data := Marshal(mustParse(t, "a IN (1, 5) AND (s LIKE '%x' OR a < b OR wide > 1e20)"))
	for length := range data {
		if _, err := Unmarshal(data[:length], testFields); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("cut to %d bytes: %v", length, err)
		}
	}
	retyped := slices.Clone(testFields)
	retyped[0].Type = field("b").Type
	for _, fields := range [][]types.Field{testFields[1:], retyped} {
		if _, err := Unmarshal(data, fields); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("other fields: %v", err)
		}
	}
}

// fuzzExprs checks that read fails with an error of ours, or gives an expression that is safe to use.
func fuzzExprs(f *testing.F, read func(data []byte) (Expr, error)) {
	g := newGenerator(3)
	columns := g.columnsOf(g.rows(8))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		e, err := read(data)
		if err != nil {
			if errs.Kind(err) == nil {
				t.Fatal(err)
			}
			return
		}
		if _, err := roundTrip(e); err != nil {
			t.Fatal(err)
		}
		MayMatch(e, func(types.Field) types.Stats { return types.UnknownStats(8) })
		bound := Bind(e, func(f types.Field) (types.Value, bool) { return types.Null, position(f) < 0 })
		if _, err := Select(bound, 8, columns); err != nil && errs.Kind(err) == nil {
			t.Fatal(err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range append(cases(normalForms), cases(refusals)...) {
		f.Add([]byte(c[0]))
	}
	fuzzExprs(f, func(data []byte) (Expr, error) {
		if _, err := ParseOrder(string(data), testFields); err != nil && errs.Kind(err) == nil {
			return nil, err
		}
		return Parse(string(data), testFields, testParams)
	})
}

func FuzzUnmarshal(f *testing.F) {
	for _, c := range cases(normalForms) {
		f.Add(Marshal(mustParse(f, c[0])))
	}
	fuzzExprs(f, func(data []byte) (Expr, error) { return Unmarshal(data, testFields) })
}
