package datafile

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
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
	strings   text

	slots []uint32 // open addressing; a number plus one, or 0 if free
	keys  []stringKey
}

// dictionaryLimit says when to give up on a dictionary.
type dictionaryLimit struct {
	entries, bytes int
	// probe is a number of values; if nearly all of the first so many differ, the rest is not looked at.
	probe int
}

func (d *distinct) len() int { return len(d.words) + d.strings.len() }

// build numbers the values of s, and reports whether they stayed within the limit.
func (d *distinct) build(s *shredded, limit dictionaryLimit) bool {
	d.words, d.keys = d.words[:0], d.keys[:0]
	d.strings.reset()
	sized(&d.positions, s.values())
	clear(sized(&d.slots, 1<<bits.Len(uint(3*limit.entries))))
	number := d.numberWords
	if s.isStrings() {
		number = d.numberStrings
	}
	probe := min(limit.probe, s.values())
	return number(s, 0, probe, limit) && d.len() <= probe-probe/16 && number(s, probe, s.values(), limit)
}

func (d *distinct) numberWords(s *shredded, start, end int, limit dictionaryLimit) bool {
	slots, words, positions := d.slots, d.words, d.positions[start:end]
	mask := uint64(len(slots) - 1)
	shift := bits.LeadingZeros64(mask) & 63
	for i, word := range s.words[start:end] {
		slot := uint64(word) * fibonacci >> shift
		for slots[slot] != 0 && words[slots[slot]-1] != word {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			if len(words) == limit.entries {
				d.words = words
				return false
			}
			words = append(words, word)
			slots[slot] = uint32(len(words))
		}
		positions[i] = slots[slot] - 1
	}
	d.words = words
	return true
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

func (d *distinct) numberStrings(s *shredded, start, end int, limit dictionaryLimit) bool {
	slots, positions, offsets := d.slots, d.positions[start:end], s.strings.offsets[start:end+1]
	data := s.strings.data[:cap(s.strings.data)]
	mask := uint64(len(slots) - 1)
	shift := bits.LeadingZeros64(mask) & 63
	for i := range positions {
		from, size := int(offsets[i]), int(offsets[i+1]-offsets[i])
		head, keep := (*[keyBytes]byte)(data[from:]), &keyMasks[min(size, keyBytes)]
		a, b := binary.LittleEndian.Uint64(head[:])&keep[0], binary.LittleEndian.Uint64(head[8:])&keep[1]
		c := binary.LittleEndian.Uint64(head[16:]) & keep[2]
		if size > keyBytes {
			c = maphash.Bytes(hashSeed, data[from+16:from+size])
		}
		hash := (a^bits.RotateLeft64(b*fibonacci, 31)^bits.RotateLeft64(c*fibonacci, 17))*fibonacci + uint64(size)
		slot := (hash ^ hash>>32) * fibonacci >> shift
		for ; slots[slot] != 0; slot = (slot + 1) & mask {
			at := int(slots[slot] - 1)
			if key := &d.keys[at]; (key.a^a)|(key.b^b)|(key.c^c)|(key.size^uint64(size)) == 0 &&
				(size <= keyBytes || bytes.Equal(d.strings.at(at), data[from:from+size])) {
				break
			}
		}
		if slots[slot] == 0 {
			if !d.addString(stringKey{a, b, c, uint64(size)}, data[from:from+size], limit) {
				return false
			}
			slots[slot] = uint32(len(d.keys))
		}
		positions[i] = slots[slot] - 1
	}
	return true
}

func (d *distinct) addString(key stringKey, value []byte, limit dictionaryLimit) bool {
	if len(d.keys) == limit.entries || len(d.strings.data)+len(value) > limit.bytes {
		return false
	}
	d.keys = append(d.keys, key)
	return d.strings.add(value) == nil
}
