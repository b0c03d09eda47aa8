package input

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// Preview is a caller's rows, of which the first can be looked at before all are read.
// It takes from the caller only what is asked for. It is for one goroutine.
type Preview struct {
	array.RecordReader
	layout *view.Layout

	loaded, ended bool
	borrowed      bool                // another Preview releases the batches
	head          []arrow.RecordBatch // those that Next has not passed
	current       arrow.RecordBatch   // if it was one of head
}

// NewPreview wraps rows. Call Close in the end.
func NewPreview(l *view.Layout, rows array.RecordReader) *Preview {
	return &Preview{RecordReader: rows, layout: l}
}

// load keeps the first batches, up to the memory that a write may hold rows in.
func (p *Preview) load() {
	for size := int64(0); !p.loaded && size < p.layout.Memory.Rows(); {
		if p.ended = !p.RecordReader.Next(); p.ended {
			break
		}
		batch := p.RecordReader.RecordBatch()
		batch.Retain()
		batchSize, _ := measure(batch, p.layout.Memory.Rows())
		p.head, size = append(p.head, batch), size+batchOverhead+batchSize
	}
	p.loaded = true
}

// batchOverhead keeps a stream of empty batches from being held without end.
const batchOverhead = 1 << 10

// Head returns a reader of the first rows. It fails at its end if the caller's reader has failed by then.
func (p *Preview) Head() array.RecordReader {
	p.load()
	return &Preview{RecordReader: p.RecordReader, loaded: true, ended: true, borrowed: true, head: p.head}
}

// Fits reports whether the first rows have only values at a position that a column can hold.
func (p *Preview) Fits(position int, column types.Field) bool {
	p.load()
	for _, batch := range p.head {
		if _, err := importerFor(p.layout).Import(batch.Column(position), column, 0); err != nil {
			return false
		}
	}
	return true
}

// Next implements array.RecordReader.
func (p *Preview) Next() bool {
	if p.current != nil && !p.borrowed {
		p.current.Release()
	}
	if p.current, p.loaded = nil, true; len(p.head) == 0 {
		return !p.ended && p.RecordReader.Next()
	}
	p.current, p.head = p.head[0], p.head[1:]
	return true
}

// RecordBatch implements array.RecordReader.
func (p *Preview) RecordBatch() arrow.RecordBatch {
	if p.current != nil {
		return p.current
	}
	return p.RecordReader.RecordBatch()
}

// Record implements array.RecordReader.
func (p *Preview) Record() arrow.RecordBatch { return p.RecordBatch() }

// Close releases the batches that p holds. It may be called on nil.
func (p *Preview) Close() {
	if p != nil {
		for p.ended = true; p.Next(); {
		}
	}
}
