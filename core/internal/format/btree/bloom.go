package btree

import (
	"math"
	"math/bits"
)

// bloomFilter is Paimon's filter of a file's keys: a bare bit array, low bit first,
// sized for a fixed rate of false positives (Java's BloomFilter).
type bloomFilter struct {
	bits   []byte
	probes int32
}

const falsePositives = 0.05

func bloomSize(keys int64) int64 {
	return (int64(-float64(keys)*math.Log(falsePositives)/(math.Ln2*math.Ln2)) + 7) / 8
}

// newBloomFilter wraps the bits for that many keys. The file does not store the number of probes.
func newBloomFilter(bits []byte, keys int64) bloomFilter {
	return bloomFilter{bits, int32(max(1, math.Round(float64(8*len(bits))/float64(keys)*math.Ln2)))}
}

// place returns the byte and the bit of probe i, which counts from 1.
func (f bloomFilter) place(hash uint32, i int32) (*byte, byte) {
	n := int32(hash) + i*int32(hash>>16)
	bit := int(n^n>>31) % (8 * len(f.bits))
	return &f.bits[bit/8], 1 << (bit % 8)
}

func (f bloomFilter) add(hash uint32) {
	for i := range f.probes {
		b, mask := f.place(hash, i+1)
		*b |= mask
	}
}

func (f bloomFilter) mayHold(hash uint32) bool {
	for i := range f.probes {
		if b, mask := f.place(hash, i+1); *b&mask == 0 {
			return false
		}
	}
	return true
}

// hashKey is 32-bit Murmur3 with seed 42, except that Paimon mixes each byte of the
// tail, sign-extended, as a whole word.
func hashKey(key []byte) uint32 {
	mix := func(h, word uint32) uint32 {
		return bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
	}
	h, rest := uint32(42), key
	for ; len(rest) >= 4; rest = rest[4:] {
		h = mix(h, little.Uint32(rest))
	}
	for _, b := range rest {
		h = mix(h, uint32(int8(b)))
	}
	h ^= uint32(len(key))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}
