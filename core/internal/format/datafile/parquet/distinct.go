package parquet

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"unsafe"

	"paimonidx/core/internal/format/datafile/internal/columnar"
)

const (
	// fibonacci spreads neighbouring numbers evenly over a table.
	fibonacci = 0x9e3779b97f4a7c15
	// keyBytes is the length up to which a string is wholly in its key.
	keyBytes = 24
)

// distinct builds a dictionary: it numbers values in the order in which they first occur.
type distinct struct {
	positions []uint32 // the number of each value
	words     []int64
	strings   columnar.Text

	slots []uint32 // open addressing; a number plus one, or 0 if free
	keys  []stringKey
}

// dictionaryLimit says when to give up on a dictionary.
type dictionaryLimit struct {
	entries, bytes int
	// probe is a number of values; if nearly all of the first so many differ, the rest is not looked at.
	probe int
}

func (d *distinct) len() int { return len(d.words) + d.strings.Len() }

// build numbers the values of s, and reports whether they stayed within the limit.
func (d *distinct) build(s *shredded, limit dictionaryLimit) bool {
	d.words, d.keys = d.words[:0], d.keys[:0]
	d.strings.Reset()
	columnar.Sized(&d.positions, s.values())
	clear(columnar.Sized(&d.slots, 1<<bits.Len(uint(3*limit.entries))))
	number := d.numberWords
	if s.isStrings() {
		number = d.numberStrings
	}
	probe := min(limit.probe, s.values())
	return number(s, 0, probe, limit) && d.len() <= probe-probe/16 && number(s, probe, s.values(), limit)
}

func (d *distinct) numberWords(s *shredded, start, end int, limit dictionaryLimit) bool {
	for i := start; ; i++ {
		found, slot := findWords(d.positions[i:end], s.words[i:end], d.slots, d.words)
		if i += found; i == end {
			return true
		}
		if len(d.words) == limit.entries {
			return false
		}
		d.positions[i] = uint32(len(d.words))
		d.words = append(d.words, s.words[i])
		d.slots[slot] = uint32(len(d.words))
	}
}

// findWords numbers values up to the first new one, and returns how many it found and the slot for that one.
// It makes no calls, so that its state stays in registers.
func findWords(positions []uint32, values []int64, slots []uint32, known []int64) (found int, free uint64) {
	positions = positions[:len(values)]
	mask := uint64(len(slots) - 1)
	shift := bits.LeadingZeros64(mask) & 63
	for i, word := range values {
		slot := uint64(word) * fibonacci >> shift
		for ; ; slot = (slot + 1) & mask {
			at := slots[slot] - 1
			if uint(at) >= uint(len(known)) {
				return i, slot
			}
			if known[at] == word {
				positions[i] = at
				break
			}
		}
	}
	return len(values), 0
}

// stringKey is the start of a string, padded with zeros; for a long one, c is a hash of the rest.
type stringKey struct{ a, b, c, size uint64 }

// keyMasks[n] keeps the first n bytes of three little-endian words.
var keyMasks = func() (masks [keyBytes + 1][3]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

var hashSeed = maphash.MakeSeed()

// shortKey returns the key of the string of at most keyBytes that begins a block.
func shortKey(head *[columnar.BlockSize]byte, size int) stringKey {
	words, keep := (*[3]uint64)(unsafe.Pointer(head)), &keyMasks[size]
	return stringKey{words[0] & keep[0], words[1] & keep[1], words[2] & keep[2], uint64(size)}
}

func (k stringKey) hash() uint64 {
	h := k.a*0xbf58476d1ce4e5b9 + k.b*0x94d049bb133111eb + k.c*0xd6e8feb86659fd93 + k.size
	return (h ^ h>>32) * fibonacci
}

func (k stringKey) equal(other *stringKey) bool {
	return (k.a^other.a)|(k.b^other.b)|(k.c^other.c)|(k.size^other.size) == 0
}

func (d *distinct) numberStrings(s *shredded, start, end int, limit dictionaryLimit) bool {
	for i := start; ; i++ {
		if i += findShort(d.positions[i:end], s.strings.Offsets[i:], s.strings.Data, d.slots, d.keys); i == end {
			return true
		}
		value := s.strings.At(i)
		key := shortKey(columnar.BlockAt(s.strings.Data, int(s.strings.Offsets[i])), min(len(value), keyBytes))
		if len(value) > keyBytes {
			key.c, key.size = maphash.Bytes(hashSeed, value[16:]), uint64(len(value))
		}
		slot := d.slotOf(key, value)
		if *slot == 0 {
			if len(d.keys) == limit.entries || len(d.strings.Data)+len(value) > limit.bytes {
				return false
			}
			d.strings.Push(value)
			d.keys = append(d.keys, key)
			*slot = uint32(len(d.keys))
		}
		d.positions[i] = *slot - 1
	}
}

// slotOf returns the slot that holds a string, or the free one where it belongs.
func (d *distinct) slotOf(key stringKey, value []byte) *uint32 {
	mask := uint64(len(d.slots) - 1)
	for slot := key.hash() >> bits.LeadingZeros64(mask); ; slot = (slot + 1) & mask {
		at := int(d.slots[slot]) - 1
		if at < 0 || key.equal(&d.keys[at]) && bytes.Equal(d.strings.At(at), value) {
			return &d.slots[slot]
		}
	}
}

// findShort is the fast path: it numbers strings as long as each is short and in
// the first slot tried, and returns how many those are. The data has slack.
func findShort(positions []uint32, offsets []int32, data []byte, slots []uint32, keys []stringKey) int {
	shift := bits.LeadingZeros64(uint64(len(slots)-1)) & 63
	from := int(offsets[0])
	for i, to := range offsets[1:][:len(positions)] {
		size := int(to) - from
		if uint(size) > keyBytes {
			return i
		}
		key := shortKey(columnar.BlockAt(data, from), size)
		at := slots[key.hash()>>shift] - 1
		if uint(at) >= uint(len(keys)) || !key.equal(&keys[at]) {
			return i
		}
		positions[i], from = at, int(to)
	}
	return len(positions)
}
