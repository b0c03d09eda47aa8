package datawriter

import (
	"context"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/fileindex"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Target says where a rolling writer's files go, and what their manifest entries say.
type Target struct {
	Partition *meta.Partition
	Bucket    int32
	Fields    []types.Field // of each batch and file
	Blobs     []types.Field // follow Fields in each batch, and go to blob files
	NewName   func(*meta.Schema) string
	// Observe, which may be nil, sees the rows on their way into the open file.
	Observe func(rows vec.Batch, startsFile bool)
	// Entry describes a finished file.
	Entry func(name string, written datafile.Written) (*meta.DataFile, error)
}

// Rolling writes batches to one file after another. It is for one goroutine.
type Rolling struct {
	// Finished is the files that are complete, in order. The blob files of its rows follow each.
	Finished []*meta.DataFile
	// Unindexed leaves out the per-file indexes that the table declares.
	Unindexed bool

	ctx    context.Context
	files  *Files
	target Target

	open    datafile.Writer // nil between files
	name    string
	indexes *fileindex.Writer // of the open file; nil if there are none
	blobs   []*Blobs          // parallel to target.Blobs

	borrowed     []borrowed // oldest first
	borrowedRows int64
}

// borrowed is a batch that the open file may still refer to.
type borrowed struct {
	rows    int64
	release func()
}

// Rolling starts writing files. Call Close in the end.
func (f *Files) Rolling(ctx context.Context, target Target) *Rolling {
	w := &Rolling{ctx: ctx, files: f, target: target}
	for _, field := range target.Blobs {
		w.blobs = append(w.blobs, f.Blobs(ctx, target.Partition, field))
	}
	return w
}

// Write adds rows, starting another file whenever one is full. If release is not
// nil, it is called once b's memory is no longer needed, after a failure too.
func (w *Rolling) Write(b vec.Batch, release func()) error {
	if w.blobs == nil {
		return w.write(b, nil, release)
	}
	// The open file would keep the batch, with all its BLOBs, for the sake of the narrow columns.
	if release != nil {
		defer release()
	}
	n := len(w.target.Fields)
	narrow, err := vec.ConcatBatches(nil, []vec.Batch{{Len: b.Len, Columns: b.Columns[:n]}})
	if err != nil {
		return err
	}
	return w.write(narrow, b.Columns[n:], nil)
}

func (w *Rolling) write(b vec.Batch, blobs []*vec.Vector, release func()) error {
	w.borrowed, w.borrowedRows = append(w.borrowed, borrowed{int64(b.Len), release}), w.borrowedRows+int64(b.Len)
	for i, field := range w.target.Fields {
		if err := w.files.checkDescriptors(field, b.Columns[i]); err != nil {
			return err
		}
	}
	step := min(max(w.files.TargetSize/(b.Size()/int64(max(b.Len, 1))+1), 1), 1<<20)
	for start := 0; start < b.Len; {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		vec.Reclaim(w.files.Layout.Memory)
		if err := w.startFile(); err != nil {
			return err
		}
		end := start + int(min(step, w.files.TargetRows-w.open.Rows(), int64(b.Len-start)))
		rows := b.Slice(start, end)
		if w.target.Observe != nil {
			w.target.Observe(rows, w.open.Rows() == 0)
		}
		if w.indexes != nil {
			w.indexes.Add(rows)
		}
		if err := w.open.Write(rows); err != nil {
			return err
		}
		for i, column := range blobs {
			if err := w.blobs[i].Write(column.Slice(start, end)); err != nil {
				return err
			}
		}
		if start = end; w.open.Rows() >= w.files.TargetRows || w.open.Size() >= w.files.TargetSize || w.files.indexesAreFull(w.indexes) {
			if err := w.EndFile(); err != nil {
				return err
			}
		}
	}
	w.release()
	return nil
}

func (w *Rolling) startFile() error {
	if w.open != nil {
		return nil
	}
	if w.name = w.target.NewName(w.files.Layout.Schema); !w.Unindexed {
		w.indexes = fileindex.NewWriter(w.files.Options, w.target.Fields)
	}
	path, err := w.files.stage(w.target.Partition, w.target.Bucket, w.name)
	if err != nil {
		return err
	}
	open, err := w.files.Format.NewWriter(w.ctx, w.files.Layout.Meta.FS, path, w.target.Fields)
	if err == nil {
		w.open = open
	}
	return err
}

// EndFile finishes the open file, if there is one.
func (w *Rolling) EndFile() error {
	if w.open == nil {
		return nil
	}
	written, err := w.open.Close()
	if err != nil {
		return err
	}
	w.open = nil
	entry, err := w.target.Entry(w.name, written)
	if err == nil {
		err, w.indexes = w.files.complete(w.ctx, entry, w.indexes), nil
	}
	if err != nil {
		return err
	}
	w.Finished = append(w.Finished, entry)
	for _, column := range w.blobs {
		files, err := column.Finish()
		if err != nil {
			return err
		}
		w.Finished = append(w.Finished, files...)
	}
	return nil
}

// release gives back the batches that the open file no longer refers to.
func (w *Rolling) release() {
	var buffered int64
	if w.open != nil {
		buffered = w.open.Buffered()
	}
	for len(w.borrowed) > 0 && w.borrowedRows-w.borrowed[0].rows >= buffered {
		oldest := w.borrowed[0]
		w.borrowed, w.borrowedRows = w.borrowed[1:], w.borrowedRows-oldest.rows
		if oldest.release != nil {
			oldest.release()
		}
	}
}

// Close drops an unfinished file, and releases every batch.
func (w *Rolling) Close() {
	if w.open != nil {
		w.open.Abort()
		w.open = nil
	}
	for _, column := range w.blobs {
		column.Close()
	}
	w.release()
}
