package filter

import (
	"fmt"
	"strings"
	"testing"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

func BenchmarkParse(b *testing.B) {
	run := func(name, text string, params Params) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(text, testFields, params); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("key", "a = 7 AND b = $seven", testParams)
	g := newGenerator(1)
	for _, n := range []int{10_000, 100_000} {
		values := make([]int64, n)
		for i := range values {
			values[i] = g.Int64N(1e9)
		}
		listed := strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ")
		run(fmt.Sprint("list/", n), "b IN ("+listed+")", nil)
		run(fmt.Sprint("parameter/", n), "b IN $x", Params{"x": listOf(vec.Of(field("b").Type, values))})
		run(fmt.Sprint("ors/", n), repeated(n, "b = %d", " OR "), nil)
		run(fmt.Sprint("ands/", n), repeated(n, "b <> %d", " AND "), nil)
	}
}

func BenchmarkSelect(b *testing.B) {
	const rows, distinct = 1 << 16, 1_000_000
	g, columns := newGenerator(1), map[int]*vec.Vector{}
	for name, draw := range map[string]func(n int64) types.Value{
		"a": types.IntValue,
		"b": func(n int64) types.Value { return types.IntValue(n * 1000) },
		"d": func(n int64) types.Value { return types.FloatValue(float64(n)) },
		"s": func(n int64) types.Value { return types.BytesValue(fmt.Sprint("customer-", n)) },
	} {
		values := make([]types.Value, rows)
		for i := range values {
			values[i] = draw(g.Int64N(distinct))
		}
		columns[field(name).ID] = vectorLike(name, values...)
	}
	for _, c := range [][2]string{
		{"point", "a = 7"},
		{"range", "a BETWEEN 250000 AND 750000"},
		{"unequal", "a <> 7"},
		{"and", "a < 100000 AND s LIKE '%7%'"},
		{"or", "a < 100000 OR b < 100000000"},
		{"float", "d < 500000"},
		{"columns", "a < b"},
		{"bitmap", "a IN (" + repeated(10_000, "%d", ",") + ")"},
		{"hash", "b IN (" + repeated(10_000, "%d000", ",") + ")"},
		{"rows", "(a, b) IN (" + repeated(10_000, "(%d, 1)", ",") + ")"},
		{"text", "s = 'customer-123456'"},
		{"prefix", "s LIKE 'customer-1%'"},
		{"texts", "s IN (" + repeated(10_000, "'customer-%d'", ",") + ")"},
	} {
		e := mustParse(b, c[1])
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				if _, err := Select(e, rows, func(id int) *vec.Vector { return columns[id] }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
