package parquet

import (
	"encoding/binary"
	"unsafe"

	"paimonidx/core/internal/format/datafile/parquet/internal/encoding"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/vec"
)

// blockSize is what short strings are copied in: moving a fixed size is quicker than a call.
const blockSize = 32

// copyBlock moves halves, because the compiler turns a larger assignment into a call.
func copyBlock(dst, src *[blockSize]byte) {
	*(*[16]byte)(dst[:16]) = *(*[16]byte)(src[:16])
	*(*[16]byte)(dst[16:]) = *(*[16]byte)(src[16:])
}

// blockAt returns the block at an offset, unchecked: the caller knows that it lies within the capacity of b.
func blockAt(b []byte, offset int) *[blockSize]byte {
	return (*[blockSize]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), offset))
}

// decodeStrings adds the selected byte strings of a page to d.out.
//
//	PLAIN                    for each value: length (4), bytes
//	DELTA_LENGTH_BYTE_ARRAY  lengths as a delta stream, then all bytes
//	DELTA_BYTE_ARRAY         lengths of the prefixes shared with the previous value as a
//	                         delta stream, then the suffixes as DELTA_LENGTH_BYTE_ARRAY
func (d *decoder) decodeStrings(p *page, s selection) (err error) {
	out := &d.out.text
	if d.out.width > 0 {
		out = &d.spare
		out.reset()
	}
	switch p.encoding {
	case format.Plain:
		err = plainStrings(out, p.values, s)
	case format.DeltaLength:
		err = d.joinedStrings(out, p.values, s)
	case format.DeltaBytes:
		err = d.prefixedStrings(out, p.values, s)
	default:
		err = unknownEncoding(p.encoding)
	}
	if err != nil || d.out.width == 0 {
		return err
	}
	decimals := vec.View[vec.Int128](d.out.extend(out.len()))
	for i := range decimals {
		var ok bool
		if decimals[i], ok = bigEndianDecimal(out.at(i)); !ok {
			return d.out.outOfRange()
		}
	}
	return nil
}

func plainStrings(out *text, data []byte, s selection) (err error) {
	if s.end > len(data)/4 {
		return encoding.ErrDamaged
	}
	picks, skipped := s.picks, s.start
	if picks != nil {
		skipped = s.end
	}
	for i := range skipped {
		var value []byte
		if value, data, err = cutPrefixed(data); err != nil {
			return err
		}
		if picks != nil && int(picks[0]) == i {
			if picks = picks[1:]; out.add(value) != nil {
				return vec.ErrTooLarge
			}
		}
	}
	if s.picks != nil {
		return nil
	}
	ends, dst, err := out.extend(s.len(), len(data))
	if err != nil {
		return err
	}
	if !copyPlain(ends, dst, len(out.data), data) {
		return encoding.ErrDamaged
	}
	out.finishExtend()
	return nil
}

// copyPlain copies len(ends) PLAIN values to dst from position at on, and reports whether src had them.
// There is room in dst for all of src.
func copyPlain(ends []int32, dst []byte, at int, src []byte) bool {
	from := 0
	for i := range ends {
		if from+4 > len(src) {
			return false
		}
		size := int(binary.LittleEndian.Uint32(src[from:]))
		from += 4
		switch {
		case size <= 2*blockSize && from+2*blockSize <= len(src):
			copyBlock(blockAt(dst, at), blockAt(src, from))
			copyBlock(blockAt(dst, at+blockSize), blockAt(src, from+blockSize))
		case from+size <= len(src):
			copy(dst[at:], src[from:from+size])
		default:
			return false
		}
		from, at = from+size, at+size
		ends[i] = int32(at)
	}
	return true
}

// readEnds decodes the first n lengths of a DELTA_LENGTH_BYTE_ARRAY, as offsets into its bytes.
func (d *decoder) readEnds(data []byte, n int) (values text, err error) {
	stream, err := encoding.OpenDelta(data)
	if err != nil || n > stream.Count {
		return values, encoding.ErrDamaged
	}
	if values.data, err = stream.Rest(); err != nil {
		return values, err
	}
	values.offsets = sized(&d.lengths, n+1)
	values.offsets[0] = 0
	ends := values.offsets[1:]
	if err := encoding.ReadDelta(&stream, ends); err != nil {
		return values, err
	}
	total := 0
	for i, length := range ends {
		total += int(uint32(length))
		ends[i] = int32(total)
	}
	if total > len(values.data) {
		return values, encoding.ErrDamaged
	}
	return values, nil
}

func (d *decoder) joinedStrings(out *text, data []byte, s selection) error {
	values, err := d.readEnds(data, s.end)
	if err != nil {
		return err
	}
	if s.picks == nil {
		return out.addRun(values.offsets[s.start:], values.data)
	}
	for _, pick := range s.picks {
		if err := out.add(values.at(int(pick))); err != nil {
			return err
		}
	}
	return nil
}

// addRun adds the strings that lie between consecutive offsets in data.
func (t *text) addRun(offsets []int32, data []byte) error {
	run := data[offsets[0]:offsets[len(offsets)-1]]
	ends, dst, err := t.extend(len(offsets)-1, len(run))
	if err != nil {
		return err
	}
	copy(dst[len(t.data):], run)
	shift := int32(len(t.data)) - offsets[0]
	for i, end := range offsets[1:] {
		ends[i] = end + shift
	}
	t.finishExtend()
	return nil
}

func (d *decoder) prefixedStrings(out *text, data []byte, s selection) error {
	stream, err := encoding.OpenDelta(data)
	if err != nil {
		return err
	}
	if data, err = stream.Rest(); err != nil {
		return err
	}
	suffixes, err := d.readEnds(data, s.end)
	if err != nil {
		return err
	}
	prefixes := sized(&d.prefixes, s.end)
	if err := encoding.ReadDelta(&stream, prefixes); err != nil {
		return err
	}
	value, picks := d.prefixed[:0], s.picks
	for i, shared := range prefixes {
		if shared < 0 || int(shared) > len(value) {
			return encoding.ErrDamaged
		}
		value = append(value[:shared], suffixes.at(i)...)
		if i < s.start || picks != nil && int(picks[0]) != i {
			continue
		}
		if picks != nil {
			picks = picks[1:]
		}
		if err := out.add(value); err != nil {
			return err
		}
	}
	d.prefixed = value
	return nil
}
