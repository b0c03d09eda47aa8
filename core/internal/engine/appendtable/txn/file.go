package txn

import (
	"context"
	"math"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/formats"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// Files makes the data files of one write.
type Files struct {
	Layout  *view.Layout
	Options datafile.Options
	// TargetSize and TargetRows are where a file of new rows ends.
	TargetSize, TargetRows int64

	staging *commit.Staging
}

// NewFiles checks the table's options for data files.
func NewFiles(l *view.Layout, staging *commit.Staging) (*Files, error) {
	// Positions in a file must fit 32 bits.
	const mostRows = 1 << 30
	f := &Files{Layout: l, staging: staging}
	var err error
	if f.Options, err = formats.ParseOptions(l.Schema.Options); err != nil {
		return nil, err
	}
	if f.TargetSize, err = l.Schema.Options.Size("target-file-size", 256<<20); err != nil {
		return nil, err
	}
	f.TargetRows, err = l.Schema.Options.Int("target-file-row-num", mostRows)
	f.TargetRows = min(max(f.TargetRows, 1), mostRows)
	return f, err
}

// Uncut returns a maker of files that never end for their size.
func (f *Files) Uncut() *Files {
	uncut := *f
	uncut.TargetSize, uncut.TargetRows = math.MaxInt64, math.MaxInt64
	return &uncut
}

// stage picks the name of a new file.
func (f *Files) stage(p *meta.Partition) (name, path string, err error) {
	dir, err := f.Layout.Store.BucketDir(f.Layout.Schema, p, 0)
	if err != nil {
		return "", "", err
	}
	name = meta.NewDataFileName(f.Layout.Schema)
	return name, f.staging.Add(dir + "/" + name), nil
}

// File is a data file that is being written.
type File struct {
	datafile.Writer
	name      string
	schema    *meta.Schema
	partition *meta.Partition
	fields    []types.Field
}

// Create starts a file of the given columns.
func (f *Files) Create(ctx context.Context, p *meta.Partition, fields []types.Field) (*File, error) {
	name, path, err := f.stage(p)
	if err != nil {
		return nil, err
	}
	w, err := f.Options.NewWriter(ctx, f.Layout.Store.FS, path, fields)
	if err != nil {
		return nil, err
	}
	return &File{w, name, f.Layout.Schema, p, fields}, nil
}

// Finish closes the file and returns its manifest entry.
func (f *File) Finish() (*meta.DataFile, error) {
	written, err := f.Close()
	if err != nil {
		return nil, err
	}
	return meta.NewDataFile(f.schema, f.partition, f.name, written.Size, written.Rows, f.fields, written.Stats)
}

// Patch writes some columns of g anew, with the given rows replaced. It finds the
// sources of the columns itself.
func (f *Files) Patch(ctx context.Context, g *view.Group, columns []datafile.ColumnPatch) (*meta.DataFile, error) {
	sources := g.Open(ctx)
	defer sources.Close()
	fields := make([]types.Field, len(columns))
	for i := range columns {
		c := &columns[i]
		var err error
		if c.Source, c.From, err = sources.Source(c.Field.ID); err != nil {
			return nil, err
		}
		fields[i] = c.Field
	}
	name, path, err := f.stage(g.Partition)
	if err != nil {
		return nil, err
	}
	written, err := f.Options.WritePatched(ctx, f.Layout.Store.FS, path, g.Rows.Len(), columns)
	if err != nil {
		return nil, err
	}
	return meta.NewDataFile(f.Layout.Schema, g.Partition, name, written.Size, written.Rows, fields, written.Stats)
}
