package orc

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"paimonidx/core/internal/value/vec"
)

// integer is a form in which integers are decoded. Values and sums wrap around at its width.
type integer interface {
	int8 | int16 | int32 | int64 | uint32
}

const maxRunValues = 512

// runs decodes a stream of integers. In version 2, the top bits of its first byte give the kind of each run:
//
//	00 size-1 (3 bits), count-3 (3)   a repeated value, big-endian
//	01 width (5), count-1 (9)         packed values
//	10 width (5), count-1 (9)         packed offsets from a base, and patches for their high bits; see patched
//	11 width (5), count-1 (9)         varint first value, varint first delta, then the packed sizes of the others
//
// In version 1 and in a stream of bytes, a signed byte leads -n values, or a value that is repeated n+3 times.
// Version 1 has varints, and a byte of delta before a repeated one. Signed values are in zigzag form.
type runs[T integer] struct {
	*stream
	encoding runEncoding
	signed   bool
	pending  []T // the rest of a run
	spare    []T // room for one
}

type runEncoding uint8

const (
	byteRuns runEncoding = iota
	version1
	version2
)

// packedWidths has the width in bits that each 5-bit code stands for.
var packedWidths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

// start begins to decode s from where it was opened.
func (r *runs[T]) start(s *stream, e runEncoding, signed bool) error {
	if r.spare == nil {
		r.spare = vec.Make[T](s.scratch, maxRunValues)
	}
	r.stream, r.encoding, r.signed, r.pending = s, e, signed, nil
	return r.skip(int(s.from.values))
}

// read fills dst.
func (r *runs[T]) read(dst []T) error {
	for {
		n := copy(dst, r.pending)
		dst, r.pending = dst[n:], r.pending[n:]
		for len(dst) >= maxRunValues {
			n, err := r.decode(dst)
			if err != nil {
				return err
			}
			dst = dst[n:]
		}
		if len(dst) == 0 {
			return nil
		}
		n, err := r.decode(r.spare)
		if err != nil {
			return err
		}
		r.pending = r.spare[:n]
	}
}

// skip passes n values. It does not unpack a whole run of packed ones.
func (r *runs[T]) skip(n int) error {
	for n > len(r.pending) {
		n, r.pending = n-len(r.pending), nil
		if b := r.unread; r.encoding == version2 && len(b) >= 2 && b[0]>>6 == 1 {
			if count, width := runHeader(b); count <= n && 2+packedSize(count, width) <= len(b) {
				n, r.unread = n-count, b[2+packedSize(count, width):]
				continue
			}
		}
		count, err := r.decode(r.spare)
		if err != nil {
			return err
		}
		r.pending = r.spare[:count]
	}
	r.pending = r.pending[n:]
	return nil
}

// decode puts the next run in dst, which has room for maxRunValues, and returns its length.
func (r *runs[T]) decode(dst []T) (int, error) {
	if len(r.unread) < 2 { // no run is shorter
		if err := r.need(2); err != nil {
			return 0, err
		}
	}
	if r.encoding != version2 {
		return r.decodeSimple(dst)
	}
	first := r.unread[0]
	if first>>6 == 0 {
		size, count := int(first>>3&7)+1, int(first&7)+3
		if len(r.unread) < 1+size {
			if err := r.need(1 + size); err != nil {
				return 0, err
			}
		}
		v := T(r.value(bitsAt(r.unread, 8, 8*size)))
		*(*[10]T)(dst) = [10]T{v, v, v, v, v, v, v, v, v, v}
		r.unread = r.unread[1+size:]
		return count, nil
	}
	count, width := runHeader(r.unread)
	r.unread = r.unread[2:]
	switch first >> 6 {
	case 1:
		return count, r.packed(dst[:count], width, r.signed)
	case 2:
		return count, r.patched(dst[:count], width)
	default:
		if width == 1 { // its code stands for 0 here
			width = 0
		}
		return count, r.deltas(dst[:count], width)
	}
}

func runHeader(b []byte) (count, width int) {
	return int(b[0]&1)<<8 + int(b[1]) + 1, packedWidths[b[0]>>1&31]
}

func packedSize(count, width int) int { return (count*width + 7) / 8 }

func (r *runs[T]) value(stored uint64) int64 {
	if r.signed {
		return protowire.DecodeZigZag(stored)
	}
	return int64(stored)
}

func (r *runs[T]) packed(dst []T, width int, zigzag bool) error {
	size := packedSize(len(dst), width)
	if err := r.need(size); err != nil {
		return err
	}
	if zigzag {
		unpackZigzag(dst, r.unread, width)
	} else {
		unpack(dst, r.unread, width)
	}
	r.unread = r.unread[size:]
	return nil
}

// patched decodes the rest of a run with patches:
//
//	base size-1 (3 bits), patch width (5), gap width-1 (3), number of patches (5)
//	the base, with a sign bit; the packed offsets; each patch, packed below its gap from the one before
func (r *runs[T]) patched(dst []T, width int) error {
	if err := r.need(2); err != nil {
		return err
	}
	b := r.unread
	baseSize, patchWidth, gapWidth, patches := int(b[0]>>5)+1, packedWidths[b[0]&31], int(b[1]>>5)+1, int(b[1]&31)
	if err := r.need(2 + baseSize); err != nil {
		return err
	}
	base := int64(bitsAt(r.unread, 16, 8*baseSize) &^ (1 << (8*baseSize - 1)))
	if r.unread[2] >= 0x80 {
		base = -base
	}
	r.unread = r.unread[2+baseSize:]
	if err := r.packed(dst, width, false); err != nil {
		return err
	}
	code, _ := slices.BinarySearch(packedWidths[:], patchWidth+gapWidth)
	if code == len(packedWidths) {
		return errStream
	}
	entryWidth := packedWidths[code]
	if err := r.need(packedSize(patches, entryWidth)); err != nil {
		return err
	}
	at := uint64(0)
	for i := range patches {
		entry := bitsAt(r.unread, i*entryWidth, entryWidth)
		if at += entry >> patchWidth; at >= uint64(len(dst)) {
			return errStream
		}
		dst[at] |= T(entry & (1<<patchWidth - 1) << width)
	}
	r.unread = r.unread[packedSize(patches, entryWidth):]
	for i := range dst {
		dst[i] += T(base)
	}
	return nil
}

// deltas decodes the rest of a run that only rises or only falls. With a width of 0, all its steps are equal.
func (r *runs[T]) deltas(dst []T, width int) error {
	first, err := r.uvarint()
	if err != nil {
		return err
	}
	stored, err := r.uvarint()
	if err != nil {
		return err
	}
	last, step := T(r.value(first)), protowire.DecodeZigZag(stored)
	if width == 0 {
		fillSteps(dst, last, T(step))
		return nil
	}
	if len(dst) < 2 {
		return errStream
	}
	dst[0], dst[1] = last, last+T(step)
	last, dst = dst[1], dst[2:]
	if err := r.packed(dst, width, false); err != nil {
		return err
	}
	sign := T(step>>63 | 1)
	for i, size := range dst {
		last += sign * size
		dst[i] = last
	}
	return nil
}

func fillSteps[T integer](dst []T, value, step T) {
	for i := range dst {
		dst[i] = value
		value += step
	}
}

// decodeSimple decodes a run of bytes, or one of version 1.
func (r *runs[T]) decodeSimple(dst []T) (int, error) {
	header, second := int(int8(r.unread[0])), T(int8(r.unread[1]))
	if header >= 0 {
		r.unread = r.unread[2:]
		if r.encoding == byteRuns {
			fillSteps(dst[:header+3], second, 0)
			return header + 3, nil
		}
		first, err := r.uvarint()
		fillSteps(dst[:header+3], T(r.value(first)), second)
		return header + 3, err
	}
	r.unread, dst = r.unread[1:], dst[:-header]
	if r.encoding == byteRuns {
		if err := r.need(len(dst)); err != nil {
			return 0, err
		}
		for i, b := range r.unread[:len(dst)] {
			dst[i] = T(int8(b))
		}
		r.unread = r.unread[len(dst):]
		return len(dst), nil
	}
	for i := range dst {
		v, err := r.uvarint()
		if err != nil {
			return 0, err
		}
		dst[i] = T(r.value(v))
	}
	return len(dst), nil
}
