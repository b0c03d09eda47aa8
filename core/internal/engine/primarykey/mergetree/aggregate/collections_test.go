package aggregate

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// Memory allocated stands for work here, since it does not depend on the machine's load.
func TestARecordCostsItsOwnSizeAndNotTheAccumulators(t *testing.T) {
	long, text := &types.Type{Kind: types.BigInt}, &types.Type{Kind: types.VarChar, Length: types.MaxLength}
	of := func(kind types.Kind, children ...*types.Type) *types.Type {
		t := &types.Type{Kind: kind}
		for i, child := range children {
			t.Children = append(t.Children, types.Field{ID: i, Name: "f" + strconv.Itoa(i), Type: child})
		}
		return t
	}
	number := func(i int) Value { return Value{}.become(made{number: types.IntValue(int64(i))}) }
	word := func(i int) Value { return Value{}.become(made{bytes: []byte(strconv.Itoa(i))}) }
	list := func(items ...Value) Value { return nested(items) }
	row, distinct, keyed := of(types.Row, long, text), options.Map{"fields.v.distinct": "true"}, options.Map{"fields.v.nested-key": "f0"}
	oneRow := func(i int) Value { return list(list(number(i), word(i))) }
	for _, c := range []struct {
		function string
		t        *types.Type
		options  options.Map
		value    func(int) Value
	}{
		{"collect", of(types.Array, long), nil, func(i int) Value { return list(number(i)) }},
		{"collect", of(types.Array, long), distinct, func(i int) Value { return list(number(i)) }},
		{"merge_map", of(types.Map, long, long), nil, func(i int) Value { return list(number(i), number(i)) }},
		{"merge_map_with_keytime", of(types.Map, long, row), nil, func(i int) Value { return list(number(i), list(number(i), word(i))) }},
		{"nested_update", of(types.Array, row), nil, oneRow},
		{"nested_update", of(types.Array, row), keyed, oneRow},
		{"nested_partial_update", of(types.Array, row), keyed, oneRow},
		{"listagg", text, distinct, word},
		{"rbm32", &types.Type{Kind: types.VarBinary}, nil, func(i int) Value {
			data, _ := roaring.BitmapOf(uint32(i) << 12).ToBytes()
			return Value{}.become(made{bytes: data})
		}},
	} {
		f, err := New(c.function, types.Field{Name: "v", Type: c.t}, c.options)
		allocated := func(records int) uint64 {
			var before, after runtime.MemStats
			var acc Value
			runtime.ReadMemStats(&before)
			for i := 0; i < records && err == nil; i++ {
				if acc, err = f.Add(acc, c.value(i)); err == nil && f.retract != nil && i%4 == 3 {
					acc, err = f.Retract(acc, c.value(i-2))
				}
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(300), allocated(3000); err != nil || many > 25*few {
			t.Errorf("%s %v: %d bytes, and %d for ten times the records; %v", c.function, c.options, few, many, err)
		}
	}
}
