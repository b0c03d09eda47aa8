package btree

import (
	"math"
	"math/bits"
	"slices"

	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/format/sortedfile"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// Estimate returns about how many ids Find would give, of a file with that many rows.
// It reads no data block.
func (r *Reader) Estimate(sorted []keys.Interval, fileRows int64) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var nullCount int64
	if nulls, err := r.nullRows(sorted); err != nil {
		return 0, err
	} else if nulls != nil {
		if nullCount, err = roaringbytes.Count(nulls); err != nil {
			return 0, r.source.Corrupt("its NULL rows: %w", err)
		}
	}
	var few [4]span
	spans, err := r.plan(few[:0], sorted)
	if err != nil {
		return 0, err
	}
	rows := float64(nullCount)
	density := density{
		usual: float64(fileRows-nullCount) / float64(r.dataSize),
		ids:   1 / float64(bits.Len64(uint64(fileRows/2))/7+1),
	}
	for _, s := range spans {
		n := r.rowsInBlock(s, s.first, density)
		if s.last > s.first {
			between := r.handle(s.last).Offset - r.handle(s.first+1).Offset
			n += float64(between)*density.usual + r.rowsInBlock(s, s.last, density)
		}
		rows += max(n, float64(len(s.intervals)))
	}
	return int64(math.Round(min(rows, float64(fileRows)))), r.checked(nil)
}

func (r *Reader) handle(b int) sortedfile.Handle {
	h, ok := r.index.handle(b)
	r.malformed = r.malformed || !ok
	return h
}

// density is the rows in a byte of a file's data blocks, and in a byte of one key's ids.
type density struct{ usual, ids float64 }

// rowsInBlock guesses how many rows a span has in block b, which is at one of its ends.
func (r *Reader) rowsInBlock(s span, b int, d density) float64 {
	iv, size := s.intervals[0], r.handle(b).Size+sortedfile.TrailerSize
	order := r.compare(&r.index, b, iv.Hi)
	toEnd := order < 0 || order == 0 && !iv.HiOpen
	fromStart := b > s.first || len(iv.Lo) == 0 || len(iv.Lo) == 1 && iv.Lo[0].Null
	if fromStart && toEnd {
		return float64(size) * d.usual
	}
	share, known := r.interpolate(iv, b)
	switch {
	case known || slices.Equal(iv.Lo, iv.Hi):
	case fromStart || toEnd:
		share = 1.0 / 2
	default:
		share = 1.0 / 8
	}
	excess := r.lastKeyExcess(size)
	if toEnd {
		return max(share*float64(size)*d.usual, float64(excess)*max(d.ids, d.usual))
	}
	return share * float64(size-excess) * d.usual
}

// lastKeyExcess returns the bytes of a block that only a last key with many rows can
// explain. A block closes as soon as it passes a target size, usually a power of two.
func (r *Reader) lastKeyExcess(size int64) int64 {
	const usualEntry = 256
	target := int64(paimonBlockSize)
	if closed := r.index.count - 1; closed > 0 {
		smallest := min(r.handle(0).Size, r.handle(closed/2).Size, r.handle(closed-1).Size)
		target = min(target, 1<<bits.Len64(uint64(smallest/2)))
	}
	if size-target < usualEntry {
		return 0
	}
	return size - target
}

// interpolate returns the share of block b that iv covers, if its bounds are whole
// numbers and the keys are taken to be spread evenly since the block before.
func (r *Reader) interpolate(iv keys.Interval, b int) (share float64, known bool) {
	t := r.codec.Types()[0]
	if b == 0 || t.IsBytes() || t.IsFloat() || len(iv.Lo) > 1 || len(iv.Hi) > 1 {
		return 0, false
	}
	lastValue := func(b int) types.Value {
		key, _, _ := r.index.entry(b)
		return r.codec.First(key)
	}
	before, last := lastValue(b-1), lastValue(b)
	if before.Null || last.Null || number(last) <= number(before) {
		return 0, false
	}
	low, high := number(before), number(last)
	if len(iv.Lo) > 0 && !iv.Lo[0].Null {
		low = max(low, number(iv.Lo[0])-oneIf(!iv.LoOpen))
	}
	if len(iv.Hi) > 0 {
		high = min(high, number(iv.Hi[0])-oneIf(iv.HiOpen))
	}
	return max(high-low, 0) / (number(last) - number(before)), true
}

func number(v types.Value) float64 { return float64(v.Hi-v.Int()>>63)*(1<<64) + float64(v.Int()) }

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
