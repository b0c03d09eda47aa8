package codec

import (
	"encoding/binary"
	"errors"
)

// An LZO1X stream is a list of instructions. L is a length, which continues in
// further bytes if it is zero; D and H make a distance; S is a count of up to 3 literal
// bytes that follow a match.
//
//	0000LLLL             after no literals: L+3 literals
//	0000DDSS H           after 1 to 3 literals: 2 bytes from 4H+D+1 back; after more: 3 from 4H+D+2049
//	0001HLLL u16(D<<2|S) L+2 bytes from 16384(H+1)+D back; a distance of 16384 ends the stream
//	001LLLLL u16(D<<2|S) L+2 bytes from D+1 back
//	LLLDDDSS H           L+1 bytes from 8H+D+1 back
//
// A first byte over 17 stands for that many literals, less 17.
const (
	lzoNear      = 16384
	lzoFirstBias = 17
)

var errLZO = errors.New("its LZO stream is malformed")

// lzoInput reads bytes, and zeros past the end, which it then remembers.
type lzoInput struct {
	rest  []byte
	short bool
}

func (in *lzoInput) byte() int {
	if len(in.rest) == 0 {
		in.short = true
		return 0
	}
	b := in.rest[0]
	in.rest = in.rest[1:]
	return int(b)
}

// length reads the length in the bits of op that mask selects.
func (in *lzoInput) length(op, mask int) int {
	if op&mask != 0 {
		return op & mask
	}
	n, b := mask, in.byte()
	for ; b == 0 && !in.short; b = in.byte() {
		n += 255
	}
	return n + b
}

// instruction reads a match, if any, and the number of literals after it.
func (in *lzoInput) instruction(lastLiterals int) (length, distance, literals int) {
	switch op := in.byte(); {
	case op >= 64:
		return op>>5 + 1, in.byte()<<3 + op>>2&7 + 1, op & 3
	case op >= 32:
		length = in.length(op, 31) + 2
		tail := in.byte() | in.byte()<<8
		return length, tail>>2 + 1, tail & 3
	case op >= 16:
		length = in.length(op, 7) + 2
		tail := in.byte() | in.byte()<<8
		if distance = op&8<<11 + tail>>2; distance == 0 {
			return -1, 0, 0
		}
		return length, lzoNear + distance, tail & 3
	case lastLiterals == 0:
		return 0, 0, in.length(op, 15) + 3
	case lastLiterals < 4:
		return 2, in.byte()<<2 + op>>2 + 1, op & 3
	default:
		return 3, in.byte()<<2 + op>>2 + 2049, op & 3
	}
}

// decodeLZO decompresses src into dst and returns the size.
func decodeLZO(src, dst []byte) (size int, err error) {
	in := lzoInput{rest: src}
	var length, distance, literals int
	if len(src) > 0 && src[0] > lzoFirstBias {
		literals = in.byte() - lzoFirstBias
	}
	for ; length >= 0; length, distance, literals = in.instruction(literals) {
		if in.short || distance > size || length+literals > len(dst)-size || literals > len(in.rest) {
			return 0, errLZO
		}
		for end := size + length; size < end; size++ {
			dst[size] = dst[size-distance]
		}
		size += copy(dst[size:], in.rest[:literals])
		in.rest = in.rest[literals:]
	}
	if in.short || len(in.rest) > 0 {
		return 0, errLZO
	}
	return size, nil
}

// AppendLZO compresses src greedily, with matches of the 001LLLLL kind only.
func AppendLZO(dst, src []byte) []byte {
	const minMatch, tableBits = 4, 12
	var seen [1 << tableBits]int32
	done := 0
	for at := 1; at+minMatch <= len(src); {
		word := binary.LittleEndian.Uint32(src[at:])
		slot := &seen[word*0x9e3779b1>>(32-tableBits)]
		from := int(*slot)
		*slot = int32(at)
		if at-from > lzoNear || binary.LittleEndian.Uint32(src[from:]) != word {
			at++
			continue
		}
		length := minMatch
		for at+length < len(src) && src[from+length] == src[at+length] {
			length++
		}
		dst = appendLZOLength(appendLZOLiterals(dst, src[done:at], done == 0), 32, 31, length-2)
		dst = binary.LittleEndian.AppendUint16(dst, uint16(at-from-1)<<2)
		at += length
		done = at
	}
	return append(appendLZOLiterals(dst, src[done:], done == 0), 0x11, 0, 0)
}

func appendLZOLiterals(dst, literals []byte, first bool) []byte {
	switch n := len(literals); {
	case n == 0:
	case n > 3:
		dst = appendLZOLength(dst, 0, 15, n-3)
	case first:
		dst = append(dst, byte(lzoFirstBias+n))
	default:
		dst[len(dst)-2] |= byte(n)
	}
	return append(dst, literals...)
}

func appendLZOLength(dst []byte, op byte, mask, n int) []byte {
	if n <= mask {
		return append(dst, op|byte(n))
	}
	dst = append(dst, op)
	for n -= mask; n > 255; n -= 255 {
		dst = append(dst, 0)
	}
	return append(dst, byte(n))
}
