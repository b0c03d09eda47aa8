package blob

import (
	"context"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// Reader is the datafile.Reader of a blob file. The file does not name its column, so any name finds it.
type Reader struct {
	reading.File
	file  *File
	index *index
}

// Open opens a file of the given size, or -1 if that is unknown. It does no I/O if the index is cached.
func Open(ctx context.Context, fs storage.FS, path string, size int64) (datafile.Reader, error) {
	r := &Reader{}
	err := r.Open(ctx, fs, path, size, func() (err error) {
		r.index, err = cache.Load(cache.Key{File: r.ID()}, func() (*index, int64, error) {
			x, err := readIndex(r.File.File)
			if err != nil {
				return nil, 0, err
			}
			return x, x.memory(), nil
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	r.file = &File{FS: fs, Path: path, Size: r.Size(), Records: true}
	return r, nil
}

// NumRows implements datafile.Reader.
func (r *Reader) NumRows() int64 { return r.index.rows }

// Has implements datafile.Reader.
func (*Reader) Has(string) bool { return true }

// ColumnBytes implements datafile.Reader.
func (r *Reader) ColumnBytes(string) (stored, decoded int64) { return r.file.Size, r.file.Size }

// Matching implements datafile.Reader. There are no statistics.
func (r *Reader) Matching(_ datafile.Column, condition datafile.Condition) (rowset.Set, error) {
	return reading.MatchingWhole(condition, r.NumRows(), true), nil
}

// IsPlaceholder implements datafile.Sparse.
func (r *Reader) IsPlaceholder(row int64) bool {
	_, present := r.index.find(row)
	return !present
}

// Extent returns where the payload of one of the file's rows lies.
func (r *Reader) Extent(row int64) Extent {
	i, present := r.index.find(row)
	if !present {
		return Extent{}
	}
	start, end := r.index.offsets[i], r.index.offsets[i+1]
	if start == end {
		return Extent{File: r.file, Length: nullLength}
	}
	return Extent{r.file, start + headSize, end - start - frameSize}
}

// Read implements datafile.Reader.
func (r *Reader) Read(a *vec.Arena, columns []datafile.Column, rows datafile.Rows) ([]*vec.Vector, error) {
	if err := r.CheckRows(rows, r.NumRows()); err != nil {
		return nil, err
	}
	extents := make([]Extent, rows.Len())
	for i := range extents {
		extents[i] = r.Extent(rows.At(i))
	}
	if rows.MaxBytes > 0 && Size(extents) > rows.MaxBytes {
		return nil, vec.ErrTooLarge
	}
	vectors := make([]*vec.Vector, len(columns))
	for i, c := range columns {
		if !c.Type.FitsBlobFile() {
			return nil, errs.Corrupt(r.Path(), "a blob file cannot hold the column %q of type %s", c.Name, c.Type)
		}
		var err error
		if vectors[i], err = Fetch(r.Ctx, a, c.Type, extents); err != nil {
			return nil, err
		}
		r.Decoded.Add(int64(len(extents)))
	}
	return vectors, nil
}
