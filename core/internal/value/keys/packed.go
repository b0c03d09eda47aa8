package keys

import (
	"math"
	"math/bits"
	"slices"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// A row of fixed-width fields sorts fastest as one number. It is cut into lanes: for
// each field a NULL flag and the ordinal, and last the row's id. Each lane takes only
// the bits that its range needs, so most rows fit one 64-bit limb.
type lane struct {
	min, max    int64
	shift, bits int
}

// layout places lanes in a word, the first lane highest.
type layout struct {
	lanes []lane
	limbs int
}

// packStep is the number of rows packed at a time, so that they stay in the first-level cache.
const packStep = 1024

// packable reports whether a row of these types fits a word, whatever its values.
func packable(ts []*types.Type) bool {
	size := 63 // the id
	for _, t := range ts {
		if t.IsBytes() || t.Kind == types.Decimal && t.Precision > maxNarrowPrecision {
			return false
		}
		size += 1 + 8*min(orderedWidth(t), 8)
	}
	return size <= 64*maxLimbs
}

// newLayout places lanes whose ranges are set.
func newLayout(lanes []lane) layout {
	size := 0
	for i := len(lanes) - 1; i >= 0; i-- {
		l := &lanes[i]
		l.shift, l.bits = size, bits.Len64(uint64(l.max-l.min))
		size += l.bits
	}
	limbs := 1
	for 64*limbs < size {
		limbs *= 2
	}
	return layout{lanes, limbs}
}

// setLane stores values in lane i of words, where that lane is still zero.
func (y layout) setLane(words []uint64, i int, values []int64) {
	l := y.lanes[i]
	limb, shift := l.shift/64, uint(l.shift)%64
	switch {
	case l.bits == 0:
	case y.limbs == 1:
		words = words[:len(values)]
		for row, n := range values {
			words[row] |= uint64(n-l.min) << shift
		}
	default:
		straddles := int(shift)+l.bits > 64
		for row, n := range values {
			words[row*y.limbs+limb] |= uint64(n-l.min) << shift
			if straddles {
				words[row*y.limbs+limb+1] |= uint64(n-l.min) >> (64 - shift)
			}
		}
	}
}

// extract fills out with lane i of the first words.
func (y layout) extract(out []int64, words []uint64, i int) {
	l := y.lanes[i]
	if y.limbs > 1 {
		for row := range out {
			out[row] = l.of(words[row*y.limbs:])
		}
		return
	}
	mask, shift := uint64(1)<<l.bits-1, uint(l.shift)%64
	for row, w := range words[:len(out)] {
		out[row] = int64(w>>shift&mask) + l.min
	}
}

// of returns the lane's value in the word at the start of limbs.
func (l lane) of(limbs []uint64) int64 {
	if l.bits == 0 {
		return l.min
	}
	limb, shift := l.shift/64, l.shift%64
	n := limbs[limb] >> shift
	if shift+l.bits > 64 {
		n |= limbs[limb+1] << (64 - shift)
	}
	return int64(n&(1<<l.bits-1)) + l.min
}

// canonical returns lane i of a word, or 0 for the ordinal of a NULL, which varies with the layout.
func (y layout) canonical(limbs []uint64, i int) int64 {
	if i%2 == 1 && y.lanes[i-1].of(limbs) != 0 {
		return 0
	}
	return y.lanes[i].of(limbs)
}

// repack fills dst with the words of src, whose lanes have narrower ranges. It overwrites buffer.
func (y layout) repack(dst, src []uint64, from layout, buffer []int64) {
	clear(dst)
	for len(src) > 0 {
		values := buffer[:min(len(buffer), len(src)/from.limbs)]
		for i, l := range y.lanes {
			if l.bits == 0 {
				continue
			}
			from.extract(values, src, i)
			if i%2 == 1 && from.lanes[i-1].min != 0 {
				for row := range values {
					if from.lanes[i-1].of(src[row*from.limbs:]) != 0 {
						values[row] = l.min
					}
				}
			}
			y.setLane(dst, i, values)
		}
		dst, src = dst[len(values)*y.limbs:], src[len(values)*from.limbs:]
	}
}

// laneColumns collects rows lane by lane, until their ranges are known.
type laneColumns struct {
	// values has a slice for each lane. A NULL flag's stays empty until there is a NULL.
	values   [][]int64
	rows     int
	expected int // rows to make room for at once
}

// add appends the rows of columns from start on, one for each id.
func (c *laneColumns) add(columns []*vec.Vector, orders []Order, start int, ids []int64) {
	if c.values == nil {
		c.values = make([][]int64, 2*len(columns)+1)
		for i := range c.values {
			if i%2 == 1 || i == len(c.values)-1 {
				c.values[i] = make([]int64, 0, max(c.expected, len(ids)))
			}
		}
	}
	rows := c.rows + len(ids)
	for i, v := range columns {
		order := orderOf(orders, i)
		c.values[2*i+1] = slices.Grow(c.values[2*i+1], len(ids))[:rows]
		values := c.values[2*i+1][c.rows:]
		ordinals(values, v, start)
		if order.Descending {
			for row := range values {
				values[row] = ^values[row]
			}
		}
		if v.Nulls != nil {
			c.values[2*i] = padded(c.values[2*i], rows)
			flagNulls(c.values[2*i][c.rows:], v.Nulls[start:], order)
		}
	}
	last := len(c.values) - 1
	c.values[last], c.rows = append(c.values[last], ids...), rows
}

func orderOf(orders []Order, i int) Order {
	if orders == nil {
		return keyOrder
	}
	return orders[i]
}

func padded(values []int64, n int) []int64 { return append(values, make([]int64, n-len(values))...) }

// flagNulls sets the flag of each NULL to sort before or after the zero of other rows.
func flagNulls(flags []int64, nulls []bool, order Order) {
	flag := int64(1)
	if order.NullsFirst {
		flag = -1
	}
	for row, null := range nulls[:len(flags)] {
		if null {
			flags[row] = flag
		}
	}
}

// layout returns the tightest layout of the rows, of which there must be some.
func (c *laneColumns) layout() layout {
	lanes := make([]lane, len(c.values))
	for i, values := range c.values {
		if len(values) == 0 {
			continue
		}
		if len(values) < c.rows {
			values = padded(values, c.rows)
			c.values[i] = values
		}
		if i%2 == 1 && len(c.values[i-1]) > 0 {
			lanes[i] = fillNulls(values, c.values[i-1])
			continue
		}
		low, high := values[0], values[0]
		for _, n := range values {
			low, high = min(low, n), max(high, n)
		}
		lanes[i] = lane{min: low, max: high}
	}
	return newLayout(lanes)
}

// fillNulls gives every NULL the least of the other values, and returns their range.
func fillNulls(values, flags []int64) lane {
	l := lane{min: math.MaxInt64, max: math.MinInt64}
	for row, n := range values {
		if flags[row] == 0 {
			l.min, l.max = min(l.min, n), max(l.max, n)
		}
	}
	if l.min > l.max {
		l = lane{}
	}
	for row, flag := range flags {
		if flag != 0 {
			values[row] = l.min
		}
	}
	return l
}

// pack fills words with the rows, and forgets them.
func (c *laneColumns) pack(words []uint64, y layout) {
	for start := 0; start < c.rows; start += packStep {
		clear(words[start*y.limbs : min(start+packStep, c.rows)*y.limbs])
		for i, values := range c.values {
			if len(values) > 0 {
				y.setLane(words[start*y.limbs:], i, values[start:min(start+packStep, c.rows)])
			}
		}
	}
	for i := range c.values {
		c.values[i] = c.values[i][:0]
	}
	c.rows = 0
}

// resized returns n values of arbitrary content, in the memory of buffer if it is large enough.
func resized[T any](buffer []T, n int) []T {
	if n > cap(buffer) {
		return make([]T, n, max(n, cap(buffer)*3/2))
	}
	return buffer[:n]
}
