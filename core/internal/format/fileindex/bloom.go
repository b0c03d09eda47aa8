package fileindex

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"

	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// bloom is Java's BloomFilter64. Its body is the number of probes and then the bits, lowest first. It has no NULLs.
type bloom struct {
	keyType
	probes int
	bits   []byte
}

const (
	mostProbes     = 1 << 11 // more than the least positive float64 as fpp gives
	mostBloomBytes = math.MaxInt32 / 8
)

func parseBloom(body []byte, k keyType, rows int) (Index, error) {
	c := cursor{data: body}
	b := &bloom{keyType: k, probes: c.int(), bits: body[c.at:]}
	if b.probes < 1 || b.probes > mostProbes || len(b.bits) == 0 || len(b.bits) > mostBloomBytes {
		return nil, errLayout
	}
	set := 0
	for _, octet := range b.bits {
		set += bits.OnesCount8(octet)
	}
	if set > b.probes*rows {
		return nil, errors.New("more bits are set than its rows can set")
	}
	return b, nil
}

func (b *bloom) isEmpty() bool {
	return !slices.ContainsFunc(b.bits, func(octet byte) bool { return octet != 0 })
}

// hash is XXH64 for bytes, and otherwise Thomas Wang's mix with Java's signed shifts.
func (k keyType) hash(v types.Value) int64 {
	if k.width == 0 {
		return int64(xxhash.Sum64String(v.Bytes))
	}
	x := k.bits(k.of(v))
	x = ^x + x<<21
	x = (x ^ x>>24) * 265
	x = (x ^ x>>14) * 21
	x ^= x >> 28
	return x + x<<31
}

// bit returns the place of a hash's probe, which counts from 1.
func (b *bloom) bit(hash int64, probe int) (octet *byte, mask byte) {
	h := int32(hash) + int32(probe)*int32(hash>>32)
	at := uint32(h^h>>31) % uint32(8*len(b.bits))
	return &b.bits[at/8], 1 << (at % 8)
}

func (b *bloom) has(v types.Value) bool {
	hash := b.hash(v)
	for probe := 1; probe <= b.probes; probe++ {
		if octet, mask := b.bit(hash, probe); *octet&mask == 0 {
			return false
		}
	}
	return true
}

// Lists reports whether a Bloom filter can answer for d: it holds single values, and not NULL.
func Lists(t *types.Type, d filter.Domain) bool {
	return !d.Null && !slices.ContainsFunc(d.Ranges, func(r filter.Range) bool {
		zeros := t.IsFloat() && r.Lo == types.IntValue(-1) && r.Hi == types.IntValue(0)
		return !r.IsPoint() && !zeros
	})
}

// Rows implements Index. It rules out all rows or none.
func (b *bloom) Rows(d filter.Domain) (*roaring.Bitmap, error) {
	if !Lists(b.Type, d) || slices.ContainsFunc(d.Ranges, func(r filter.Range) bool { return b.has(r.Lo) || r.Hi != r.Lo && b.has(r.Hi) }) {
		return nil, nil
	}
	return roaring.New(), nil
}

// bloomWriter makes a filter for a number of items. Java's has that size whatever the file holds. Unless
// the size is fixed, ours holds the hashes back at first, and is smaller if they stay few.
type bloomWriter struct {
	bloom
	items   int64
	fpp     float64
	fixed   bool
	pending []int64
}

// A smaller filter is made for this many times its values, and at least for leastItems, so
// that it is about as seldom wrong as Java's, which is nearly empty then.
const bloomHeadroom, leastItems = 8, 256

func (w *bloomWriter) add(v *vec.Vector) {
	for row := range v.Len {
		switch {
		case v.IsNull(row):
		case w.width == 0:
			w.pending = append(w.pending, int64(xxhash.Sum64(v.Bytes(row))))
		default:
			w.pending = append(w.pending, w.hash(v.Value(row)))
		}
		if len(w.pending) == cap(w.pending) && (w.bits != nil || w.fixed || int64(len(w.pending))*bloomHeadroom >= w.items) {
			w.flush(w.items)
		}
	}
}

// flush sets the bits of the pending hashes, in a filter that it first makes if there is none.
func (w *bloomWriter) flush(items int64) {
	if w.bits == nil {
		size := min(int(-float64(items)*math.Log(w.fpp)/(math.Ln2*math.Ln2))/8+1, mostBloomBytes)
		w.bits, w.probes = make([]byte, size), max(int(math.Round(float64(8*size)/float64(items)*math.Ln2)), 1)
	}
	for _, hash := range w.pending {
		for probe := 1; probe <= w.probes; probe++ {
			octet, mask := w.bit(hash, probe)
			*octet |= mask
		}
	}
	w.pending = w.pending[:0]
}

func (w *bloomWriter) encode() []byte {
	items := w.items
	if !w.fixed {
		slices.Sort(w.pending)
		w.pending = slices.Compact(w.pending)
		items = min(max(int64(len(w.pending))*bloomHeadroom, leastItems), items)
	}
	w.flush(items)
	return append(appendInts(nil, w.probes), w.bits...)
}
