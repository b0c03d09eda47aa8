package filter

import (
	"math"
	"math/bits"

	"paimonidx/core/internal/types"
	"paimonidx/core/internal/vec"
)

// lookup is the form of an In's ranges that kernels probe.
type lookup struct {
	// inverted says that the other fields describe the values that are not wanted, so that NOT IN is as fast as IN.
	inverted bool
	ranges   []Range

	// A narrow type has spans, and for several of them a bitmap or a hash set where one suits.
	spans  []span
	bitmap []uint64 // bit i stands for spans[0].first+i; the last bit is clear
	hashed *hashSet

	// Another type has a set if it has many ranges, all of them points.
	points map[string]struct{}
}

// span is a closed interval of ordinals.
type span struct{ first, last int64 }

func (s span) width() uint64 { return uint64(s.last - s.first) }

func (in *In) prepared() *lookup {
	in.once.Do(func() {
		l := &lookup{}
		if l.ranges, l.inverted = in.excluded(); !l.inverted {
			l.ranges = in.Domain.Ranges
		}
		if t := in.Field.Type; isNarrow(t) {
			l.prepareSpans(t)
		} else {
			l.preparePoints(t)
		}
		in.lookup = l
	})
	return in.lookup
}

func (l *lookup) prepareSpans(t *types.Type) {
	l.spans = make([]span, len(l.ranges))
	listed := true
	for i := range l.ranges {
		r := &l.ranges[i]
		first, last := r.Lo, r.Hi
		if !r.IsPoint() {
			first, last, _ = r.members(t)
		}
		l.spans[i] = span{first.Int(), last.Int()}
		listed = listed && l.spans[i].width() < 8 // both zeros, or neighbours that NOT IN ran together
	}
	if len(l.spans) < 2 {
		return
	}
	// A bitmap is worth building if it is tiny, or no larger than the hash set would be.
	whole := span{l.spans[0].first, l.spans[len(l.spans)-1].last}
	if whole.width() < uint64(4096+256*len(l.spans)) {
		l.bitmap = make([]uint64, (whole.width()+1)/64+1)
		for _, s := range l.spans {
			for i := uint64(s.first - whole.first); i <= uint64(s.last-whole.first); i++ {
				l.bitmap[i/64] |= 1 << (i % 64)
			}
		}
	} else if listed {
		l.hashed = newHashSet(l.spans)
	}
}

func (l *lookup) preparePoints(t *types.Type) {
	if len(l.ranges) < 2 {
		return
	}
	for i := range l.ranges {
		if !l.ranges[i].IsPoint() {
			return
		}
	}
	l.points = make(map[string]struct{}, len(l.ranges))
	for i := range l.ranges {
		v := l.ranges[i].Lo
		if t.Kind == types.Decimal {
			v.Bytes = string(vec.Raw([]vec.Int128{{Lo: v.Lo, Hi: v.Hi}}))
		}
		l.points[v.Bytes] = struct{}{}
	}
}

// hashSet is an open-addressing set behind a one-bit-a-key sieve. The sieve
// rejects most absent values without the mispredicted branch of a probe.
type hashSet struct {
	sieve      []uint64
	sieveShift uint8
	slots      []int64
	slotShift  uint8
	vacant     int64 // fills the empty slots; being a member, it is found in any of them
}

func newHashSet(spans []span) *hashSet {
	var count uint64
	for _, s := range spans {
		count += s.width() + 1
	}
	slotBits := bits.Len64(2 * count)
	sieveBits := max(slotBits+3, 10)
	h := &hashSet{
		sieve: make([]uint64, 1<<(sieveBits-6)), sieveShift: uint8(64 - sieveBits),
		slots: make([]int64, 1<<slotBits), slotShift: uint8(64 - slotBits), vacant: spans[0].first,
	}
	for i := range h.slots {
		h.slots[i] = h.vacant
	}
	for _, s := range spans {
		for i := range int64(s.width()) + 1 {
			n := s.first + i
			position := mix(n) >> h.sieveShift
			h.sieve[position/64] |= 1 << (position % 64)
			*h.slot(n) = n
		}
	}
	return h
}

// mix spreads n over the high bits. The fold keeps evenly spaced keys from clustering.
func mix(n int64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := uint64(n) * odd
	return (h ^ h>>32) * odd
}

// slot returns the slot that holds n, or the empty one where it belongs.
func (h *hashSet) slot(n int64) *int64 {
	i := mix(n) >> (h.slotShift & 63)
	for h.slots[i] != n && h.slots[i] != h.vacant {
		i = (i + 1) & uint64(len(h.slots)-1)
	}
	return &h.slots[i]
}

type integer interface {
	int8 | int16 | int32 | int64
}

// The kernels below copy to out the rows of in that pass, and return them; out may
// be in. They store every row and advance only past a match, which needs no branch.

func keepIntegers[T integer](l *lookup, values []T, in, out []int32) []int32 {
	switch {
	case len(l.spans) == 1:
		return keepInSpan(l.spans[0], values, in, out)
	case l.bitmap != nil:
		return keepInBitmap(l.bitmap, l.spans[0].first, values, in, out)
	case l.hashed != nil:
		return keepInHashSet(l.hashed, values, in, out)
	}
	return keepInSpans(l.spans, values, in, out)
}

func keepInSpan[T integer](s span, values []T, in, out []int32) []int32 {
	n, first, width := 0, s.first, s.width()
	for _, row := range in {
		out[n] = row
		n += bit(uint64(int64(values[row])-first) <= width)
	}
	return out[:n]
}

func keepInBitmap[T integer](bitmap []uint64, first int64, values []T, in, out []int32) []int32 {
	n, lastBit := 0, uint64(len(bitmap)*64-1)
	for _, row := range in {
		i := uint64(int64(values[row]) - first)
		i ^= (i ^ lastBit) & -uint64(bit(i > lastBit))
		out[n] = row
		n += int(bitmap[i/64] >> (i % 64) & 1)
	}
	return out[:n]
}

func keepInHashSet[T integer](h *hashSet, values []T, in, out []int32) []int32 {
	n, sieve, shift := 0, h.sieve, h.sieveShift&63
	for _, row := range in {
		i := mix(int64(values[row])) >> shift
		out[n] = row
		n += int(sieve[i/64] >> (i % 64) & 1)
	}
	sieved := out[:n]
	n = 0
	for _, row := range sieved {
		value := int64(values[row])
		out[n] = row
		n += bit(*h.slot(value) == value)
	}
	return out[:n]
}

func keepInSpans[T integer](spans []span, values []T, in, out []int32) []int32 {
	n := 0
	for _, row := range in {
		value, i := int64(values[row]), 0
		for left := len(spans); left > 1; left -= left / 2 {
			i += left / 2 & -bit(spans[i+left/2].first <= value)
		}
		out[n] = row
		n += bit(uint64(value-spans[i].first) <= spans[i].width())
	}
	return out[:n]
}

func keepFlagged(flags []bool, wanted bool, in, out []int32) []int32 {
	n := 0
	for _, row := range in {
		out[n] = row
		n += bit(flags[row] == wanted)
	}
	return out[:n]
}

func keepIf(passes func(row int) bool, in, out []int32) []int32 {
	n := 0
	for _, row := range in {
		out[n] = row
		n += bit(passes(int(row)))
	}
	return out[:n]
}

// keepWide tests text, binary and wide decimals.
func (l *lookup) keepWide(v *vec.Vector, in, out []int32) []int32 {
	switch {
	case l.points != nil && v.Type.IsBytes():
		return keepIf(func(row int) bool { _, ok := l.points[string(v.Bytes(row))]; return ok }, in, out)
	case l.points != nil:
		return keepIf(func(row int) bool { _, ok := l.points[string(v.Data[16*row:][:16])]; return ok }, in, out)
	case len(l.ranges) == 1 && l.ranges[0].IsPoint() && v.Type.IsBytes():
		wanted := l.ranges[0].Lo.Bytes
		return keepIf(func(row int) bool { return string(v.Bytes(row)) == wanted }, in, out)
	}
	d := Domain{Ranges: l.ranges}
	return keepIf(func(row int) bool { return d.Contains(borrowValue(v, row)) }, in, out)
}

// borrowValue is Vector.Value without the copy of text.
func borrowValue(v *vec.Vector, row int) types.Value {
	if v.Type.IsBytes() {
		return types.BytesValue(borrow(v.Bytes(row)))
	}
	return v.Value(row)
}

// ordinals stores in dst, at the given rows only, the ordinals of a narrow vector.
func ordinals(dst []int64, v *vec.Vector, rows []int32) {
	switch width := v.Type.Width(); {
	case v.Type.Kind == types.Float:
		rank(dst, vec.Values[float32](v), rows)
	case v.Type.Kind == types.Double:
		rank(dst, vec.Values[float64](v), rows)
	case width == 1:
		widen(dst, vec.Values[int8](v), rows)
	case width == 2:
		widen(dst, vec.Values[int16](v), rows)
	case width == 4:
		widen(dst, vec.Values[int32](v), rows)
	case width == 8:
		widen(dst, vec.Values[int64](v), rows)
	default:
		values := vec.Values[vec.Int128](v)
		for _, row := range rows {
			dst[row] = int64(values[row].Lo)
		}
	}
}

func widen[T integer](dst []int64, values []T, rows []int32) {
	for _, row := range rows {
		dst[row] = int64(values[row])
	}
}

// rank gives both zeros one ordinal: -0.0 + 0.0 is 0.0.
func rank[T float32 | float64](dst []int64, values []T, rows []int32) {
	zero := math.Float64frombits(0)
	for _, row := range rows {
		dst[row] = types.FloatRank(float64(values[row]) + zero)
	}
}
