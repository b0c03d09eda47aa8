package vec

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
)

// Reshape readies b for Export under a schema that types.Forms has changed. The result shares memory with b.
func Reshape(schema *arrow.Schema, b Batch) (Batch, error) {
	var err error
	b.Columns, err = reshapeEach(b.Columns, func(c int) arrow.DataType { return schema.Field(c).Type })
	return b, err
}

// reshapeEach returns vectors itself if none of them changes.
func reshapeEach(vectors []*Vector, typeOf func(int) arrow.DataType) ([]*Vector, error) {
	out := vectors
	for i, v := range vectors {
		if !v.Type.IsNested() {
			continue
		}
		changed, err := reshape(v, typeOf(i))
		if err != nil {
			return nil, err
		}
		if changed != v {
			out = slices.Clone(out)
			out[i] = changed
		}
	}
	return out, nil
}

func reshape(v *Vector, dataType arrow.DataType) (*Vector, error) {
	switch t := dataType.(type) {
	case *arrow.StringType:
		return variantsAsJSON(v)
	case *arrow.FixedSizeListType:
		return padVectors(v)
	case *arrow.MapType:
		dataType = t.Elem()
	}
	if v.Type.IsVariant() {
		return v.withPlainParts(v.Type, v.Children[0], v.Children[1]), nil
	}
	if !types.AnyHolds(v.Type.Children, func(t *types.Type) bool { return t.IsVariant() || t.IsVector() }) {
		return v, nil
	}
	out, err := withoutHidden(v)
	if err != nil {
		return nil, err
	}
	members := dataType.(arrow.NestedType).Fields()
	out.Children, err = reshapeEach(out.Children, func(c int) arrow.DataType { return members[c].Type })
	for c, child := range out.Children {
		if needsValue(v.Type, c) { // its NULLs lie under those of v, and Arrow's casts would refuse them
			out.Children[c] = child.as(child.Type)
			out.Children[c].Nulls = nil
		}
	}
	return out, err
}

// padVectors gives the NULL rows of a VECTOR as many elements as the others have, as fixed_size_list demands.
func padVectors(v *Vector) (*Vector, error) {
	length := v.Type.Length
	if v.Len*length > math.MaxInt32 {
		return nil, ErrTooLarge
	}
	if err := v.CheckLengths(); err != nil {
		return nil, errs.Invalid("%w; read the column as lists", err)
	}
	if v.Nulls == nil {
		return v, nil
	}
	element := v.Children[0].Type
	zeros := &Vector{Type: element, Len: length, Data: (*Arena)(nil).Bytes(length * element.Width())}
	out, spans := *v, []span(nil)
	out.Offsets = make([]int32, v.Len+1)
	for row := range v.Len {
		s := span{zeros, 0, length}
		if !v.IsNull(row) {
			s = span{v.Children[0], int(v.Offsets[row]), int(v.Offsets[row+1])}
		}
		spans, out.Offsets[row+1] = extend(spans, s), int32((row+1)*length)
	}
	elements, err := join(nil, element, spans)
	out.Children = []*Vector{elements}
	return &out, err
}
