package parquet

import (
	"context"
	"fmt"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// vectorOverhead is charged for each buffered vector, so that many tiny batches count for the memory they hold.
const vectorOverhead = 128

// Writer writes one file. It gathers batches into a row group, so that it sees
// all values of a chunk before it chooses their encoding.
type Writer struct {
	out                       *output
	pending                   []vec.Batch
	pendingRows, pendingBytes int64
	encodedBytes              int64 // the size, as vectors, of the rows in out
}

// NewWriter creates a file with the given columns.
func (o Options) NewWriter(ctx context.Context, fs storage.FS, path string, fields []types.Field) (datafile.Writer, error) {
	out, err := newOutput(ctx, fs, path, fields, o)
	if err != nil {
		return nil, err
	}
	return &Writer{out: out}, nil
}

// Write adds rows. It keeps b until Buffered says otherwise. After an error the file is gone.
func (w *Writer) Write(b vec.Batch) error {
	if w.out.err != nil || b.Len == 0 {
		return w.out.err
	}
	if len(b.Columns) != len(w.out.fields) {
		return w.out.fail(fmt.Errorf("a batch has %d columns, its file %d", len(b.Columns), len(w.out.fields)))
	}
	rowBytes := (b.Size()+int64(len(b.Columns))*vectorOverhead)/int64(b.Len) + 1
	for b.Len > 0 {
		room := min((w.out.options.groupBytes-w.pendingBytes)/rowBytes+1, maxGroupRows-w.pendingRows)
		part := b
		if room < int64(b.Len) {
			part, b = b.Slice(0, int(room)), b.Slice(int(room), b.Len)
		} else {
			b.Len = 0
		}
		w.pending = append(w.pending, part)
		w.pendingRows += int64(part.Len)
		w.pendingBytes += int64(part.Len) * rowBytes
		if int64(part.Len) == room {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush encodes the pending rows as a row group.
func (w *Writer) flush() error {
	if w.pendingRows == 0 {
		return nil
	}
	count := len(w.pending)
	vectors, sizes := make([]*vec.Vector, len(w.out.fields)*count), make([]int64, len(w.out.fields))
	for i, b := range w.pending {
		for field, v := range b.Columns {
			vectors[field*count+i] = v
			sizes[field] += v.Size()
		}
	}
	err := w.out.addGroup(w.pendingRows, sizes, func(e *encoder, field int) ([]*chunkBuilder, error) {
		return e.encodeField(field, vectors[field*count:(field+1)*count])
	})
	w.encodedBytes += w.pendingBytes
	w.pending, w.pendingRows, w.pendingBytes = nil, 0, 0
	return err
}

// Buffered returns how many of the most recent rows the writer still refers to.
func (w *Writer) Buffered() int64 { return w.pendingRows }

// Rows returns the number of rows written.
func (w *Writer) Rows() int64 { return w.out.rows + w.pendingRows }

// Size estimates the size of the file if it were closed now.
func (w *Writer) Size() int64 {
	ratio := 0.5
	if w.encodedBytes > 0 {
		ratio = float64(w.out.size) / float64(w.encodedBytes)
	}
	return w.out.size + int64(ratio*float64(w.pendingBytes))
}

// Abort drops the file. After Close it does nothing.
func (w *Writer) Abort() {
	w.pending, w.pendingRows, w.pendingBytes = nil, 0, 0
	w.out.file.Abort()
	if w.out.err == nil {
		w.out.err = errClosed
	}
}

// Close finishes the file. It is durable only after the store's Sync.
func (w *Writer) Close() (datafile.Written, error) {
	if w.out.err != nil {
		return datafile.Written{}, w.out.err
	}
	if err := w.flush(); err != nil {
		return datafile.Written{}, err
	}
	return w.out.close()
}
