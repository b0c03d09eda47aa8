package core

import (
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Records returns the remaining batches as an [array.RecordReader], which [Table.Append],
// [Table.Upsert], [WriteIndex] and [ScanOptions].Keys take. Nothing is copied.
// It takes the reader over: its last Release closes it.
func (r *Reader) Records() array.RecordReader {
	records := &recordReader{reader: r}
	records.references.Store(1)
	return records
}

// recordReader is a type of its own because the two interfaces give Next different results.
type recordReader struct {
	reader     *Reader
	references atomic.Int64
	batch      arrow.RecordBatch
	err        error
}

func (r *recordReader) Schema() *arrow.Schema          { return r.reader.Schema() }
func (r *recordReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *recordReader) Record() arrow.RecordBatch      { return r.batch }
func (r *recordReader) Err() error                     { return r.err }
func (r *recordReader) Retain()                        { r.references.Add(1) }

func (r *recordReader) Next() bool {
	r.releaseBatch()
	r.batch, r.err = r.reader.Next()
	if r.err == io.EOF { //nolint:errorlint // a failure that wraps io.EOF is not the end of the rows
		r.err = nil
	}
	return r.batch != nil
}

func (r *recordReader) Release() {
	if r.references.Add(-1) == 0 {
		r.releaseBatch()
		r.reader.Close()
	}
}

func (r *recordReader) releaseBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}
