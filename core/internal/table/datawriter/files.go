// Package datawriter writes the data files and deletion files of a commit, for both engines.
package datawriter

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/formats"
	"paimonidx/core/internal/format/deletion"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// Files makes the files of one write, and stages each.
type Files struct {
	Layout  *view.Layout
	Staging *commit.Staging
	Options options.Map // the table's, with the oldest release that reads the files
	Format  datafile.Options
	// TargetSize and TargetRows are where a rolling writer ends a file.
	TargetSize, TargetRows int64
	BlobSize               int64 // and where a blob file ends, cut or not
}

// NewFiles checks the table's options for data files.
func NewFiles(ctx context.Context, l *view.Layout, staging *commit.Staging) (*Files, error) {
	// Positions in a file must fit 32 bits.
	const mostRows = 1 << 30
	o, err := writeOptions(ctx, l)
	if err != nil {
		return nil, err
	}
	targetSize := options.TargetFileSize
	if len(l.Schema.PrimaryKeys) > 0 {
		targetSize = options.KeyedTargetFileSize
	}
	format, err := formats.ParseOptions(o)
	if err != nil {
		return nil, err
	}
	format = format.Within(l.Memory.Piece(len(l.Schema.Fields)))
	size := targetSize.Get(o)
	return &Files{l, staging, o, format, size, min(options.TargetFileRows.Get(o), mostRows), options.BlobFileSize.Or(o, size)}, nil
}

// Uncut returns a maker of files that never end for their size.
func (f *Files) Uncut() *Files {
	uncut := *f
	uncut.TargetSize, uncut.TargetRows = math.MaxInt64, math.MaxInt64
	return &uncut
}

// stage returns the path of a new file.
func (f *Files) stage(p *meta.Partition, bucket int32, name string) (string, error) {
	dir, err := f.Layout.Meta.BucketDir(f.Layout.Schema, p, bucket)
	if err != nil {
		return "", err
	}
	return f.Staging.Add(dir + "/" + name), nil
}

// Patch writes some columns of g anew, with the given rows replaced. It finds the
// sources of the columns itself.
func (f *Files) Patch(ctx context.Context, g *view.Group, columns []datafile.ColumnPatch) (*meta.DataFile, error) {
	sources := g.Open(ctx)
	defer sources.Close()
	fields := make([]types.Field, len(columns))
	for i := range columns {
		c := &columns[i]
		err := f.checkDescriptors(c.Field, c.Values)
		if err != nil {
			return nil, err
		}
		if c.Source, c.From, err = sources.Source(c.Field.ID); err != nil {
			return nil, err
		}
		fields[i] = c.Field
	}
	name := meta.NewDataFileName(f.Layout.Schema)
	path, err := f.stage(g.Partition, 0, name)
	if err != nil {
		return nil, err
	}
	written, err := f.Format.WritePatched(ctx, f.Layout.Meta.FS, path, g.Rows.Len(), columns)
	if err != nil {
		return nil, err
	}
	entry, err := meta.NewDataFile(f.Layout.Schema, g.Partition, name, written.Size, written.Rows, fields, written.Stats)
	if err != nil {
		return nil, err
	}
	return entry, f.completePatch(ctx, entry, fields)
}

// WriteDeletionFile writes the file of entry, whose Deletions parallel bitmaps, and fills in where each lies.
func WriteDeletionFile(
	ctx context.Context, l *view.Layout, staging *commit.Staging, entry *meta.IndexFile, bitmaps []*roaring.Bitmap,
) error {
	data, spans := deletion.Encode(bitmaps, options.DeletionVectorsBitmap64.Get(l.Schema.Options))
	entry.Size, entry.Rows = int64(len(data)), int64(len(spans))
	for i, span := range spans {
		entry.Deletions[i].Offset, entry.Deletions[i].Length = span.Offset, span.Length
	}
	path, err := l.Meta.IndexPath(l.Schema, entry)
	if err != nil {
		return err
	}
	err = storage.WriteFile(ctx, l.Meta.FS, staging.Add(path), data)
	// While the file is on its way to a distant store, reading it costs nothing, and spares the next query a round trip.
	for i := 0; i < len(spans) && err == nil && l.Meta.FS.Capabilities().HighLatency && len(data) <= smallDeletionFile; i++ {
		_, err = l.ReadDeletion(ctx, view.Deletion{File: entry, DeletionRange: entry.Deletions[i]})
	}
	return err
}

const smallDeletionFile = 1 << 20
