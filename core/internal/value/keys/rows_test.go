package keys_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"paimonidx/core/internal/value/keys"
	. "paimonidx/core/internal/value/keys/keystest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

func rowShapes() [][]*types.Type { return append(Shapes(), Types("BYTES", "INT")) }

func TestOrderedBytesAndCompareRowsFollowKeyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, ts := range rowShapes() {
		m := Random(rng, ts, 200)
		columns, _ := m.Columns(0, len(m.Rows))
		for range 500 {
			i, j := rng.IntN(len(m.Rows)), rng.IntN(len(m.Rows))
			want := Compare(m.Rows[i].Key, m.Rows[j].Key)
			x, y := keys.AppendOrdered(nil, columns, i), keys.AppendOrdered(nil, columns, j)
			if bytes.Compare(x, y) != want || keys.CompareRows(columns, i, columns, j) != want ||
				want != 0 && bytes.HasPrefix(x, y) {
				t.Fatalf("%v: %v against %v", ts, m.Rows[i].Key, m.Rows[j].Key)
			}
		}
	}
}

func TestSortRowsIsAStableSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for _, ts := range rowShapes() {
		for _, n := range []int{0, 1, 30, 1500} {
			m := Random(rng, ts, n)
			orders := make([]keys.Order, len(ts))
			for i := range orders {
				orders[i] = keys.Order{Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0}
			}
			want := make([]int32, n)
			for i := range want {
				want[i] = int32(i)
			}
			slices.SortStableFunc(want, func(i, j int32) int { return compareBy(orders, m.Rows[i].Key, m.Rows[j].Key) })
			if columns, _ := m.Columns(0, n); !slices.Equal(keys.SortRows(columns, orders), want) {
				t.Fatalf("%d rows of %v by %v are misordered", n, ts, orders)
			}
		}
	}
}

func compareBy(orders []keys.Order, x, y []types.Value) int {
	for i, o := range orders {
		order := x[i].Compare(y[i])
		if null := x[i].Null || y[i].Null; null && !o.NullsFirst || !null && o.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func TestTableFindsTheLastMatchingRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for _, ts := range rowShapes() {
		const size = 700
		m := Random(rng, ts, 2*size)
		identity := func(row int) (key [9]types.Value) {
			for i, v := range m.Rows[row].Key {
				if key[i] = v; ts[i].IsFloat() && v == types.FloatValue(negativeZero) {
					key[i] = types.FloatValue(0)
				}
			}
			return key
		}
		last := map[[9]types.Value]int32{}
		for row := range size {
			last[identity(row)] = int32(row) + 1
		}
		held, _ := m.Columns(0, size)
		probes, _ := m.Columns(0, 2*size)
		table, found := keys.NewTable(held), make([]int32, 2*size)
		table.Find(probes, found)
		var distinct []int32
		for row, got := range found {
			if got != last[identity(row)]-1 {
				t.Fatalf("%v: %v is found at %d", ts, m.Rows[row].Key, got)
			}
			if got == int32(row) {
				distinct = append(distinct, got)
			}
		}
		if !slices.Equal(table.Distinct(), distinct) {
			t.Fatalf("%v: wrong distinct rows", ts)
		}
	}
}

func TestMatchIgnoresNaNPayloadsAndWhatLiesUnderNull(t *testing.T) {
	x := []*vec.Vector{vec.Of(Types("DOUBLE")[0], []float64{math.NaN(), 0, 1})}
	y := []*vec.Vector{vec.Of(Types("DOUBLE")[0], []float64{math.Float64frombits(0xfff8000000000123), negativeZero, 2})}
	x[0].Nulls, y[0].Nulls = []bool{false, false, true}, []bool{false, false, true}
	found := make([]int32, 3)
	if keys.NewTable(x).Find(y, found); !slices.Equal(found, []int32{0, 1, 2}) {
		t.Errorf("found %v", found)
	}
}

func multiples(n int, of int64) []*vec.Vector {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(i) * of
	}
	return []*vec.Vector{vec.Of(Types("BIGINT")[0], values)}
}

func TestLargeTableLosesNoRowToItsFilter(t *testing.T) {
	found := make([]int32, 200_000)
	keys.NewTable(multiples(70_000, 3)).Find(multiples(len(found), 1), found)
	for i, got := range found {
		if i%3 == 0 && got != int32(i/3) || i%3 != 0 && got != -1 {
			t.Fatalf("%d is found at %d", i, got)
		}
	}
}

func BenchmarkTableFind(b *testing.B) {
	for name, rows := range map[string]int{"small": 1000, "large": 4_000_000} {
		b.Run(name, func(b *testing.B) {
			table, probes := keys.NewTable(multiples(rows, 11)), multiples(1_000_000, 1)
			found := make([]int32, probes[0].Len)
			for b.Loop() {
				table.Find(probes, found)
			}
		})
	}
}

func BenchmarkSortRows(b *testing.B) {
	columns := multiples(1_000_000, 0x1e3779b97f4a7c15)
	for b.Loop() {
		keys.SortRows(columns, nil)
	}
}
