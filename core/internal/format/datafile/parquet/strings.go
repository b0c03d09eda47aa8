package parquet

import (
	"encoding/binary"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/encoding"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/vec"
)

// decodeStrings adds the selected byte strings of a page to d.out.
//
//	PLAIN                    for each value: length (4), bytes
//	DELTA_LENGTH_BYTE_ARRAY  lengths as a delta stream, then all bytes
//	DELTA_BYTE_ARRAY         lengths of the prefixes shared with the previous value as a
//	                         delta stream, then the suffixes as DELTA_LENGTH_BYTE_ARRAY
func (d *decoder) decodeStrings(p *page, s selection) (err error) {
	out := &d.out.Text
	if d.out.width > 0 {
		out = &d.spare
		out.Reset()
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
	decimals := vec.View[vec.Int128](d.out.Extend(out.Len()))
	for i := range decimals {
		var ok bool
		if decimals[i], ok = columnar.BigEndianDecimal(out.At(i)); !ok {
			return columnar.OutOfRange(d.out.typ)
		}
	}
	return nil
}

func plainStrings(out *columnar.Text, data []byte, s selection) (err error) {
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
			if picks = picks[1:]; out.Add(value) != nil {
				return vec.ErrTooLarge
			}
		}
	}
	if s.picks != nil {
		return nil
	}
	ends, dst, err := out.Extend(s.len(), len(data))
	if err != nil {
		return err
	}
	if !copyPlain(ends, dst, len(out.Data), data) {
		return encoding.ErrDamaged
	}
	out.FinishExtend()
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
		case size <= 2*columnar.BlockSize && from+2*columnar.BlockSize <= len(src):
			columnar.CopyBlock(columnar.BlockAt(dst, at), columnar.BlockAt(src, from))
			columnar.CopyBlock(columnar.BlockAt(dst, at+columnar.BlockSize), columnar.BlockAt(src, from+columnar.BlockSize))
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
func (d *decoder) readEnds(data []byte, n int) (values columnar.Text, err error) {
	stream, err := encoding.OpenDelta(data)
	if err != nil || n > stream.Count {
		return values, encoding.ErrDamaged
	}
	if values.Data, err = stream.Rest(); err != nil {
		return values, err
	}
	values.Offsets = columnar.Sized(&d.lengths, n+1)
	values.Offsets[0] = 0
	ends := values.Offsets[1:]
	if err := encoding.ReadDelta(&stream, ends); err != nil {
		return values, err
	}
	total := 0
	for i, length := range ends {
		total += int(uint32(length))
		ends[i] = int32(total)
	}
	if total > len(values.Data) {
		return values, encoding.ErrDamaged
	}
	return values, nil
}

func (d *decoder) joinedStrings(out *columnar.Text, data []byte, s selection) error {
	values, err := d.readEnds(data, s.end)
	if err != nil {
		return err
	}
	if s.picks == nil {
		return out.AddRun(values.Offsets[s.start:], values.Data)
	}
	for _, pick := range s.picks {
		if err := out.Add(values.At(int(pick))); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) prefixedStrings(out *columnar.Text, data []byte, s selection) error {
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
	prefixes := columnar.Sized(&d.prefixes, s.end)
	if err := encoding.ReadDelta(&stream, prefixes); err != nil {
		return err
	}
	value, picks := d.prefixed[:0], s.picks
	for i, shared := range prefixes {
		if shared < 0 || int(shared) > len(value) {
			return encoding.ErrDamaged
		}
		value = append(value[:shared], suffixes.At(i)...)
		if i < s.start || picks != nil && int(picks[0]) != i {
			continue
		}
		if picks != nil {
			picks = picks[1:]
		}
		if err := out.Add(value); err != nil {
			return err
		}
	}
	d.prefixed = value
	return nil
}
