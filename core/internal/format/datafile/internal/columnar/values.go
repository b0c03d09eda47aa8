package columnar

import "paimonidx/core/internal/value/vec"

// Values collects the values of one column that are not NULL, in their in-memory form.
type Values struct {
	Width int // of a value; 0 for text and binary
	Fixed []byte
	Text  Text
}

// Start begins a column.
func (s *Values) Start(width int) {
	s.Width, s.Fixed = width, nil
	s.Text.Reset()
}

// Size returns the bytes of the values so far.
func (s *Values) Size() int64 { return int64(len(s.Fixed) + len(s.Text.Data)) }

// Extend adds n fixed-width values and returns their memory.
func (s *Values) Extend(n int) []byte {
	start := len(s.Fixed)
	s.Fixed = Doubled(s.Fixed, n*s.Width)[:start+n*s.Width]
	return s.Fixed[start:]
}

// Finish gives v its values, moving them to the rows that v.Nulls does not flag, with zeros
// in the others. The buffer of fixed-width values must be from a, and have room for all rows.
func (s *Values) Finish(a *vec.Arena, v *vec.Vector) {
	stored := s.Text.Len()
	if s.Width > 0 {
		stored = len(s.Fixed) / s.Width
	}
	if stored == v.Len {
		v.Nulls = nil
	}
	if s.Width > 0 {
		v.Data = s.Fixed[:v.Len*s.Width]
		if v.Nulls != nil {
			kernelsBySize[s.Width].spread(v.Data, v.Nulls, stored)
		}
		return
	}
	v.Data, v.Offsets = a.Bytes(len(s.Text.Data)), vec.Make[int32](a, v.Len+1)
	copy(v.Data, s.Text.Data)
	if v.Nulls == nil {
		copy(v.Offsets, s.Text.Offsets)
		return
	}
	v.Offsets[0] = 0
	next := 0
	for i, null := range vec.Raw(v.Nulls) {
		next += int(null ^ 1)
		v.Offsets[i+1] = s.Text.Offsets[next]
	}
}

// kernels move fixed-width values of one size.
type kernels struct {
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

// Gather sets dst[i] to src[positions[i]], for values of a width. It reports whether every position was within src.
func Gather(width int, dst, src []byte, positions []uint32) bool {
	return kernelsBySize[width].gather(dst, src, positions)
}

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
