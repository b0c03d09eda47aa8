package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

// importSchema goes column by column, to name the one that it cannot take. The caller releases schema.
func importSchema(schema *C.struct_ArrowSchema) (*arrow.Schema, error) {
	if schema == nil || schema.release == nil {
		return nil, invalid("the schema is NULL or already released")
	}
	if format := C.GoString(schema.format); format != "+s" {
		return nil, invalid("expected rows with named columns (an Arrow struct), but the Arrow format is %q", format)
	}
	fields := make([]arrow.Field, schema.n_children)
	for i, child := range unsafe.Slice(schema.children, schema.n_children) {
		// The importer releases what it is given, and only the root's owner may release a child.
		view := borrowSchema(child)
		field, err := cdata.ImportCArrowField((*cdata.CArrowSchema)(unsafe.Pointer(view)))
		C.pidx_unreference(unsafe.Pointer(view))
		if err != nil {
			return nil, invalid("column %q has the Arrow format %q, which cannot be read (%v); cast it to a plain type",
				C.GoString(child.name), C.GoString(child.format), err)
		}
		fields[i] = field
	}
	return arrow.NewSchema(fields, nil), nil
}

// borrowSchema copies a tree's structs, without their release callbacks, into one C buffer.
func borrowSchema(schema *C.struct_ArrowSchema) *C.struct_ArrowSchema {
	b := newBlock(schemaNodes(schema) * (C.sizeof_struct_ArrowSchema + pointerSize))
	root := &take[C.struct_ArrowSchema](&b, 1)[0]
	copySchema(&b, root, schema)
	return root
}

func schemaNodes(schema *C.struct_ArrowSchema) int {
	if schema == nil {
		return 0
	}
	nodes := 1 + schemaNodes(schema.dictionary)
	for _, child := range unsafe.Slice(schema.children, schema.n_children) {
		nodes += schemaNodes(child)
	}
	return nodes
}

func copySchema(b *block, to, from *C.struct_ArrowSchema) {
	to.format, to.name, to.metadata, to.flags = from.format, from.name, from.metadata, from.flags
	children, pointers := takeChildren[C.struct_ArrowSchema](b, int(from.n_children))
	to.n_children, to.children = from.n_children, pointers
	for i, child := range unsafe.Slice(from.children, from.n_children) {
		copySchema(b, &children[i], child)
	}
	if from.dictionary != nil {
		to.dictionary = &take[C.struct_ArrowSchema](b, 1)[0]
		copySchema(b, to.dictionary, from.dictionary)
	}
}

// input is an array.RecordReader over a caller's stream, which it borrows. It skips empty batches.
type input struct {
	name       string
	stream     *C.struct_ArrowArrayStream
	schema     *arrow.Schema
	batch      arrow.RecordBatch
	rows       int64 // in the batches fetched
	ended      bool
	err        error
	references atomic.Int64
}

func openInput(name string, stream *C.struct_ArrowArrayStream) (*input, error) {
	if stream == nil || stream.release == nil {
		return nil, invalid("the stream of %s is NULL or already released", name)
	}
	in := &input{name: name, stream: stream}
	in.references.Store(1)
	b := newBlock(C.sizeof_struct_ArrowSchema)
	defer b.close()
	schema := &take[C.struct_ArrowSchema](&b, 1)[0]
	var message *C.char
	if status := C.pidx_input_schema(stream, schema, &message); status != C.PAIMONIDX_OK {
		return nil, in.failure(status, message)
	}
	defer C.pidx_consume_schema(schema)
	var err error
	in.schema, err = importSchema(schema)
	return in, err
}

func (in *input) failure(status C.paimonidx_status, message *C.char) error {
	return &statusError{status, fmt.Sprintf("reading the %s failed: %s", in.name, C.GoString(message))}
}

func (in *input) Next() bool {
	in.dropBatch()
	for !in.ended && in.batch == nil {
		if in.err = in.fetch(); in.err != nil {
			in.ended = true
		}
	}
	return in.batch != nil
}

func (in *input) fetch() (err error) {
	b := newBlock(C.sizeof_struct_ArrowArray)
	defer b.close()
	array := &take[C.struct_ArrowArray](&b, 1)[0]
	var message *C.char
	if status := C.pidx_input_next(in.stream, array, &message); status != C.PAIMONIDX_OK {
		return in.failure(status, message)
	}
	defer C.pidx_consume_array(array) // unless the importer has moved it
	in.ended = array.release == nil
	if in.ended || array.length == 0 {
		return nil
	}
	if row := firstNullRow(array); row >= 0 {
		return invalid("row %d of the %s is NULL as a whole, so its columns hold no values; leave such rows out",
			in.rows+row, in.name)
	}
	in.rows += int64(array.length)
	// arrow-go panics at some malformed batches, such as those with a short column.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
		if err != nil {
			err = invalid("a batch of the %s is not valid Arrow data of the stream's schema: %v", in.name, err)
		}
	}()
	dropNullBuffers(array, in.schema.Fields())
	in.batch, err = cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(unsafe.Pointer(array)), in.schema)
	return err
}

// firstNullRow returns the first row that a batch's own struct marks as NULL, or -1. arrow-go ignores those marks.
func firstNullRow(batch *C.struct_ArrowArray) int64 {
	if batch.null_count == 0 || batch.n_buffers < 1 || batch.buffers == nil || *batch.buffers == nil {
		return -1
	}
	offset, length := int64(batch.offset), int64(batch.length)
	if offset < 0 || length < 0 {
		return -1 // malformed, which the importer reports
	}
	validity := unsafe.Slice((*byte)(*batch.buffers), bitutil.BytesForBits(offset+length))
	for row := range length {
		if bitutil.BitIsNotSet(validity, int(offset+row)) {
			return row
		}
	}
	return -1
}

// dropNullBuffers hides the unused buffer that Polars gives arrays of the null type, which arrow-go refuses.
func dropNullBuffers(parent *C.struct_ArrowArray, fields []arrow.Field) {
	for i, child := range unsafe.Slice(parent.children, min(int(parent.n_children), len(fields))) {
		switch t := fields[i].Type.(type) {
		case *arrow.NullType:
			if child.n_buffers != 0 {
				child.n_buffers = 0
			}
		case arrow.NestedType:
			dropNullBuffers(child, t.Fields())
		}
	}
}

func (in *input) dropBatch() {
	if in.batch != nil {
		in.batch.Release()
		in.batch = nil
	}
}

func (in *input) Schema() *arrow.Schema          { return in.schema }
func (in *input) RecordBatch() arrow.RecordBatch { return in.batch }
func (in *input) Record() arrow.RecordBatch      { return in.batch }
func (in *input) Err() error                     { return in.err }
func (in *input) Retain()                        { in.references.Add(1) }

func (in *input) Release() {
	if in.references.Add(-1) == 0 {
		in.dropBatch()
	}
}
