package orc

import (
	"encoding/binary"
	"unsafe"

	"paimonidx/core/internal/value/vec"
)

// ORC packs values with the highest bit first. The loads here are of 8 bytes and unchecked:
// the caller knows that the values lie within src, and the capacity of a stream's bytes has slack.

// bitsAt returns the value at a bit. One of more than 56 bits starts at a byte.
func bitsAt(src []byte, bit, width int) uint64 {
	word := (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), bit>>3))
	return binary.BigEndian.Uint64(word[:]) << (bit & 7) >> ((64 - width) & 63)
}

func unpack[T integer](dst []T, src []byte, width int) {
	bit := 0
	if width <= 14 { // one load holds four
		mask, w := uint64(1)<<(width&63)-1, uint(width)
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			four := bitsAt(src, bit, 4*width)
			dst[3], four = T(four&mask), four>>(w&63)
			dst[2], four = T(four&mask), four>>(w&63)
			dst[1], dst[0] = T(four&mask), T(four>>(w&63))
		}
	}
	for i := range dst {
		dst[i] = T(bitsAt(src, bit, width))
		bit += width
	}
}

func unpackZigzag[T integer](dst []T, src []byte, width int) {
	bit := 0
	for i := range dst {
		v := bitsAt(src, bit, width)
		dst[i] = T(v>>1 ^ -(v & 1))
		bit += width
	}
}

// flags decodes a stream of bits, which are stored as runs of bytes.
type flags struct {
	bytes   runs[int8]
	invert  bool
	pending []bool // the rest of a byte
	packed  []int8
	buffer  []bool
}

func (f *flags) start(s *stream, invert bool) error {
	if f.buffer == nil {
		f.packed, f.buffer = vec.Make[int8](s.scratch, stepValues/8), vec.Make[bool](s.scratch, stepValues+8)
	}
	f.invert, f.pending = invert, nil
	if err := f.bytes.start(s, byteRuns, false); err != nil {
		return err
	}
	if s.from.bits > 8 {
		return errStream
	}
	_, err := f.read(int(s.from.bits))
	return err
}

// read returns the next n bits, at most stepValues. They last until the next call, and the caller may change them.
func (f *flags) read(n int) ([]bool, error) {
	have := copy(f.buffer, f.pending)
	packed := f.packed[:(n-have+7)/8]
	if err := f.bytes.read(packed); err != nil {
		return nil, err
	}
	var flip int8
	if f.invert {
		flip = -1
	}
	out := vec.Raw(f.buffer[have:])
	for i, b := range packed {
		// The product has bit 7-k of the byte at the top of its byte k.
		binary.LittleEndian.PutUint64(out[8*i:], uint64(uint8(b^flip))*0x8040201008040201>>7&0x0101010101010101)
	}
	f.pending = f.buffer[n : have+8*len(packed)]
	return f.buffer[:n], nil
}
