package sortedfile

import (
	"bytes"
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/vec"
)

// FlushSize is how much a Builder should gather before it writes.
const FlushSize = 1 << 20

// Output is a file being written.
type Output struct {
	// Pending is the bytes that follow those written so far.
	Pending []byte
	file    storage.Writer
	written int64
}

// Offset returns the size of the file with its pending bytes.
func (o *Output) Offset() int64 { return o.written + int64(len(o.Pending)) }

// Flush writes the pending bytes.
func (o *Output) Flush() error {
	_, err := o.file.Write(o.Pending)
	o.written, o.Pending = o.Offset(), o.Pending[:0]
	return err
}

// AddBlock adds a block to the pending bytes.
func (o *Output) AddBlock(c Compression, body []byte) (Handle, error) {
	start := o.Offset()
	o.Pending = c.AppendBlock(o.Pending, body)
	return Handle{start, o.Offset() - start - TrailerSize}, CheckBlockSize(len(body))
}

// CheckBlockSize refuses a body that readers would.
func CheckBlockSize(size int) error {
	if size > MaxBlockSize {
		return errs.Invalid("an index block of %d bytes passes the limit of %d: lower sorted-index.records-per-file",
			size, MaxBlockSize)
	}
	return nil
}

// Builder lays out one file. Its keys come in order.
type Builder interface {
	// AddRows adds ascending ids to the key that the next EndKey names.
	AddRows(ids []int64)
	EndKey(key []byte) error
	// Finish adds the rest of the file to its Output. nulls is the rows of the NULL key.
	Finish(nulls *roaring64.Bitmap) error
}

// Writer cuts sorted rows into files, joins the keys that span pieces, and keeps each file's Meta.
type Writer[B Builder] struct {
	ctx     context.Context
	fs      storage.FS
	newPath func() string
	maxRows int64
	start   func(*Output) B
	files   []keys.IndexFile

	// Of the open file, if out.file is set:
	out         Output
	builder     B
	file        keys.IndexFile
	nulls       roaring64.Bitmap
	first, last []byte
	open        bool // the last key may get more rows
}

// NewWriter returns a writer that starts a file every maxRows rows, or one file if
// that is not positive. Abort it when done.
func NewWriter[B Builder](
	ctx context.Context, fs storage.FS, newPath func() string, maxRows int64, start func(*Output) B,
) *Writer[B] {
	if maxRows <= 0 {
		maxRows = math.MaxInt64
	}
	return &Writer[B]{ctx: ctx, fs: fs, newPath: newPath, maxRows: maxRows, start: start}
}

// Add adds a piece of rows. If inner is not nil, it may be called to add all its keys
// but the first and the last to the builder, when they all go into one file.
func (w *Writer[B]) Add(e *keys.Entries, inner func(B) error) error {
	last := e.Len() - 1
	if inner == nil || last < 2 || int64(len(e.IDs)) > w.maxRows-w.file.Rows {
		for i := range e.Len() {
			if err := w.addKey(e, i); err != nil {
				return err
			}
		}
		return nil
	}
	if err := w.addKey(e, 0); err != nil {
		return err
	}
	if err := w.endKey(); err != nil {
		return err
	}
	w.noteFirst(e.Key(1))
	w.file.Rows += int64(e.IDStarts[last] - e.IDStarts[1])
	if err := inner(w.builder); err != nil {
		return err
	}
	return w.addKey(e, last)
}

func (w *Writer[B]) addKey(e *keys.Entries, i int) (err error) {
	for key, ids := e.Key(i), e.Rows(i); len(ids) > 0 && err == nil; {
		if w.out.file == nil {
			if err := w.create(); err != nil {
				return err
			}
		}
		n := min(int64(len(ids)), w.maxRows-w.file.Rows)
		if i == 0 && e.NullFirst {
			AddIDs(&w.nulls, ids[:n])
		} else {
			if !w.open || !bytes.Equal(key, w.last) {
				err = w.endKey()
				w.noteFirst(key)
				w.last, w.open = append(w.last[:0], key...), true
			}
			w.builder.AddRows(ids[:n])
		}
		if ids, w.file.Rows = ids[n:], w.file.Rows+n; w.file.Rows == w.maxRows && err == nil {
			err = w.finish()
		}
	}
	return err
}

// AddIDs adds row ids to a set.
func AddIDs(set *roaring64.Bitmap, ids []int64) { set.AddMany(vec.View[uint64](vec.Raw(ids))) }

func (w *Writer[B]) noteFirst(key []byte) {
	if w.first == nil {
		w.first = append([]byte{}, key...)
	}
}

func (w *Writer[B]) endKey() error {
	if !w.open {
		return nil
	}
	w.open = false
	return w.builder.EndKey(w.last)
}

func (w *Writer[B]) create() error {
	w.file.Path = w.newPath()
	file, err := w.fs.Create(w.ctx, w.file.Path)
	if err == nil {
		w.out = Output{Pending: w.out.Pending, file: file}
		w.builder = w.start(&w.out)
	}
	return err
}

func (w *Writer[B]) finish() error {
	if err := w.endKey(); err != nil {
		return err
	}
	if err := w.builder.Finish(&w.nulls); err != nil {
		return err
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	if err := w.out.file.Close(); err != nil {
		return err
	}
	w.file.Size, w.file.Meta = w.out.written, keys.EncodeMeta(w.first, w.last, !w.nulls.IsEmpty())
	w.files = append(w.files, w.file)
	w.out.file, w.file, w.first, w.last = nil, keys.IndexFile{}, nil, nil
	w.nulls.Clear()
	return nil
}

// EndFileIf finishes the open file, if there is one and full says so.
func (w *Writer[B]) EndFileIf(full func(B) bool) error {
	if w.out.file == nil || !full(w.builder) {
		return nil
	}
	return w.finish()
}

// Close finishes the last file and returns them all.
func (w *Writer[B]) Close() ([]keys.IndexFile, error) {
	if w.out.file != nil {
		if err := w.finish(); err != nil {
			return nil, err
		}
	}
	return w.files, nil
}

// Abort drops the file being written, if any. Finished files stay.
func (w *Writer[B]) Abort() {
	if w.out.file != nil {
		w.out.file.Abort()
	}
}
