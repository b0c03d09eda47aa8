package aggregate

import (
	"errors"
	"math"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
)

func TestOverflowIsAnErrorUnlessItIsAllowed(t *testing.T) {
	number := func(n int64) Value { return Value{}.become(made{number: types.IntValue(n)}) }
	for _, c := range []struct {
		function     string
		t            types.Type
		x, y, result int64
	}{
		{"sum", types.Type{Kind: types.TinyInt}, 100, 100, -56},
		{"sum", types.Type{Kind: types.BigInt}, math.MaxInt64, 1, math.MinInt64},
		{"sum", types.Type{Kind: types.Decimal, Precision: 4}, 9999, 1, 10000},
		{"sum", types.Type{Kind: types.Decimal, Precision: 18}, 1 - 1e18, -1, -1e18},
		{"product", types.Type{Kind: types.Int}, 1 << 30, 3, -1 << 30},
		{"product", types.Type{Kind: types.BigInt}, math.MinInt64 + 1, 3, math.MinInt64 + 3},
	} {
		add := func(options meta.Options, y int64) (Value, error) {
			f, err := New(c.function, types.Field{Name: "n", Type: &c.t}, options)
			if err != nil {
				t.Fatal(err)
			}
			return f.Add(number(c.x), number(y))
		}
		if _, err := add(nil, 0); err != nil {
			t.Errorf("%+v, with 0: %v", c, err)
		}
		if _, err := add(nil, c.y); !errors.Is(err, errs.ErrInvalidInput) {
			t.Errorf("%+v: got %v, want an overflow", c, err)
		}
		got, err := add(meta.Options{"fields.n." + c.function + ".fail-on-overflow": "false"}, c.y)
		if err != nil || got.Scalar() != types.IntValue(c.result) {
			t.Errorf("%+v: got %v, %v", c, got.Scalar(), err)
		}
	}
}
