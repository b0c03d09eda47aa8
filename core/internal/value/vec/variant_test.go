package vec_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/variant"
	"paimonidx/core/internal/value/vec"
)

// shreddedSample returns {"a":1,"b":"x"}, {"a":2,"l":["y",7]} and NULL.
func shreddedSample(t testing.TB) *vec.Vector {
	parts, err := types.ParseType(`ROW<metadata BYTES, value BYTES, typed_value ROW<
		a ROW<value BYTES, typed_value DECIMAL(9, 0)>, l ROW<typed_value ARRAY<ROW<value BYTES, typed_value STRING>>>>>`)
	if err != nil {
		t.Fatal(err)
	}
	b := array.NewBuilder(memory.DefaultAllocator, types.ToArrow(parts))
	err = b.UnmarshalJSON([]byte(`[
		{"metadata": "AQIAAQJhYg==", "value": "AgEBAAIFeA==", "typed_value": {"a": {"value": "DAE="}}},
		{"metadata": "AQAA", "typed_value": {"a": {"typed_value": "2"}, "l": {"typed_value": [{"typed_value": "y"}, {"value": "DAc="}]}}},
		null]`))
	if err != nil {
		t.Fatal(err)
	}
	v, err := vec.Import(b.NewArray(), types.Field{Type: parts}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func FuzzAssembleVariants(f *testing.F) {
	sample := shreddedSample(f)
	if _, err := vec.AssembleVariants(sample, types.NewVariant()); err != nil {
		f.Fatal(err)
	}
	f.Add(vec.AppendEncoded(nil, vec.Batch{Len: sample.Len, Columns: []*vec.Vector{sample}}))
	asJSON := arrow.NewSchema([]arrow.Field{{Type: arrow.BinaryTypes.String}}, nil)
	path, _ := variant.ParsePath("$.a")
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		b, err := vec.DecodeBatch(data, []*types.Type{sample.Type})
		if err != nil {
			return
		}
		if b.Columns[0], err = vec.AssembleVariants(b.Columns[0], types.NewVariant()); err != nil {
			return
		}
		if _, err := vec.VariantGet(b.Columns[0], path, &types.Type{Kind: types.Int}, true); err != nil {
			t.Fatal(err)
		}
		texts, err := vec.Reshape(asJSON, b)
		for row := range b.Len {
			if err != nil || !texts.Columns[0].IsNull(row) && !json.Valid(texts.Columns[0].Bytes(row)) {
				t.Fatalf("row %d is not JSON: %v", row, err)
			}
		}
	})
}

func BenchmarkVariant(b *testing.B) {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range 1 << 16 {
		texts.Append(fmt.Sprintf(`{"id": %d, "user": {"name": "user %d", "age": %d}, "tags": ["a", "b"], "price": %d.25}`, i, i, i%90, i))
	}
	column, field := texts.NewStringArray(), types.Field{Type: types.NewVariant()}
	v, _ := vec.Import(column, field, 0)
	path, _ := variant.ParsePath("$.user.age")
	asJSON := arrow.NewSchema([]arrow.Field{{Type: arrow.BinaryTypes.String}}, nil)
	for name, run := range map[string]func() (any, error){
		"parse": func() (any, error) { return vec.Import(column, field, 0) },
		"check": func() (any, error) { return vec.AssembleVariants(v, field.Type) },
		"get":   func() (any, error) { return vec.VariantGet(v, path, &types.Type{Kind: types.Int}, false) },
		"spell": func() (any, error) { return vec.Reshape(asJSON, vec.Batch{Len: v.Len, Columns: []*vec.Vector{v}}) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(column.ValueBytes())))
			for b.Loop() {
				if _, err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
