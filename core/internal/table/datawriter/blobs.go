package datawriter

import (
	"context"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Blobs writes consecutive rows of one column to one blob file after another. It is for one goroutine.
type Blobs struct {
	// HasOlder says that other files stay beneath these. Without any, Java cannot read a placeholder.
	HasOlder bool

	ctx       context.Context
	files     *Files
	partition *meta.Partition
	field     types.Field

	open     *blob.Writer // nil between files
	name     string
	finished []*meta.DataFile
}

// Blobs starts writing a column. Call Close in the end.
func (f *Files) Blobs(ctx context.Context, p *meta.Partition, field types.Field) *Blobs {
	return &Blobs{ctx: ctx, files: f, partition: p, field: field}
}

// ready makes sure that a file is open, and has room.
func (w *Blobs) ready() error {
	if w.open != nil && w.open.Size() < w.files.BlobSize {
		return nil
	}
	if err := w.endFile(); err != nil {
		return err
	}
	l := w.files.Layout
	w.name = meta.NewBlobFileName(l.Schema)
	path, err := w.files.stage(w.partition, 0, w.name)
	if err != nil {
		return err
	}
	if w.open, err = blob.NewWriter(w.ctx, l.Meta.FS, path); err == nil && options.BlobAsDescriptor.Get(w.files.Options) {
		w.open.Follow = func(descriptor []byte) (blob.Extent, error) { return l.FollowOne(w.ctx, descriptor) }
	}
	return err
}

// Write adds the rows of v, which it does not keep.
func (w *Blobs) Write(v *vec.Vector) error {
	for row := range v.Len {
		if err := w.ready(); err != nil {
			return err
		}
		if err := w.open.Write(v, row); err != nil {
			return err
		}
	}
	return nil
}

// Skip adds rows that keep their older values.
func (w *Blobs) Skip(rows int64) error {
	if rows == 0 {
		return nil
	}
	if w.open == nil {
		if err := w.ready(); err != nil {
			return err
		}
	}
	w.open.Skip(rows, w.HasOlder)
	return nil
}

// Copy adds rows of other blob files.
func (w *Blobs) Copy(extents []blob.Extent) error {
	for len(extents) > 0 {
		if err := w.ready(); err != nil {
			return err
		}
		n := 0
		for room := w.files.BlobSize - w.open.Size(); n < len(extents) && room > 0; n++ {
			room -= max(extents[n].Length, 0)
		}
		if err := w.open.Copy(extents[:n], w.HasOlder); err != nil {
			return err
		}
		extents = extents[n:]
	}
	return nil
}

// Adopt adds all rows of a blob file, by giving it a second name where the store can.
// Paimon's expiry would remove a file that one commit deletes and adds.
func (w *Blobs) Adopt(f *view.File) error {
	if err := w.endFile(); err != nil {
		return err
	}
	l := w.files.Layout
	from, err := l.Meta.DataPath(l.Schema, f.DataFile)
	if err != nil {
		return err
	}
	name := meta.NewBlobFileName(l.Schema)
	to, err := w.files.stage(w.partition, 0, name)
	if err == nil {
		err = storage.Copy(w.ctx, l.Meta.FS, from, to, f.Size)
	}
	if err != nil {
		return err
	}
	return w.add(name, f.Size, f.Rows)
}

func (w *Blobs) endFile() error {
	if w.open == nil {
		return nil
	}
	written, err := w.open.Close()
	if w.open = nil; err != nil {
		return err
	}
	return w.add(w.name, written.Size, written.Rows)
}

func (w *Blobs) add(name string, size, rows int64) error {
	entry, err := meta.NewBlobFile(w.files.Layout.Schema, w.partition, name, size, rows, w.field)
	if err == nil {
		w.finished = append(w.finished, entry)
	}
	return err
}

// Finish ends the open file, and returns the files since it was last called, in order.
func (w *Blobs) Finish() ([]*meta.DataFile, error) {
	err := w.endFile()
	finished := w.finished
	w.finished = nil
	return finished, err
}

// FinishAt is Finish for rows that have ids.
func (w *Blobs) FinishAt(firstRowID int64) ([]*meta.DataFile, error) {
	files, err := w.Finish()
	for _, f := range files {
		f.FirstRowID, firstRowID = firstRowID, firstRowID+f.Rows
	}
	return files, err
}

// Close drops an unfinished file.
func (w *Blobs) Close() {
	if w.open != nil {
		w.open.Abort()
		w.open = nil
	}
}

// checkDescriptors refuses new values that are not descriptors, in a column that stores those.
func (f *Files) checkDescriptors(field types.Field, v *vec.Vector) error {
	if !field.Type.IsBlob() || !f.Layout.HasDescriptors(field) {
		return nil
	}
	for row := range v.Len {
		if v.IsNull(row) {
			continue
		}
		if _, err := blob.ParseDescriptor(v.Bytes(row)); err != nil {
			return errs.Invalid("column %q is listed in the option %s and takes only descriptors, but is given %d other bytes",
				field.Name, options.BlobDescriptorField, len(v.Bytes(row)))
		}
	}
	return nil
}
