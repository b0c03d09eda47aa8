package vec

import (
	"bytes"

	"paimonidx/core/internal/value/types"
)

// Slice returns rows start to end of v, sharing its memory.
func (v *Vector) Slice(start, end int) *Vector {
	if start == 0 && end == v.Len {
		return v
	}
	out := *v
	out.Len = end - start
	if v.Nulls != nil {
		out.Nulls = ifAny(v.Nulls[start:end])
	}
	switch {
	case v.Type.Kind == types.Row:
		out.Children = sliceEach(v.Children, start, end)
	case hasOffsets(v.Type):
		out.Offsets = v.Offsets[start : end+1]
	default:
		out.Data = v.Data[start*v.Type.Width() : end*v.Type.Width()]
	}
	return &out
}

// Slice returns rows start to end of b, sharing its memory.
func (b Batch) Slice(start, end int) Batch {
	return Batch{Len: end - start, Columns: sliceEach(b.Columns, start, end)}
}

func sliceEach(vectors []*Vector, start, end int) []*Vector {
	out := make([]*Vector, len(vectors))
	for i, v := range vectors {
		out[i] = v.Slice(start, end)
	}
	return out
}

func hasOffsets(t *types.Type) bool {
	return t.IsBytes() || t.Kind == types.Array || t.Kind == types.Map
}

// ifAny returns flags, or nil if none of them is set.
func ifAny(flags []bool) []bool {
	if firstSet(flags) < 0 {
		return nil
	}
	return flags
}

func firstSet(flags []bool) int { return bytes.IndexByte(Raw(flags), 1) }

// extent returns the part of Data (text, binary) or of Children (nested) that rows start to end use.
func (v *Vector) extent(start, end int) (from, to int) {
	if v.Type.Kind == types.Row {
		return start, end
	}
	return int(v.Offsets[start]), int(v.Offsets[end])
}

// Size returns the bytes that the rows of v occupy, leaving out the rest of any shared buffer.
func (v *Vector) Size() int64 { return v.sizeOf(0, v.Len) }

func (v *Vector) sizeOf(start, end int) int64 {
	rows := int64(end - start)
	size := rows * int64(v.Type.Width())
	if v.Nulls != nil {
		size += rows
	}
	if hasOffsets(v.Type) {
		size += 4 * (rows + 1)
	}
	if v.Type.IsBytes() {
		size += int64(v.Offsets[end] - v.Offsets[start])
	}
	for _, child := range v.Children {
		size += child.sizeOf(v.extent(start, end))
	}
	return size
}

// Size returns the bytes that the rows of b occupy.
func (b Batch) Size() int64 {
	var size int64
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}

// NullCount returns the number of NULL rows.
func (v *Vector) NullCount() int { return bytes.Count(Raw(v.Nulls), []byte{1}) }

// AllNull returns n NULLs of type t.
func AllNull(a *Arena, t *types.Type, n int) *Vector {
	v, _ := join(a, t, []span{{end: n}}) // holds no bytes, so it cannot be too large
	return v
}

func fill(flags []bool) {
	if len(flags) > 0 {
		flags[0] = true
		for done := 1; done < len(flags); done *= 2 {
			copy(flags[done:], flags[:done])
		}
	}
}
