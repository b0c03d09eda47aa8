package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/vec"
)

// Reader streams the rows of a scan, reading a few batches ahead. It does no work
// before the first Next, and is for one goroutine at a time. [Reader.Records] gives
// it the interface that writes and other Arrow libraries take.
type Reader struct {
	ctx       context.Context
	schema    *arrow.Schema
	allocator memory.Allocator
	open      func(context.Context, func() *vec.Arena) (query.Stream, error)

	batchSize int
	stream    query.Stream
	err       error // ends the stream for good
}

// Schema returns the columns of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// SetBatchSize gives every batch but the last exactly so many rows. Call it before the first Next.
func (r *Reader) SetBatchSize(rows int) error {
	if rows < 1 {
		return errs.Invalid("the batch size must be at least 1, but is %d", rows)
	}
	if r.stream != nil || r.err != nil {
		return errs.Invalid("the batch size must be set before the first batch is read")
	}
	r.batchSize = rows
	return nil
}

// Next returns the next batch, which the caller releases, or io.EOF after the last.
func (r *Reader) Next() (arrow.RecordBatch, error) {
	if r.err == nil && r.stream == nil {
		newArena := func() *vec.Arena { return vec.NewArena(r.allocator) }
		if r.stream, r.err = r.open(r.ctx, newArena); r.err == nil && r.batchSize > 0 {
			r.stream = query.Resize(r.stream, r.batchSize, newArena)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	c, err := r.stream.Next()
	if err != nil {
		r.Close()
		r.err = err
		return nil, err
	}
	defer c.Arena.Free()
	b, err := vec.Reshape(r.schema, c.Batch)
	if err != nil {
		r.Close()
		r.err = err
		return nil, err
	}
	return vec.Export(r.schema, b, c.Arena, r.allocator), nil
}

var errReaderClosed = errs.Invalid("the reader is closed")

// Close frees the batches read ahead. Those already returned stay valid.
func (r *Reader) Close() {
	if r.stream != nil {
		r.stream.Close()
	}
	r.stream, r.err = nil, errReaderClosed
}
