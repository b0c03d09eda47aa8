package view

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/formats"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// File is a data file, resolved against the schema it was written with.
type File struct {
	*meta.DataFile
	// Columns are the table columns it holds, named and typed as they were then.
	Columns []types.Field

	positions *types.Positions // of Columns
	layout    *Layout
	place     func() (place, error)
	stats     func() ([]types.Stats, error)
	id        atomic.Uint64 // 0 until it is asked for
}

type place struct {
	fs   storage.FS
	path string
}

// File resolves a manifest entry.
func (l *Layout) File(ctx context.Context, entry *meta.DataFile) (*File, error) {
	schema, err := l.SchemaByID(ctx, entry.SchemaID)
	if err != nil {
		return nil, err
	}
	columns := l.columnsOf(entry, schema)
	return &File{
		DataFile: entry, Columns: columns.fields, positions: &columns.positions, layout: l,
		place: sync.OnceValues(func() (p place, err error) {
			p.fs, p.path, err = l.Meta.Locate(l.Schema, entry)
			return p, err
		}),
		stats: sync.OnceValues(func() ([]types.Stats, error) { return entry.Stats(schema) }),
	}, nil
}

// fileColumns is the columns of one file, or of many.
type fileColumns struct {
	fields    []types.Field
	positions types.Positions
}

// columnsOf lets the files that hold all columns of a schema share them.
func (l *Layout) columnsOf(entry *meta.DataFile, schema *meta.Schema) *fileColumns {
	whole := entry.WriteColumns == nil
	if known, ok := l.whole.Load(schema.ID); whole && ok {
		return known.(*fileColumns)
	}
	fields := entry.Columns(schema)
	columns := &fileColumns{fields, types.PositionsOf(fields)}
	if whole {
		l.whole.Store(schema.ID, columns)
	}
	return columns
}

// Range returns the file's row ids.
func (f *File) Range() rowset.Range {
	return rowset.Range{Start: f.FirstRowID, End: f.FirstRowID + f.Rows}
}

// Column returns the name and type under which the file holds a field.
func (f *File) Column(fieldID int) (datafile.Column, bool) {
	i := f.positions.Of(fieldID)
	if i < 0 {
		return datafile.Column{}, false
	}
	return datafile.Column{Name: f.Columns[i].Name, Type: f.Columns[i].Type}, true
}

// HoldsDropped reports whether the file may hold a column, or a member of one, that the table has dropped.
func (f *File) HoldsDropped() bool {
	fields := f.layout.Schema.Fields
	return slices.ContainsFunc(f.Columns, func(stored types.Field) bool {
		i := types.IndexOf(fields, stored.ID)
		return i < 0 || !stored.Type.IsScalar() && !stored.Type.SameValues(fields[i].Type)
	})
}

// Sequence returns the snapshot that last changed a field of the file, or 0 if it
// lacks the field. In a compaction's file, that is only the latest it can have been.
func (f *File) Sequence(fieldID int) int64 {
	i := f.positions.Of(fieldID)
	if i < 0 {
		return 0
	}
	if len(f.ColumnSequences) == len(f.Columns) {
		if s := f.ColumnSequences[i]; s >= 1 && s <= f.MaxSequence {
			return s
		}
	}
	return f.MaxSequence
}

// Stats returns what the manifest knows about a field, in its current type.
func (f *File) Stats(field types.Field) types.Stats {
	i := f.positions.Of(field.ID)
	if i < 0 {
		return types.ConstantStats(types.Null, f.Rows)
	}
	// Statistics only prune, so unreadable ones cost speed and nothing else.
	stats, err := f.stats()
	if err != nil || !f.Columns[i].Type.SameValues(field.Type) {
		return types.UnknownStats(f.Rows)
	}
	return stats[i]
}

// ID returns the file's identity for cache keys, which a new file at its path does not share.
func (f *File) ID(ctx context.Context) (uint64, error) {
	if id := f.id.Load(); id != 0 {
		return id, nil
	}
	at, err := f.place()
	if err != nil {
		return 0, err
	}
	id, err := storage.Identify(ctx, at.fs, at.path, f.Size)
	f.id.Store(id)
	return id, err
}

// Open opens the file for reading.
func (f *File) Open(ctx context.Context) (datafile.Reader, error) {
	at, err := f.place()
	if err != nil {
		return nil, err
	}
	r, err := formats.Open(ctx, f.Format(), at.fs, at.path, f.Size)
	if err != nil {
		return nil, err
	}
	if r.NumRows() != f.Rows {
		r.Close()
		return nil, errs.Corrupt(at.path, "it has %d rows, but its manifest entry says %d", r.NumRows(), f.Rows)
	}
	formats.Configure(r, f.layout.Schema.Options)
	return r, nil
}
