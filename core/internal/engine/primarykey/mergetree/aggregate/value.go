package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Value is a value of any type. Most merges only choose among stored values, so it
// refers to a row of a vector until a function computes something new. The zero Value is NULL.
type Value struct {
	vector *vec.Vector
	row    int
	made   *made
}

// made is a computed value. It belongs to one accumulator, which may change it in place.
type made struct {
	number types.Value
	bytes  []byte
	items  []Value // an ARRAY's elements, a ROW's fields, or a MAP's keys and values in turn

	entries *entries        // in place of items
	bitmap  *roaring.Bitmap // in place of bytes
	tokens  map[string]bool // those of bytes
}

// At returns row i of v.
func At(v *vec.Vector, i int) Value {
	if v.IsNull(i) {
		return Value{}
	}
	return Value{vector: v, row: i}
}

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.vector == nil && v.made == nil }

// Scalar returns a value that is not nested.
func (v Value) Scalar() types.Value {
	switch {
	case v.vector != nil:
		return v.vector.Value(v.row)
	case v.made == nil:
		return types.Null
	case v.made.bytes != nil, v.made.bitmap != nil:
		return types.BytesValue(string(v.bytes()))
	}
	return v.made.number
}

func (v Value) bytes() []byte {
	switch {
	case v.made == nil:
		return v.vector.Bytes(v.row)
	case v.made.bitmap == nil:
		return v.made.bytes
	}
	v.made.bitmap.RunOptimize()
	data, _ := v.made.bitmap.ToBytes() // it writes to memory, which cannot fail
	return data
}

// items returns the parts of a nested value; NULL has none.
func (v Value) items() []Value {
	if e := v.entries(false); e != nil {
		return slices.Concat(e.items...)
	}
	if v.made != nil {
		return v.made.items
	}
	if v.vector == nil {
		return nil
	}
	start, end := v.row, v.row+1
	if v.vector.Type.Kind != types.Row {
		start, end = int(v.vector.Offsets[v.row]), int(v.vector.Offsets[v.row+1])
	}
	items := make([]Value, 0, (end-start)*len(v.vector.Children))
	for i := start; i < end; i++ {
		for _, child := range v.vector.Children {
			items = append(items, At(child, i))
		}
	}
	return items
}

// become returns the computed value m, in v's memory if v has any.
func (v Value) become(m made) Value {
	if v.made == nil {
		v = Value{made: new(made)}
	}
	*v.made = m
	return v
}

func nested(items []Value) Value { return Value{made: &made{items: items}} }

// identity returns a text that equal values of type t share, and no others.
func identity(t *types.Type, v Value) string { return string(appendIdentity(nil, t, v)) }

func appendIdentity(dst []byte, t *types.Type, v Value) []byte {
	if v.IsNull() {
		return append(dst, 0)
	}
	if dst = append(dst, 1); !t.IsNested() {
		s := v.Scalar()
		dst = binary.AppendUvarint(binary.AppendVarint(dst, s.Hi), s.Lo)
		return append(binary.AppendUvarint(dst, uint64(len(s.Bytes))), s.Bytes...)
	}
	items := v.items()
	dst = binary.AppendUvarint(dst, uint64(len(items)))
	for i, item := range items {
		dst = appendIdentity(dst, t.Children[i%len(t.Children)].Type, item)
	}
	return dst
}

// Build copies values of type t into a vector.
func Build(t *types.Type, values []Value) (*vec.Vector, error) {
	parts, numbers := []*vec.Vector{nil}, map[*vec.Vector]int32{}
	refs := make([]vec.Ref, len(values))
	var computed []Value
	for i, v := range values {
		switch {
		case v.made != nil:
			refs[i], computed = vec.Ref{Row: int32(len(computed))}, append(computed, v)
		case v.vector == nil:
			refs[i].Part = -1
		default:
			part, seen := numbers[v.vector]
			if !seen {
				part = int32(len(parts))
				numbers[v.vector], parts = part, append(parts, v.vector)
			}
			refs[i] = vec.Ref{Part: part, Row: int32(v.row)}
		}
	}
	var err error
	if parts[0], err = buildComputed(t, computed); err != nil {
		return nil, err
	}
	return vec.Gather(nil, parts, refs)
}

func buildComputed(t *types.Type, values []Value) (*vec.Vector, error) {
	if !t.IsNested() {
		scalars := make([]types.Value, len(values))
		for i, v := range values {
			scalars[i] = v.Scalar()
		}
		return vec.FromValues(t, scalars), nil
	}
	out := &vec.Vector{Type: t, Len: len(values), Children: make([]*vec.Vector, len(t.Children))}
	children, offsets := make([][]Value, len(t.Children)), []int32{0}
	for _, v := range values {
		for i, item := range v.items() {
			children[i%len(children)] = append(children[i%len(children)], item)
		}
		offsets = append(offsets, int32(len(children[0])))
	}
	if t.Kind != types.Row {
		out.Offsets = offsets
	}
	for c, child := range children {
		var err error
		if out.Children[c], err = Build(t.Children[c].Type, child); err != nil {
			return nil, err
		}
	}
	return out, nil
}
