package core

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// replayed is a reader that can start again.
type replayed struct {
	array.RecordReader
	kept []arrow.RecordBatch
	next int
}

func (r *replayed) Next() bool {
	if r.next == len(r.kept) {
		if r.Err() != nil || !r.RecordReader.Next() {
			return false
		}
		batch := r.RecordReader.RecordBatch()
		batch.Retain()
		r.kept = append(r.kept, batch)
	}
	r.next++
	return true
}

func (r *replayed) RecordBatch() arrow.RecordBatch { return r.kept[r.next-1] }

func (r *replayed) rewind() { r.next = 0 }

func (r *replayed) forget() {
	for _, batch := range r.kept {
		batch.Release()
	}
}
