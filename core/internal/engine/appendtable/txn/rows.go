package txn

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Rows writes new rows to files of their partitions. Rows of an unpartitioned table
// stream to a file. Others are held until memory runs short, so that a few files
// come of many partitions without all being open at once. It is for one goroutine.
type Rows struct {
	// Fields are the columns of each batch: the table's, less those we cannot write.
	Fields []types.Field

	ctx   context.Context
	files *Files

	sinks     map[string]*sink
	order     []*sink
	heldBytes int64

	borrowed     []borrowed // oldest first
	borrowedRows int64
}

// borrowed is a batch in the caller's memory that the open file may still refer to.
type borrowed struct {
	rows    int64
	release func()
}

// sink is the rows of one partition.
type sink struct {
	partition *meta.Partition
	held      []vec.Batch
	heldBytes int64
	open      *File
	finished  []*meta.DataFile
}

// NewRows starts writing rows. Call Close in the end.
func (f *Files) NewRows(ctx context.Context) (*Rows, error) {
	w := &Rows{ctx: ctx, files: f, sinks: map[string]*sink{}}
	for _, field := range f.Layout.Schema.Fields {
		// Only data evolution lets a file leave columns out.
		if err := f.Layout.Check(field); err == nil {
			w.Fields = append(w.Fields, field)
		} else if !f.Layout.Evolving || field.Type.NotNull {
			return nil, err
		}
	}
	return w, nil
}

// Write adds rows. If release is not nil, it is called once b's memory is no longer needed.
func (w *Rows) Write(b vec.Batch, release func()) error {
	if release == nil {
		release = func() {}
	}
	if len(w.files.Layout.PartitionFields) > 0 {
		defer release()
		return w.hold(b)
	}
	w.borrowed, w.borrowedRows = append(w.borrowed, borrowed{int64(b.Len), release}), w.borrowedRows+int64(b.Len)
	s := w.sinkOf(meta.NewPartition(nil, nil))
	if err := w.stream(s, b); err != nil {
		return err
	}
	if s.open == nil {
		w.giveBack(0)
	} else {
		w.giveBack(s.open.Buffered())
	}
	return nil
}

// WriteIn streams rows that are on the heap, and all in partition p.
func (w *Rows) WriteIn(p *meta.Partition, b vec.Batch) error { return w.stream(w.sinkOf(p), b) }

// giveBack releases the borrowed batches before the last rows.
func (w *Rows) giveBack(keepRows int64) {
	for len(w.borrowed) > 0 && w.borrowedRows-w.borrowed[0].rows >= keepRows {
		w.borrowed[0].release()
		w.borrowed, w.borrowedRows = w.borrowed[1:], w.borrowedRows-w.borrowed[0].rows
	}
}

func (w *Rows) sinkOf(p *meta.Partition) *sink {
	s := w.sinks[p.Key]
	if s == nil {
		s = &sink{partition: p}
		w.sinks[p.Key], w.order = s, append(w.order, s)
	}
	return s
}

// stream writes b to the sink's open file, starting another whenever one is full.
func (w *Rows) stream(s *sink, b vec.Batch) (err error) {
	if b.Len == 0 {
		return nil
	}
	step := min(max(w.files.TargetSize/(b.Size()/int64(b.Len)+1), 1), 1<<20)
	for start := 0; start < b.Len; {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		if s.open == nil {
			if s.open, err = w.files.Create(w.ctx, s.partition, w.Fields); err != nil {
				return err
			}
		}
		end := start + int(min(step, w.files.TargetRows-s.open.Rows(), int64(b.Len-start)))
		if err := s.open.Write(b.Slice(start, end)); err != nil {
			return err
		}
		if start = end; s.open.Rows() >= w.files.TargetRows || s.open.Size() >= w.files.TargetSize {
			if err := s.finishFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sink) finishFile() error {
	if s.open == nil {
		return nil
	}
	file, err := s.open.Finish()
	if err == nil {
		s.open, s.finished = nil, append(s.finished, file)
	}
	return err
}

// hold copies the rows of b to the sinks of their partitions.
func (w *Rows) hold(b vec.Batch) error {
	limit := w.files.Layout.Memory.Rows()
	step := int(max(limit/4/(b.Size()/int64(max(b.Len, 1))+1), 1))
	for start := 0; start < b.Len; start += step {
		slice := b.Slice(start, min(start+step, b.Len))
		partitions, rows := view.SplitByPartition(w.files.Layout.PartitionFields, w.Fields, slice)
		parts := make([]vec.Batch, len(partitions))
		err := par.EachOn(w.ctx, min(par.Cores(), slice.Len/4096+1), len(parts), func(i int) (err error) {
			parts[i], err = vec.TakeBatch(nil, slice, rows[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, part := range parts {
			const vectorOverhead = 160
			s, size := w.sinkOf(partitions[i]), part.Size()+int64(len(part.Columns))*vectorOverhead
			s.held, s.heldBytes, w.heldBytes = append(s.held, part), s.heldBytes+size, w.heldBytes+size
		}
		if w.heldBytes > limit {
			if err := w.flushLargest(limit / 2); err != nil {
				return err
			}
		}
	}
	return nil
}

// flushLargest writes out the fullest sinks, until at most keepBytes are held.
func (w *Rows) flushLargest(keepBytes int64) error {
	sinks := slices.SortedFunc(slices.Values(w.order), func(a, b *sink) int { return cmp.Compare(b.heldBytes, a.heldBytes) })
	n := 0
	for ; w.heldBytes > keepBytes; n++ {
		w.heldBytes -= sinks[n].heldBytes
	}
	return w.flush(sinks[:n])
}

func (w *Rows) flush(sinks []*sink) error {
	return par.EachOn(w.ctx, storage.Workers(w.files.Layout.Store.FS), len(sinks), func(i int) error {
		s := sinks[i]
		for _, b := range s.held {
			if err := w.stream(s, b); err != nil {
				return err
			}
		}
		s.held, s.heldBytes = nil, 0
		return s.finishFile()
	})
}

// Finish writes what is left and returns the files.
func (w *Rows) Finish() ([]*meta.DataFile, error) {
	if err := w.flush(w.order); err != nil {
		return nil, err
	}
	var files []*meta.DataFile
	for _, s := range w.order {
		files = append(files, s.finished...)
	}
	return files, nil
}

// Close drops any unfinished file and releases every batch.
func (w *Rows) Close() {
	for _, s := range w.order {
		if s.open != nil {
			s.open.Abort()
			s.open = nil
		}
	}
	w.giveBack(0)
}
