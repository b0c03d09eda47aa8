package appendtable

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// rowWriter writes new rows to files of their partitions. Rows of an unpartitioned table
// stream to a file. Others are held until memory runs short, so that a few files
// come of many partitions without all being open at once. It is for one goroutine.
type rowWriter struct {
	// Fields are the columns of each batch: the table's, less those we cannot write.
	Fields []types.Field

	ctx   context.Context
	files *datawriter.Files

	sinks     map[string]*sink
	order     []*sink
	heldBytes int64
}

// sink is the rows of one partition.
type sink struct {
	held      []vec.Batch
	heldBytes int64
	out       *datawriter.Rolling
}

// newRowWriter starts writing rows. Call Close in the end.
func newRowWriter(ctx context.Context, f *datawriter.Files) (*rowWriter, error) {
	w := &rowWriter{ctx: ctx, files: f, sinks: map[string]*sink{}}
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
func (w *rowWriter) Write(b vec.Batch, release func()) error {
	if len(w.files.Layout.PartitionFields) == 0 {
		return w.sinkOf(meta.NewPartition(nil, nil)).out.Write(b, release)
	}
	if release != nil {
		defer release()
	}
	return w.hold(b)
}

// WriteIn streams rows that are on the heap, and all in partition p.
func (w *rowWriter) WriteIn(p *meta.Partition, b vec.Batch) error {
	return w.sinkOf(p).out.Write(b, nil)
}

func (w *rowWriter) sinkOf(p *meta.Partition) *sink {
	s := w.sinks[p.Key]
	if s == nil {
		entry := func(name string, written datafile.Written) (*meta.DataFile, error) {
			return meta.NewDataFile(w.files.Layout.Schema, p, name, written.Size, written.Rows, w.Fields, written.Stats)
		}
		s = &sink{out: w.files.Rolling(w.ctx, datawriter.Target{Partition: p, Fields: w.Fields, NewName: meta.NewDataFileName, Entry: entry})}
		w.sinks[p.Key], w.order = s, append(w.order, s)
	}
	return s
}

// hold copies the rows of b to the sinks of their partitions.
func (w *rowWriter) hold(b vec.Batch) error {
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
func (w *rowWriter) flushLargest(keepBytes int64) error {
	sinks := slices.SortedFunc(slices.Values(w.order), func(a, b *sink) int { return cmp.Compare(b.heldBytes, a.heldBytes) })
	n := 0
	for ; w.heldBytes > keepBytes; n++ {
		w.heldBytes -= sinks[n].heldBytes
	}
	return w.flush(sinks[:n])
}

func (w *rowWriter) flush(sinks []*sink) error {
	return par.EachOn(w.ctx, storage.Workers(w.files.Layout.Meta.FS), len(sinks), func(i int) error {
		s := sinks[i]
		for _, b := range s.held {
			if err := s.out.Write(b, nil); err != nil {
				return err
			}
		}
		s.held, s.heldBytes = nil, 0
		return s.out.EndFile()
	})
}

// Finish writes what is left and returns the files.
func (w *rowWriter) Finish() ([]*meta.DataFile, error) {
	if err := w.flush(w.order); err != nil {
		return nil, err
	}
	var files []*meta.DataFile
	for _, s := range w.order {
		files = append(files, s.out.Finished...)
	}
	return files, nil
}

// Close drops any unfinished file and releases every batch.
func (w *rowWriter) Close() {
	for _, s := range w.order {
		s.out.Close()
	}
}
