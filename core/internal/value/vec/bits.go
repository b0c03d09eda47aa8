package vec

import "encoding/binary"

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// packBits writes flags as an Arrow bitmap, in which row i is bit i%8 of byte i/8.
// Each byte is combined with flip, which is 0xff to turn null flags into validity.
func packBits(bitmap []byte, flags []bool, flip byte) {
	// The product collects the low bit of each of eight bytes in its top byte.
	const collect = 0x0102040810204080
	raw := Raw(flags)
	for i := range len(raw) / 8 {
		bitmap[i] = byte(word(raw[8*i:])*collect>>56) ^ flip
	}
	if rest := len(raw) % 8; rest > 0 {
		var last [8]byte
		copy(last[:], raw[len(raw)-rest:])
		bitmap[len(raw)/8] = (byte(word(last[:])*collect>>56) ^ flip) & (1<<rest - 1)
	}
}

// unpackBits is the reverse of packBits, for n rows from row start of the bitmap.
func unpackBits(bitmap []byte, start, n int, flip byte) []bool {
	bitmap = bitmap[start/8 : (start+n+7)/8]
	words := make([]uint64, len(bitmap))
	for i, b := range bitmap {
		// Keep bit k of a copy in byte k, then carry whichever is set to the top of its byte.
		spread := uint64(b^flip) * lowBits & 0x8040201008040201
		words[i] = (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & lowBits
	}
	return View[bool](Raw(words))[start%8:][:n]
}

// The lowest and the highest bit of each byte of a word.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// orAll returns the bitwise OR of data, taken eight bytes at a time.
func orAll(data []byte) (all uint64) {
	for ; len(data) >= 64; data = data[64:] {
		all |= word(data) | word(data[8:]) | word(data[16:]) | word(data[24:]) |
			(word(data[32:]) | word(data[40:]) | word(data[48:]) | word(data[56:]))
	}
	for _, b := range data {
		all |= uint64(b)
	}
	return all
}

// ascending reports whether no offset is negative or below the one before it.
func ascending(offsets []int32) bool {
	// Two offsets to a word: a sign bit of either, or of either step to the next, is a fault.
	const signs = 1<<63 | 1<<31
	var faults uint64
	raw := Raw(offsets)
	for ; len(raw) >= 36; raw = raw[32:] {
		a, b, c, d := word(raw), word(raw[8:]), word(raw[16:]), word(raw[24:])
		faults |= a | b | c | d | (word(raw[4:]) - a) | (word(raw[12:]) - b) | (word(raw[20:]) - c) | (word(raw[28:]) - d)
	}
	var previous int32
	for _, offset := range View[int32](raw) {
		if offset < previous {
			return false
		}
		previous = offset
	}
	return faults&signs == 0
}
