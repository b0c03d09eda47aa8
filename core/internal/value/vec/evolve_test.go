package vec_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

func inZone(t *testing.T, zone *time.Location) {
	old := time.Local
	time.Local = zone
	t.Cleanup(func() { time.Local = old })
}

// The expected values are those of Paimon Java. "!" marks a part of the text of a refusal.
func TestEvolveMatchesJava(t *testing.T) {
	inZone(t, time.UTC)
	n, f, s := types.IntValue, types.FloatValue, types.BytesValue
	for _, c := range []struct {
		from     string
		value    types.Value
		to, want string
	}{
		{"TINYINT", n(-7), "BIGINT", "-7"},
		{"INT", n(383), "TINYINT", "127"},
		{"INT", n(16777217), "FLOAT", "16777216.0"},
		{"INT", n(-2), "BOOLEAN", "TRUE"},
		{"INT", n(-12), "DECIMAL(4, 2)", "-12.00"},
		{"INT", n(100), "DECIMAL(4, 2)", "NULL"},
		{"INT", n(100), "DECIMAL(4, 2) NOT NULL", "!does not fit"},
		{"INT", n(12345), "CHAR(3)", "'123'"},
		{"INT", n(1), "TIMESTAMP(3)", "!from INT to TIMESTAMP(3)"},
		{"BOOLEAN", n(1), "DECIMAL(2, 1)", "1.0"},
		{"BOOLEAN", n(0), "STRING", "'false'"},
		{"FLOAT", f(0.1), "DOUBLE", "0.10000000149011612"},
		{"FLOAT", f(0.1), "DECIMAL(12, 10)", "0.1000000015"},
		{"DOUBLE", f(-2.675), "DECIMAL(3, 2)", "-2.68"},
		{"DOUBLE", f(math.NaN()), "DECIMAL(3, 2)", "!'NaN' cannot be cast"},
		{"DOUBLE", f(math.NaN()), "INT", "0"},
		{"DOUBLE", f(-1.9), "INT", "-1"},
		{"DOUBLE", f(1e30), "BIGINT", "9223372036854775807"},
		{"DOUBLE", f(1e30), "SMALLINT", "-1"},
		{"DOUBLE", f(1e7), "STRING", "'1.0E7'"},
		{"DOUBLE", f(100), "STRING", "'100.0'"},
		{"DECIMAL(5, 3)", n(-1995), "DECIMAL(3, 2)", "-2.00"},
		{"DECIMAL(5, 3)", n(9995), "DECIMAL(3, 2)", "NULL"},
		{"DECIMAL(5, 3)", n(-1995), "INT", "-1"},
		{"DECIMAL(38, 20)", n(15e17), "DOUBLE", "0.015"},
		{"DECIMAL(5, 3)", n(-50), "STRING", "'-0.050'"},
		{"STRING", s("é語😀"), "VARCHAR(2)", "'é語'"},
		{"CHAR(1)", s("é"), "CHAR(3)", "'é  '"},
		{"STRING", s("é"), "BINARY(3)", "X'C3A900'"},
		{"BYTES", s("abc"), "VARBINARY(2)", "X'6162'"},
		{"BYTES", s("\xff"), "STRING", "!X'FF'"},
		{"STRING", s("-7.9"), "INT", "-7"},
		{"STRING", s("300"), "TINYINT", "!'300'"},
		{"STRING", s("1.005"), "DECIMAL(3, 2)", "1.01"},
		{"STRING", s("1e3"), "DOUBLE", "1000.0"},
		{"STRING", s("YES"), "BOOLEAN", "TRUE"},
		{"STRING", s("1969-12-31"), "DATE", "DATE '1969-12-31'"},
		{"DATE", n(-1), "TIMESTAMP(6)", "TIMESTAMP '1969-12-31 00:00:00'"},
		{"DATE", n(-1), "STRING", "'1969-12-31'"},
		{"TIMESTAMP(9)", n(-1), "DATE", "DATE '1969-12-31'"},
		{"TIMESTAMP(9)", n(-1), "TIME(3)", "TIME '23:59:59.999'"},
		{"TIMESTAMP(9)", n(-1), "TIMESTAMP(4)", "TIMESTAMP '1969-12-31 23:59:59.9999'"},
		{"TIMESTAMP(3)", n(-1), "TIMESTAMP(0)", "TIMESTAMP '1969-12-31 23:59:59'"},
		{"TIMESTAMP(3)", n(1), "TIMESTAMP_LTZ(6)", "TIMESTAMP '1970-01-01 00:00:00.001+00:00'"},
		{"TIMESTAMP(3)", n(1e14), "TIMESTAMP(9)", "!cannot be cast"},
		{"TIMESTAMP(6)", n(1000), "STRING", "'1970-01-01 00:00:00.001000'"},
	} {
		v := vec.FromValues(vectest.Type(c.from), []types.Value{types.Null, c.value})
		got, err := vec.Evolve(vec.NewArena(vectest.Dirty{}), v, vectest.Type(c.to))
		if part, refused := strings.CutPrefix(c.want, "!"); !refused {
			expect(t, []string{"NULL", c.want})(got, err)
		} else if !errors.Is(err, errs.ErrUnsupported) || !strings.Contains(err.Error(), part) {
			t.Errorf("%s to %s: got %v, want %q", c.from, c.to, err, part)
		}
	}
}

func TestEvolveRefusesZoneCastsOutsideUTC(t *testing.T) {
	inZone(t, time.FixedZone("CET", 3600))
	_, err := vec.Evolve(nil, vec.Of(vectest.Type("TIMESTAMP(3)"), []int64{0}), vectest.Type("TIMESTAMP_LTZ(3)"))
	if !errors.Is(err, errs.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestEvolveMatchesMembersByID(t *testing.T) {
	rowOf := func(members ...types.Field) *types.Type { return &types.Type{Kind: types.Row, Children: members} }
	number, word := vectest.Type("INT"), vectest.Type("STRING")
	rows := &vec.Vector{
		Type: rowOf(types.Field{ID: 1, Name: "a", Type: number}, types.Field{ID: 2, Name: "b", Type: word}),
		Len:  3, Nulls: []bool{false, false, true},
		Children: []*vec.Vector{
			vec.Of(number, []int32{1, 2, 3}),
			vec.FromValues(word, []types.Value{{Bytes: "sliced off"}, {Bytes: "20"}, {Bytes: "under a NULL"}}),
		},
	}
	list := &vec.Vector{Type: types.ArrayOf(rows.Type), Len: 1, Offsets: []int32{1, 3}, Children: []*vec.Vector{rows}}
	to := rowOf(types.Field{ID: 2, Name: "renamed", Type: number}, types.Field{ID: 3, Name: "a", Type: number})
	expect(t, []string{"[(20, NULL), NULL]"})(vec.Evolve(nil, list, types.ArrayOf(to)))
}

// Any pair of types gives a refusal, or a vector of the new type whose rows do not depend on their neighbours.
func TestEvolveWorksRowByRow(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, a *vec.Arena, v *vec.Vector) {
		for range 10 {
			to := vectest.RandomType(r, r.IntN(2))
			whole, err := vec.Evolve(a, v, to)
			if errors.Is(err, errs.ErrUnsupported) {
				continue
			}
			if err != nil || whole.Type != to {
				t.Fatalf("to %s: %v", to, err)
			}
			for i, row := range vectest.Rows(whole) {
				expect(t, []string{row})(vec.Evolve(nil, v.Slice(i, i+1), to))
			}
		}
	})
}
