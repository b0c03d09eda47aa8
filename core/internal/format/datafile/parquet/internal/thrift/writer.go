package thrift

import "encoding/binary"

// Writer appends one struct to Buf. A struct's fields must come in ascending order, at most 15 ids apart.
type Writer struct {
	Buf   []byte
	last  [8]int // the latest field id of each open struct
	depth int
}

func (w *Writer) field(id int, t Type) {
	w.Buf = append(w.Buf, byte(id-w.last[w.depth])<<4|byte(t))
	w.last[w.depth] = id
}

// Bool writes a boolean field.
func (w *Writer) Bool(id int, v bool) { w.field(id, boolType(v)) }

func boolType(v bool) Type {
	if v {
		return True
	}
	return False
}

// Byte writes a one-byte field.
func (w *Writer) Byte(id int, v byte) {
	w.field(id, Byte)
	w.Buf = append(w.Buf, v)
}

// I32 writes a 32-bit field.
func (w *Writer) I32(id int, v int32) {
	w.field(id, I32)
	w.IntElement(int64(v))
}

// I64 writes a 64-bit field.
func (w *Writer) I64(id int, v int64) {
	w.field(id, I64)
	w.IntElement(v)
}

// Bytes writes a binary field.
func (w *Writer) Bytes(id int, v []byte) {
	w.field(id, Binary)
	w.BytesElement(v)
}

// String writes a text field.
func (w *Writer) String(id int, v string) {
	w.field(id, Binary)
	w.StringElement(v)
}

// Struct opens a struct field. End closes it.
func (w *Writer) Struct(id int) {
	w.field(id, Struct)
	w.StructElement()
}

// Empty writes a struct field with no members.
func (w *Writer) Empty(id int) {
	w.Struct(id)
	w.End()
}

// End closes the innermost struct; the last call closes the outermost.
func (w *Writer) End() {
	w.Buf = append(w.Buf, 0)
	w.depth--
}

// List starts a list field. Exactly n elements must follow.
func (w *Writer) List(id int, element Type, n int) {
	w.field(id, List)
	w.Buf = append(w.Buf, byte(min(n, 15))<<4|byte(element))
	if n >= 15 {
		w.Buf = binary.AppendUvarint(w.Buf, uint64(n))
	}
}

// BoolElement writes a boolean in a list.
func (w *Writer) BoolElement(v bool) { w.Buf = append(w.Buf, byte(boolType(v))) }

// IntElement writes an integer in a list.
func (w *Writer) IntElement(v int64) { w.Buf = binary.AppendVarint(w.Buf, v) }

// BytesElement writes a binary value in a list.
func (w *Writer) BytesElement(v []byte) {
	w.Buf = append(binary.AppendUvarint(w.Buf, uint64(len(v))), v...)
}

// StringElement writes text in a list.
func (w *Writer) StringElement(v string) {
	w.Buf = append(binary.AppendUvarint(w.Buf, uint64(len(v))), v...)
}

// StructElement opens a struct in a list. End closes it.
func (w *Writer) StructElement() {
	w.depth++
	w.last[w.depth] = 0
}
