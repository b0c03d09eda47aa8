// Package orc reads the ORC data files of a Paimon table.
//
//	"ORC"
//	stripe:  a row index for each column, the streams of each column, the stripe's footer
//	...
//	statistics of the stripes, footer, postscript, the postscript's length (1 byte)
//
// A Reader decodes streams straight into vectors, one column at a time. The row index says where
// each row group, of 10,000 rows by default, starts in each stream, so a read decompresses only the
// chunks around its rows. Footers, row indexes and dictionaries are cached.
package orc

import (
	"context"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/value/vec"
)

// Reader reads one file, under the context that opened it. It is safe for concurrent use.
type Reader struct {
	reading.File
	footer      *footer
	instantZone string
}

// Open opens a file of the given size, or -1 if that is unknown. It does no I/O if the footer is cached.
func Open(ctx context.Context, fs storage.FS, path string, size int64) (datafile.Reader, error) {
	r := new(Reader)
	if err := r.Open(ctx, fs, path, size, r.loadFooter); err != nil {
		return nil, err
	}
	return r, nil
}

// UnshiftInstants undoes what Paimon Java's legacy mode, in a JVM of that time zone, does to zoned
// timestamps: it takes their UTC clock reading for a local one. Call it before the first read.
func (r *Reader) UnshiftInstants(zone string) { r.instantZone = zone }

// LatestInstant returns the greatest value of a column of instants as it is stored, if the file states it.
func (r *Reader) LatestInstant(name string) (time.Time, bool) {
	n, _ := r.member(r.footer.root, name)
	if n == nil || n.kind != kindInstant || n.stats.field != timestampBounds || n.stats.max.Null {
		return time.Time{}, false
	}
	return time.UnixMilli(n.stats.max.Int()), true
}

// NumRows returns the number of rows in the file.
func (r *Reader) NumRows() int64 { return r.footer.rows }

// member returns the member of a struct that has a name, or nil.
func (r *Reader) member(parent *node, name string) (*node, error) {
	if n := parent.named[name]; n != nil {
		return n, nil
	}
	i, err := r.Find(name, len(parent.names), func(i int) string { return parent.names[i] })
	if i >= 0 {
		return parent.children[i], nil
	}
	if parent.id == 0 && parent.unnamed() {
		return nil, errs.Unsupported("its columns have no names, as in the files of old Hive; rewrite the table")
	}
	return nil, err
}

// Has reports whether the file has a top-level column of that name.
func (r *Reader) Has(name string) bool {
	n, _ := r.member(r.footer.root, name) // a read reports the error
	return n != nil
}

// ColumnBytes estimates the size of a column in the file and as a vector.
func (r *Reader) ColumnBytes(name string) (stored, decoded int64) {
	n, _ := r.member(r.footer.root, name)
	if n == nil {
		return 0, 0
	}
	return int64(float64(r.Size()) * float64(n.decoded) / float64(r.footer.root.decoded+1)), n.decoded
}

// Read decodes the selected rows of some columns into a, on the calling goroutine.
// A column that the file lacks is all NULL. It may return vec.ErrTooLarge.
func (r *Reader) Read(a *vec.Arena, columns []datafile.Column, rows datafile.Rows) ([]*vec.Vector, error) {
	if err := r.CheckRows(rows, r.NumRows()); err != nil {
		return nil, err
	}
	d := newDecoder(r)
	defer d.release()
	if rows.MaxBytes > 0 {
		d.room = rows.MaxBytes
	}
	if r.Remote {
		if err := d.prefetch(columns, rows); err != nil {
			return nil, r.Failure("", err)
		}
	}
	vectors := make([]*vec.Vector, len(columns))
	for i, c := range columns {
		var err error
		if vectors[i], err = d.readColumn(a, c, rows); err != nil {
			return nil, r.Failure(c.Name, err)
		}
	}
	return vectors, nil
}
