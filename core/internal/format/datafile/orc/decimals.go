package orc

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// decimals are zigzag varints of up to 128 bits, each with a scale of its own: Java strips trailing zeros.
type decimals struct {
	scales pickable[int32]
	buffer []vec.Int128
}

// maxDecimalSize is the bytes of the longest varint.
const maxDecimalSize = 19

var powersOfTen = func() (powers [19]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

func (v *decimals) start(c *column) error {
	return v.scales.start(&c.streams[secondaryStream], c.encoding(), true)
}

func (v *decimals) read(c *column, n int, picks []int32) error {
	data := &c.streams[dataStream]
	scales, err := v.scales.next(c, n, picks)
	if err != nil {
		return err
	}
	if len(scales) == 0 {
		return data.skipVarints(n)
	}
	out := vec.View[vec.Int128](c.out.Extend(len(scales)))
	if picks == nil {
		err = data.readVarints(out)
	} else {
		all := scratch(c, &v.buffer, n)
		err = data.readVarints(all)
		copy(out, picked(all, picks))
	}
	if err == nil && !rescale(out, scales, c.out.Type.Scale) {
		return columnar.OutOfRange(c.out.Type)
	}
	return err
}

const continuationBits = 0x8080808080808080

func (s *stream) readVarints(dst []vec.Int128) error {
	for len(dst) > 0 {
		n, size := readShortVarints(dst, s.unread)
		if dst, s.unread = dst[n:], s.unread[size:]; len(dst) == 0 {
			break
		}
		if err := s.readVarint(&dst[0]); err != nil {
			return err
		}
		dst = dst[1:]
	}
	return nil
}

// readShortVarints decodes values until one has more than 8 bytes or src is nearly used up.
// It returns their number and their size. Lengths vary unpredictably, so no branch depends on them.
func readShortVarints(dst []vec.Int128, src []byte) (n, size int) {
	for ; n < len(dst) && size+8 <= len(src); n++ {
		word := binary.LittleEndian.Uint64(src[size:])
		ends := ^word & continuationBits
		if ends == 0 {
			break
		}
		size += bits.TrailingZeros64(ends)>>3 + 1
		word &= ends ^ (ends - 1)
		word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
		word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
		word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
		sign := -(word & 1)
		dst[n] = vec.Int128{Lo: word>>1 ^ sign, Hi: int64(sign)}
	}
	return n, size
}

func (s *stream) readVarint(dst *vec.Int128) error {
	var low, high uint64
	for i := range uint(maxDecimalSize) {
		if err := s.need(1); err != nil {
			return err
		}
		b, shift := s.unread[0], 7*i
		s.unread = s.unread[1:]
		digit := uint64(b & 0x7f)
		// Of the two shifts for the high half, one wraps around to a count that gives zero.
		low, high = low|digit<<shift, high|digit<<(shift-64)|digit>>(64-shift)
		if b < 0x80 {
			sign := -(low & 1)
			*dst = vec.Int128{Lo: (low>>1 | high<<63) ^ sign, Hi: int64(high>>1 ^ sign)}
			return nil
		}
	}
	return errStream
}

func (s *stream) skipVarints(n int) error {
	for n > 0 {
		if err := s.need(1); err != nil {
			return err
		}
		b := s.unread
		for ; n > 8 && len(b) >= 8; b = b[8:] {
			n -= bits.OnesCount64(^binary.LittleEndian.Uint64(b) & continuationBits)
		}
		for ; n > 0 && len(b) > 0; b = b[1:] {
			n -= int(^b[0] >> 7)
		}
		s.unread = b
	}
	return nil
}

// rescale brings values to one scale, and reports whether they are within that and within 128 bits.
func rescale(values []vec.Int128, scales []int32, to int) bool {
	var differ int32
	for _, scale := range scales {
		differ |= scale ^ int32(to)
	}
	if differ == 0 {
		return true
	}
	for i, scale := range scales {
		v, shift := &values[i], to-int(scale)
		if uint(shift) < uint(len(powersOfTen)) && v.Hi == int64(v.Lo)>>63 {
			high, low := bits.Mul64(v.Lo, powersOfTen[shift])
			*v = vec.Int128{Lo: low, Hi: int64(high) + v.Hi*int64(powersOfTen[shift])}
		} else if !rescaleWide(v, shift) {
			return false
		}
	}
	return true
}

// rescaleWide multiplies v by a power of ten. A negative one may only remove zeros.
func rescaleWide(v *vec.Int128, shift int) bool {
	if shift == 0 || *v == (vec.Int128{}) {
		return true
	}
	if max(shift, -shift) > types.MaxPrecision {
		return false
	}
	n, rest := types.Value{Hi: v.Hi, Lo: v.Lo}.Big(), new(big.Int)
	if power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(shift, -shift))), nil); shift > 0 {
		n.Mul(n, power)
	} else {
		n.QuoRem(n, power, rest)
	}
	fits := rest.Sign() == 0 && n.BitLen() < 128
	v.Lo = rest.And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	v.Hi = n.Rsh(n, 64).Int64()
	return fits
}
