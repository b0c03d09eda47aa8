package appendtable

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/bucket"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// rowWriter writes new rows to files of their partitions and buckets. Where there is only one, they
// stream to a file. Others are held until memory runs short, so that a few files
// come of many partitions without all being open at once. It is for one goroutine.
type rowWriter struct {
	// Fields are the columns of each batch: the table's, less those we cannot write. Those of blob files come last.
	Fields []types.Field
	normal []types.Field // the others

	ctx   context.Context
	files *datawriter.Files

	buckets   int32 // -1 for a table without
	bucketKey []types.Field
	bucketOf  bucket.Function

	sinks     map[view.Place]*sink
	order     []*sink
	heldBytes int64
}

// sink is the rows of one bucket of one partition.
type sink struct {
	held      []vec.Batch
	heldBytes int64
	out       *datawriter.Rolling
}

// newRowWriter starts writing rows. Call Close in the end.
func newRowWriter(ctx context.Context, l *view.Layout, staging *commit.Staging) (*rowWriter, error) {
	files, err := datawriter.NewFiles(ctx, l, staging)
	if err != nil {
		return nil, err
	}
	return rowWriterOf(ctx, files, l.Schema.Fields)
}

// rowWriterOf is newRowWriter for some of the table's columns.
func rowWriterOf(ctx context.Context, f *datawriter.Files, fields []types.Field) (*rowWriter, error) {
	w := &rowWriter{ctx: ctx, files: f, sinks: map[view.Place]*sink{}}
	for _, field := range fields {
		// Only data evolution lets a file leave columns out.
		if err := f.Layout.Check(field); err == nil {
			w.Fields = append(w.Fields, field)
		} else if !f.Layout.Evolving || field.Type.NotNull {
			return nil, err
		}
	}
	normal, blobs := splitBlobs(f.Layout, w.Fields)
	w.normal, w.Fields = normal, slices.Concat(normal, blobs)
	o := f.Layout.Schema.Options
	if w.buckets = int32(options.Bucket.Get(o)); w.buckets <= 1 {
		return w, nil
	}
	var err error
	if w.bucketKey, err = f.Layout.Resolve(options.BucketKey.Get(o)); err == nil {
		w.bucketOf, err = bucket.NewFunction(options.BucketFunction.Get(o), w.bucketKey)
	}
	return w, err
}

// Write adds rows. If release is not nil, it is called once b's memory is no longer needed.
func (w *rowWriter) Write(b vec.Batch, release func()) error {
	if len(w.files.Layout.PartitionFields) == 0 && w.buckets <= 1 {
		return w.sinkOf(meta.NewPartition(nil, nil), 0).out.Write(b, release)
	}
	if release != nil {
		defer release()
	}
	return w.hold(b)
}

// Copy streams rows that are on the heap to the partition and bucket of g.
func (w *rowWriter) Copy(rows query.Stream, g *view.Group) error {
	out := w.sinkOf(g.Partition, g.Anchor().Bucket).out
	return query.Drain(rows, func(c query.Chunk) error { return out.Write(c.Batch, nil) })
}

// EndFile finishes the file that is open in the partition and bucket of g.
func (w *rowWriter) EndFile(g *view.Group) error {
	return w.sinkOf(g.Partition, g.Anchor().Bucket).out.EndFile()
}

func (w *rowWriter) sinkOf(p *meta.Partition, bucket int32) *sink {
	at := view.Place{Partition: p.Key, Bucket: bucket}
	s := w.sinks[at]
	if s == nil {
		entry := func(name string, written datafile.Written) (*meta.DataFile, error) {
			f, err := meta.NewDataFile(w.files.Layout.Schema, p, name, written.Size, written.Rows, w.normal, written.Stats)
			if err == nil {
				f.Bucket, f.TotalBuckets = bucket, w.buckets
			}
			return f, err
		}
		s = &sink{out: w.files.Rolling(w.ctx, datawriter.Target{
			Partition: p, Bucket: bucket, Fields: w.normal, Blobs: w.Fields[len(w.normal):], NewName: meta.NewDataFileName, Entry: entry,
		})}
		w.sinks[at], w.order = s, append(w.order, s)
	}
	return s
}

// route returns the sinks that the rows of b go to, and the rows of each.
func (w *rowWriter) route(b vec.Batch) (sinks []*sink, rows [][]int32, err error) {
	var buckets []int32
	if w.buckets > 1 {
		buckets = make([]int32, b.Len)
		if err := w.bucketOf(b.Pick(w.Fields, w.bucketKey), w.buckets, buckets); err != nil {
			return nil, nil, err
		}
	}
	partitions, byPartition := view.SplitByPartition(w.files.Layout.PartitionFields, w.Fields, b)
	for i, p := range partitions {
		add := func(bucket int32, some []int32) { sinks, rows = append(sinks, w.sinkOf(p, bucket)), append(rows, some) }
		if buckets == nil {
			add(0, byPartition[i])
			continue
		}
		chosen := make([]int32, len(byPartition[i]))
		for j, row := range byPartition[i] {
			chosen[j] = buckets[row]
		}
		bucket.Divide(byPartition[i], chosen, add)
	}
	return sinks, rows, nil
}

// hold copies the rows of b to their sinks.
func (w *rowWriter) hold(b vec.Batch) error {
	limit := w.files.Layout.Memory.Rows()
	step := int(max(limit/4/(b.Size()/int64(max(b.Len, 1))+1), 1))
	for start := 0; start < b.Len; start += step {
		slice := b.Slice(start, min(start+step, b.Len))
		sinks, rows, err := w.route(slice)
		if err != nil {
			return err
		}
		parts := make([]vec.Batch, len(sinks))
		err = par.EachOn(w.ctx, min(par.Cores(), slice.Len/4096+1), len(parts), func(i int) (err error) {
			parts[i], err = vec.TakeBatch(nil, slice, rows[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, part := range parts {
			const vectorOverhead = 160
			s, size := sinks[i], part.Size()+int64(len(part.Columns))*vectorOverhead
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
