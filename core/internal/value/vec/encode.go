package vec

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"unsafe"

	"paimonidx/core/internal/value/types"
)

// An encoded batch is its columns as they lie in memory, for spill files and the blocks of a distributed build:
//
//	batch  = rows:uint64 vector…
//	vector = section(Nulls) section(Offsets, from zero) section(Data) vector…   (one for each child)
//	section = length:uint64 bytes, padded with zeros to a multiple of 8

var errBadBatch = errors.New("an encoded batch is cut short or inconsistent")

// AppendEncoded appends b in the form that DecodeBatch reads.
func AppendEncoded(dst []byte, b Batch) []byte {
	dst = binary.LittleEndian.AppendUint64(slices.Grow(dst, int(b.Size())+48*len(b.Columns)), uint64(b.Len))
	for _, v := range b.Columns {
		dst = appendVector(dst, v)
	}
	return dst
}

func appendVector(dst []byte, v *Vector) []byte {
	var offsets []int32
	if hasOffsets(v.Type) {
		if offsets = v.Offsets[:v.Len+1]; offsets[0] != 0 {
			offsets = make([]int32, v.Len+1)
			shiftOffsets(offsets, v.Offsets, -v.Offsets[0])
		}
	}
	data := v.Data[:v.Len*v.Type.Width()]
	if v.Type.IsBytes() {
		data = v.Data[v.Offsets[0]:v.Offsets[v.Len]]
	}
	for _, section := range [][]byte{Raw(v.Nulls), Raw(offsets), data} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(len(section)))
		dst = append(append(dst, section...), make([]byte, -len(section)&7)...)
	}
	for _, child := range v.Children {
		dst = appendVector(dst, child.Slice(v.extent(0, v.Len)))
	}
	return dst
}

// DecodeBatch reads one encoded batch whose columns have the types ts. The result
// may share memory with data. An error has no kind: the caller names the file.
func DecodeBatch(data []byte, ts []*types.Type) (Batch, error) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > math.MaxInt32 {
		return Batch{}, errBadBatch
	}
	b := Batch{Len: int(binary.LittleEndian.Uint64(data)), Columns: make([]*Vector, len(ts))}
	r := batchDecoder{rest: aligned(data[8:], 8)}
	for c, t := range ts {
		if b.Columns[c] = r.vector(t, b.Len); r.damaged {
			return Batch{}, errBadBatch
		}
	}
	if len(r.rest) > 0 {
		return Batch{}, errBadBatch
	}
	return b, nil
}

// aligned returns data, or a copy if it does not start where values of that width may.
func aligned(data []byte, width int) []byte {
	if len(data) == 0 || uintptr(unsafe.Pointer(&data[0]))%uintptr(min(width, 8)) == 0 {
		return data
	}
	moved := (*Arena)(nil).Bytes(len(data))
	copy(moved, data)
	return moved
}

type batchDecoder struct {
	rest    []byte
	damaged bool
}

func (r *batchDecoder) require(sound bool) bool {
	r.damaged = r.damaged || !sound
	return !r.damaged
}

func (r *batchDecoder) section() []byte {
	if !r.require(len(r.rest) >= 8 && binary.LittleEndian.Uint64(r.rest) <= uint64(len(r.rest)-8)&^7) {
		return nil
	}
	n, body := int(binary.LittleEndian.Uint64(r.rest)), r.rest[8:]
	r.rest = body[(n+7)&^7:]
	return body[:n:n]
}

func (r *batchDecoder) vector(t *types.Type, rows int) *Vector {
	nulls, offsets, data := r.section(), r.section(), r.section()
	v := &Vector{Type: t, Len: rows, Nulls: ifAny(View[bool](nulls)), Data: data}
	r.require((len(nulls) == 0 || len(nulls) == rows) && orAll(nulls)&^lowBits == 0)
	r.require(t.Kind != types.Boolean || orAll(data)&^lowBits == 0)
	size, childRows := rows*t.Width(), rows
	if hasOffsets(t) {
		v.Offsets = View[int32](offsets)
		if !r.require(len(offsets) == 4*(rows+1) && v.Offsets[0] == 0 && ascending(v.Offsets)) {
			return nil
		}
		childRows = int(v.Offsets[rows])
	}
	if t.IsBytes() {
		size = childRows
	}
	r.require(len(data) == size)
	for _, field := range t.Children {
		v.Children = append(v.Children, r.vector(field.Type, childRows))
	}
	return v
}
