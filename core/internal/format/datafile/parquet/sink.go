package parquet

import (
	"math"
	"slices"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// text is a growing list of byte strings.
type text struct {
	offsets []int32 // one more than there are strings
	data    []byte
}

func (t *text) reset() { t.offsets, t.data = append(t.offsets[:0], 0), t.data[:0] }

func (t *text) len() int { return len(t.offsets) - 1 }

func (t *text) at(i int) []byte { return t.data[t.offsets[i]:t.offsets[i+1]] }

func (t *text) add(value []byte) error {
	if len(t.data)+len(value) > math.MaxInt32 {
		return vec.ErrTooLarge
	}
	t.push(value)
	return nil
}

// push is add for a list that is known to stay small.
func (t *text) push(value []byte) {
	t.data = append(t.data, value...)
	t.offsets = append(t.offsets, int32(len(t.data)))
}

// extend adds n strings of at most size bytes in all. The caller stores their ends, writes their bytes
// from the old length of t.data on in the returned buffer, which has slack, and then calls finishExtend.
func (t *text) extend(n, size int) (ends []int32, data []byte, err error) {
	if len(t.data)+size > math.MaxInt32 {
		return nil, nil, vec.ErrTooLarge
	}
	t.data = doubled(t.data, size+slack)
	t.offsets = doubled(t.offsets, n)[:len(t.offsets)+n]
	return t.offsets[len(t.offsets)-n:], t.data[:cap(t.data)], nil
}

func (t *text) finishExtend() { t.data = t.data[:t.offsets[t.len()]] }

// doubled makes room for n more elements, at least doubling the capacity if it has to move them.
func doubled[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, max(n, cap(s)))
}

// sink collects the values of one column that are not NULL, in their in-memory form.
type sink struct {
	conversion
	fixed []byte // for a fixed-width type
	text  text   // for text and binary
}

func (s *sink) start(leaf *node, t *types.Type) (err error) {
	s.fixed = nil
	s.text.reset()
	s.conversion, err = newConversion(leaf, t)
	return err
}

// size returns the bytes of the values so far.
func (s *sink) size() int64 { return int64(len(s.fixed) + len(s.text.data)) }

// extend adds n fixed-width values and returns their memory.
func (s *sink) extend(n int) []byte {
	start := len(s.fixed)
	s.fixed = doubled(s.fixed, n*s.width)[:start+n*s.width]
	return s.fixed[start:]
}

// finish gives v its values, moving them to the rows that v.Nulls does not flag, with zeros
// in the others. The buffer of fixed-width values must be from a, and have room for all rows.
func (s *sink) finish(a *vec.Arena, v *vec.Vector) {
	stored := s.text.len()
	if s.width > 0 {
		stored = len(s.fixed) / s.width
	}
	if stored == v.Len {
		v.Nulls = nil
	}
	if s.width > 0 {
		v.Data = s.fixed[:v.Len*s.width]
		if v.Nulls != nil {
			kernelsOf(s.width).spread(v.Data, v.Nulls, stored)
		}
		return
	}
	v.Data, v.Offsets = a.Bytes(len(s.text.data)), vec.Make[int32](a, v.Len+1)
	copy(v.Data, s.text.data)
	if v.Nulls == nil {
		copy(v.Offsets, s.text.offsets)
		return
	}
	v.Offsets[0] = 0
	next := 0
	for i, null := range vec.Raw(v.Nulls) {
		next += int(null ^ 1)
		v.Offsets[i+1] = s.text.offsets[next]
	}
}

// kernels move fixed-width values of one size.
type kernels struct {
	// gather sets dst[i] to src[positions[i]], and reports whether every position was within src.
	gather func(dst, src []byte, positions []uint32) bool
	// spread moves the first stored values to the rows that are not NULL, and zeroes the others.
	spread func(data []byte, nulls []bool, stored int)
}

var kernelsBySize = [...]kernels{
	1:  {gather[uint8], spread[uint8]},
	2:  {gather[uint16], spread[uint16]},
	4:  {gather[uint32], spread[uint32]},
	8:  {gather[uint64], spread[uint64]},
	16: {gather[vec.Int128], spread[vec.Int128]},
}

func kernelsOf(width int) *kernels { return &kernelsBySize[width] }

func gather[T vec.Fixed](dst, src []byte, positions []uint32) bool {
	out, values := vec.View[T](dst)[:len(positions)], vec.View[T](src)
	for i, at := range positions {
		if int(at) >= len(values) {
			return false
		}
		out[i] = values[at]
	}
	return true
}

func spread[T vec.Fixed](data []byte, nulls []bool, stored int) {
	values := vec.View[T](data)[:len(nulls)]
	flags := vec.Raw(nulls)
	var choice [2]T // the value and a zero: indexing is quicker than a branch that cannot be predicted
	row := len(flags) - 1
	for ; row >= stored && stored > 0; row-- {
		choice[0] = values[stored-1]
		values[row] = choice[flags[row]&1]
		stored -= int(flags[row] ^ 1)
	}
	if stored == 0 {
		clear(values[:row+1])
	}
}
