package main

// #include "bridge.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// block is the one C buffer that holds all structs and strings of an exported tree.
type block struct {
	start unsafe.Pointer
	free  []byte
}

const pointerSize = int(unsafe.Sizeof(uintptr(0)))

// newBlock returns a zeroed block, whose one reference the caller must drop with close.
func newBlock(size int) block {
	memory := allocator{}.Allocate(size)
	clear(memory)
	return block{unsafe.Pointer(&memory[0]), memory}
}

func (b *block) close() { allocator{}.Free(unsafe.Slice((*byte)(b.start), 1)) }

// share returns the private_data of one more node.
func (b *block) share() unsafe.Pointer {
	references(b.start).Add(1)
	return b.start
}

func aligned(size int) int { return (size + pointerSize - 1) &^ (pointerSize - 1) }

func take[T any](b *block, n int) []T {
	if n == 0 {
		return nil
	}
	var item T
	size := aligned(n * int(unsafe.Sizeof(item)))
	items := unsafe.Slice((*T)(unsafe.Pointer(&b.free[:size][0])), n)
	b.free = b.free[size:]
	return items
}

func (b *block) text(s string) *C.char {
	bytes := take[byte](b, len(s)+1)
	copy(bytes, s)
	return bytesPointer(bytes)
}

// takeChildren returns n structs and the array of pointers to them.
func takeChildren[T any](b *block, n int) ([]T, **T) {
	children, pointers := take[T](b, n), take[*T](b, n)
	for i := range children {
		pointers[i] = &children[i]
	}
	return children, unsafe.SliceData(pointers)
}

// exportSchema keeps the metadata of fields. core's schemas have none of their own.
func exportSchema(schema *arrow.Schema, out *C.struct_ArrowSchema) {
	root := newSchemaNode(arrow.Field{}, "+s", schema.Fields())
	b := newBlock(root.size)
	defer b.close()
	root.write(&b, out)
}

type schemaNode struct {
	name, format string
	metadata     []byte
	nullable     bool
	children     []schemaNode
	size         int // of the block, for it and all below it
}

func newSchemaNode(own arrow.Field, format string, fields []arrow.Field) schemaNode {
	node := schemaNode{own.Name, format, encodeMetadata(own.Metadata), own.Nullable, make([]schemaNode, len(fields)), 0}
	node.size = aligned(len(own.Name)+1) + aligned(len(format)+1) + aligned(len(node.metadata))
	for i, field := range fields {
		var below []arrow.Field
		if nested, ok := field.Type.(arrow.NestedType); ok {
			below = nested.Fields()
		}
		node.children[i] = newSchemaNode(field, formatOf(field.Type), below)
		node.size += C.sizeof_struct_ArrowSchema + pointerSize + node.children[i].size
	}
	return node
}

// encodeMetadata writes the number of pairs, and then each key and value after its length. It returns nil for none.
func encodeMetadata(metadata arrow.Metadata) []byte {
	if metadata.Len() == 0 {
		return nil
	}
	encoded := binary.NativeEndian.AppendUint32(nil, uint32(metadata.Len()))
	for i, key := range metadata.Keys() {
		for _, text := range []string{key, metadata.Values()[i]} {
			encoded = append(binary.NativeEndian.AppendUint32(encoded, uint32(len(text))), text...)
		}
	}
	return encoded
}

func (n *schemaNode) write(b *block, out *C.struct_ArrowSchema) {
	children, pointers := takeChildren[C.struct_ArrowSchema](b, len(n.children))
	for i := range children {
		n.children[i].write(b, &children[i])
	}
	out.name, out.format = b.text(n.name), b.text(n.format)
	if n.metadata != nil {
		out.metadata = bytesPointer(append(take[byte](b, len(n.metadata))[:0], n.metadata...))
	}
	if n.nullable {
		out.flags = C.ARROW_FLAG_NULLABLE
	}
	out.n_children, out.children = C.int64_t(len(children)), pointers
	out.release, out.private_data = (*[0]byte)(C.pidx_release_schema), b.share()
}

var plainFormats = [...]string{
	arrow.BOOL: "b", arrow.INT8: "c", arrow.INT16: "s", arrow.INT32: "i", arrow.INT64: "l",
	arrow.FLOAT32: "f", arrow.FLOAT64: "g", arrow.STRING: "u", arrow.BINARY: "z", arrow.DATE32: "tdD",
	arrow.LIST: "+l", arrow.MAP: "+m", arrow.STRUCT: "+s", arrow.NULL: "n", arrow.LARGE_BINARY: "Z",
}

var unitFormats = [...]string{arrow.Second: "s", arrow.Millisecond: "m", arrow.Microsecond: "u", arrow.Nanosecond: "n"}

// formatOf covers the Arrow types that Paimon's types map to.
func formatOf(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("d:%d,%d", t.Precision, t.Scale)
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("+w:%d", t.Len())
	case *arrow.Time32Type:
		return "tt" + unitFormats[t.Unit]
	case *arrow.TimestampType:
		return "ts" + unitFormats[t.Unit] + ":" + t.TimeZone
	}
	if id := int(t.ID()); id < len(plainFormats) && plainFormats[id] != "" {
		return plainFormats[id]
	}
	panic("no C format for the Arrow type " + t.String())
}

// exportBatch shares the buffers of a batch that was built with allocator. The caller still releases the batch.
func exportBatch(batch arrow.RecordBatch, out *C.struct_ArrowArray) {
	columns := make([]arrow.ArrayData, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = column.Data()
	}
	b := newBlock(pointerSize + arraysSize(columns))
	defer b.close()
	var root C.struct_ArrowArray // so that a panic leaves out as it was
	root.length = C.int64_t(batch.NumRows())
	writeArrayNode(&b, &root, take[unsafe.Pointer](&b, 1), columns)
	*out = root
}

func arraysSize(arrays []arrow.ArrayData) (size int) {
	for _, data := range arrays {
		size += C.sizeof_struct_ArrowArray + pointerSize*(1+bufferCount(data)) + arraysSize(data.Children())
	}
	return size
}

// bufferCount follows the C interface: arrow-go may keep more.
func bufferCount(data arrow.ArrayData) int {
	switch data.DataType().ID() {
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		return 1
	case arrow.STRING, arrow.BINARY, arrow.LARGE_BINARY:
		return 3
	default:
		return 2
	}
}

func writeArray(b *block, out *C.struct_ArrowArray, data arrow.ArrayData) {
	out.length, out.offset, out.null_count = C.int64_t(data.Len()), C.int64_t(data.Offset()), C.int64_t(data.NullN())
	buffers, own := take[unsafe.Pointer](b, bufferCount(data)), data.Buffers()
	for i := range buffers {
		if i < len(own) && own[i] != nil && own[i].Len() > 0 {
			buffers[i] = unsafe.Pointer(&own[i].Bytes()[0])
			references(buffers[i]).Add(1)
		} else if i > 0 {
			// Some consumers refuse NULL here, and an empty list or string array has one offset.
			empty := allocator{}.Allocate(pointerSize)
			clear(empty)
			buffers[i] = unsafe.Pointer(&empty[0])
		}
	}
	if buffers[0] == nil {
		out.null_count = 0
	}
	writeArrayNode(b, out, buffers, data.Children())
}

func writeArrayNode(b *block, out *C.struct_ArrowArray, buffers []unsafe.Pointer, below []arrow.ArrayData) {
	children, pointers := takeChildren[C.struct_ArrowArray](b, len(below))
	for i := range children {
		writeArray(b, &children[i], below[i])
	}
	out.n_buffers, out.buffers = C.int64_t(len(buffers)), &buffers[0]
	out.n_children, out.children = C.int64_t(len(children)), pointers
	out.release, out.private_data = (*[0]byte)(C.pidx_release_array), b.share()
}
