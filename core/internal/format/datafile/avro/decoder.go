package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/format/meta/avrofile"
	"paimonidx/core/internal/value/vec"
)

var errRecords = errors.New("the records of an Avro block do not decode")

// decoder reads the records of one block. After a fault, Short is set and all that it reads is zero.
type decoder struct {
	avrofile.Input
	err error // the first fault, if more is known than that the bytes are malformed
}

// open decompresses a block. If that takes a read, it reads on up to ahead.
func (d *decoder) open(r *Reader, f *reading.Fetcher, b block, ahead int64) error {
	if err := r.Ctx.Err(); err != nil {
		return err
	}
	stored, err := f.Fetch(b.Extent, ahead)
	if err != nil {
		return err
	}
	if d.Rest, err = r.directory.codec.Decompress(stored); err == nil && b.rows > int64(len(d.Rest)) {
		return errRecords
	}
	return err
}

func (d *decoder) fail(err error) {
	if !d.Short {
		d.Rest, d.Short, d.err = nil, true, err
	}
}

// items returns the length of the next run of a collection's items, and their bytes if it states them, else -1.
func (d *decoder) items() (count, size int64) {
	if count, size = d.Long(), -1; count < 0 {
		count, size = -count, d.Long()
	}
	if count < 0 || count > int64(len(d.Rest)) {
		d.fail(nil)
		return 0, -1
	}
	return count, size
}

func (d *decoder) skip(n *node) {
	switch n.form {
	case formBoolean:
		d.Take(1)
	case formInteger, formEnum:
		d.Long()
	case formFloat:
		d.Take(4)
	case formDouble:
		d.Take(8)
	case formBytes:
		d.Bytes()
	case formFixed:
		d.Take(n.size)
	case formRecord:
		d.enter(n)
		d.skipEach(n.children)
	case formUnion:
		if branch := d.Long(); uint64(branch) < uint64(len(n.children)) {
			d.skip(n.children[branch])
		} else {
			d.fail(nil)
		}
	case formArray, formMap:
		for count, size := d.items(); count > 0; count, size = d.items() {
			if size >= 0 {
				d.Take(size)
				continue
			}
			for ; count > 0 && !d.Short; count-- {
				d.skipEach(n.children)
			}
		}
	}
}

func (d *decoder) skipEach(nodes []*node) {
	for _, n := range nodes {
		if n.hasBytes && !d.Short {
			d.skip(n)
		}
	}
}

// enter passes what comes before the fields of a record.
func (d *decoder) enter(record *node) {
	if record.inUnion && d.Long() != record.branch {
		d.fail(nil)
	}
}

func (d *decoder) readRecord(record *node, fields []*field) {
	d.enter(record)
	for i, f := range fields {
		if f == nil {
			d.skipEach(record.children[i : i+1])
			continue
		}
		for start := d.Rest; f.again != nil && !d.Short; f = f.again {
			if d.read(f); !d.Short {
				d.Rest = start
			}
		}
		d.read(f)
	}
}

// read adds one value to the field's builder.
func (d *decoder) read(f *field) {
	out := f.out
	if f.optional {
		if branch := d.Long(); branch != f.valueBranch {
			if out.AddNull(); branch != f.nullBranch || branch < 0 {
				d.fail(nil)
			}
			return
		}
	}
	switch f.action {
	case addNull:
		out.AddNull()
		return
	case addBoolean:
		if b := d.Take(1); len(b) == 1 {
			out.Fixed = append(out.Fixed, min(b[0], 1))
		}
	case addInteger:
		d.addInteger(out, d.Long())
	case addTime:
		v, _ := columnar.FloorDiv(d.Long(), f.divisor)
		if v > math.MaxInt64/f.multiplier || v < math.MinInt64/f.multiplier {
			d.fail(columnar.OutOfRange(out.Type))
		}
		d.addInteger(out, v*f.multiplier)
	case addFloat:
		out.Fixed = append(out.Fixed, d.Take(int64(out.Width))...)
	case addWidenedFloat:
		if b := d.Take(4); len(b) == 4 {
			wide := float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
			out.Fixed = binary.LittleEndian.AppendUint64(out.Fixed, math.Float64bits(wide))
		}
	case addBytes:
		if err := out.Text.Add(d.bytesOf(f.node)); err != nil {
			d.fail(err)
		}
	case addDecimal:
		v, ok := columnar.BigEndianDecimal(d.bytesOf(f.node))
		if !ok {
			d.fail(columnar.OutOfRange(out.Type))
		}
		out.Fixed = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out.Fixed, v.Lo), uint64(v.Hi))
	case addRow:
		d.readRecord(f.node, f.members)
	case addItems:
		d.readItems(f)
	}
	out.Len++
}

func (d *decoder) bytesOf(n *node) []byte {
	if n.form == formFixed {
		return d.Take(n.size)
	}
	return d.Bytes()
}

func (d *decoder) addInteger(out *columnar.Builder, v int64) {
	switch {
	case out.Width == 8:
		out.Fixed = binary.LittleEndian.AppendUint64(out.Fixed, uint64(v))
	case out.Width == 4 && v == int64(int32(v)):
		out.Fixed = binary.LittleEndian.AppendUint32(out.Fixed, uint32(v))
	case out.Width == 2 && v == int64(int16(v)):
		out.Fixed = binary.LittleEndian.AppendUint16(out.Fixed, uint16(v))
	case out.Width == 1 && v == int64(int8(v)):
		out.Fixed = append(out.Fixed, byte(v))
	default:
		d.fail(columnar.OutOfRange(out.Type))
	}
}

func (d *decoder) readItems(f *field) {
	for count, _ := d.items(); count > 0; count, _ = d.items() {
		for ; count > 0 && !d.Short; count-- {
			for _, member := range f.members {
				d.read(member)
			}
		}
	}
	end := f.members[0].out.Len
	if end > math.MaxInt32 {
		d.fail(vec.ErrTooLarge)
	}
	f.out.Text.Offsets = append(f.out.Text.Offsets, int32(end))
}
