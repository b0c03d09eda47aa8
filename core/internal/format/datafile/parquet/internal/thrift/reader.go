// Package thrift reads and writes Thrift's compact protocol, in which Parquet
// keeps its metadata. It works on byte slices and allocates nothing, because a
// point lookup parses one page header for each cell.
//
//	struct  field... 0x00
//	field   (id delta << 4 | type) value, or (type) zigzag-id value
//	list    (count << 4 | type) value..., or (0xf0 | type) varint-count value...
//	integer zigzag varint; binary: varint length, bytes; a boolean field is its type
package thrift

import "encoding/binary"

// Type is the wire type of a field or list element.
type Type uint8

// The wire types.
const (
	True Type = iota + 1
	False
	Byte
	I16
	I32
	I64
	Double
	Binary
	List
	Set
	Map
	Struct
)

// maxDepth bounds the nesting of skipped values.
const maxDepth = 32

// Field is the header of a struct member. The zero Field starts a struct.
type Field struct {
	ID   int
	Type Type
}

// Reader consumes bytes. After a fault it returns zero values and Failed is true.
type Reader struct {
	data   []byte
	pos    int
	failed bool
}

// NewReader starts at the first byte of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Failed reports whether the input was cut short or malformed.
func (r *Reader) Failed() bool { return r.failed }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.failed, r.pos = true, len(r.data) }

// Pos returns the number of bytes consumed.
func (r *Reader) Pos() int { return r.pos }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.pos >= len(r.data) {
		r.failed = true
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *Reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.data[r.pos:])
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.pos += n
	return v
}

// Next reads the header of the field after f into f. It returns false at the end of the struct.
func (r *Reader) Next(f *Field) bool {
	b := r.Byte()
	if b == 0 {
		return false
	}
	f.Type = Type(b & 15)
	if b >= 16 {
		f.ID += int(b >> 4)
	} else {
		f.ID = int(r.Int())
	}
	return !r.failed
}

// Int reads an I16, I32 or I64.
func (r *Reader) Int() int64 {
	v := r.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Int32 reads an integer that must fit 32 bits.
func (r *Reader) Int32() int32 {
	v := r.Int()
	if int64(int32(v)) != v {
		r.Fail()
	}
	return int32(v)
}

// Bytes reads a binary value without copying it. The result is nil only after a fault.
func (r *Reader) Bytes() []byte { return r.take(r.uvarint()) }

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.pos) {
		r.Fail()
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.data[start:r.pos:r.pos]
}

// List reads the header of a list and returns its length, which is at most the bytes that remain.
func (r *Reader) List() int {
	n, _ := r.list()
	return n
}

func (r *Reader) list() (int, Type) {
	b := r.Byte()
	n := uint64(b >> 4)
	if n == 15 {
		n = r.uvarint()
	}
	if n > uint64(len(r.data)-r.pos) {
		r.Fail()
		return 0, 0
	}
	return int(n), Type(b & 15)
}

// Skip passes over the value of a field.
func (r *Reader) Skip(f Field) { r.skip(f.Type, 0) }

func (r *Reader) skip(t Type, depth int) {
	if depth > maxDepth {
		r.Fail()
		return
	}
	switch t {
	case True, False:
	case Byte:
		r.Byte()
	case I16, I32, I64:
		r.uvarint()
	case Double:
		r.take(8)
	case Binary:
		r.Bytes()
	case List, Set:
		n, element := r.list()
		for i := 0; i < n && !r.failed; i++ {
			r.skip(max(element, Byte), depth+1) // a boolean element takes a byte
		}
	case Struct:
		for f := (Field{}); r.Next(&f); {
			r.skip(f.Type, depth+1)
		}
	default: // Parquet has no maps
		r.Fail()
	}
}
