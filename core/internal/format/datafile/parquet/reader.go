// Package parquet reads and writes the Parquet data files of a Paimon table.
//
// A Reader decodes pages straight into vectors. It finds the pages that hold the
// wanted rows through a directory, which is cached with the footer and the
// dictionaries, so that fetching a row costs one small read for each column.
//
// A Writer makes that read cheap: pages are small, packed by dictionary or by
// delta, and compressed only where that pays. WritePatched writes a new version
// of some columns, copying the pages in which nothing changed.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Reader reads one file, under the context that opened it. It is safe for concurrent use.
type Reader struct {
	ctx     context.Context
	file    storage.File
	remote  bool
	footer  *footer
	anyCase bool
	pages   atomic.Int64
}

// Open opens a file of the given size, or -1 if that is unknown. It does no I/O if the footer is cached.
func Open(ctx context.Context, fs storage.FS, path string, size int64) (datafile.Reader, error) {
	file, err := fs.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, file: file, remote: fs.Capabilities().HighLatency}
	if r.footer, err = r.loadFooter(); err != nil {
		file.Close()
		return nil, r.fileError("", err)
	}
	return r, nil
}

// Close releases the file.
func (r *Reader) Close() { r.file.Close() }

// Path returns the path of the file.
func (r *Reader) Path() string { return r.file.Path() }

// NumRows returns the number of rows in the file.
func (r *Reader) NumRows() int64 { return r.footer.Rows }

// IgnoreCase lets a name find a column or member that the file spells in another letter case.
func (r *Reader) IgnoreCase() { r.anyCase = true }

// column returns a top-level column, or nil if the file lacks it. A read reports the error, so others may drop it.
func (r *Reader) column(name string) (*storedColumn, error) {
	if c := r.footer.columns[name]; c != nil || !r.anyCase {
		return c, nil
	}
	n, err := r.footer.root.child(name, true)
	if n == nil {
		return nil, err
	}
	return r.footer.columns[n.Name], nil
}

// Has reports whether the file has a top-level column of that name.
func (r *Reader) Has(name string) bool {
	c, _ := r.column(name)
	return c != nil
}

// Pages returns the number of data pages that this Reader has decoded.
func (r *Reader) Pages() int64 { return r.pages.Load() }

// ColumnBytes estimates the size of a column in the file and as a vector.
func (r *Reader) ColumnBytes(name string) (stored, decoded int64) {
	if c, _ := r.column(name); c != nil {
		return c.stored, c.decoded
	}
	return 0, 0
}

// Read decodes the selected rows of some columns into a, on the calling goroutine.
// A column that the file lacks is all NULL. It may return vec.ErrTooLarge.
func (r *Reader) Read(a *vec.Arena, columns []datafile.Column, rows datafile.Rows) ([]*vec.Vector, error) {
	if err := r.checkRows(rows); err != nil {
		return nil, err
	}
	d := newDecoder(r)
	defer d.release()
	if rows.MaxBytes > 0 {
		d.room = rows.MaxBytes
	}
	if r.remote {
		if err := d.prefetch(columns, rows); err != nil {
			return nil, r.fileError("", err)
		}
	}
	vectors, slab := make([]*vec.Vector, len(columns)), make([]vec.Vector, len(columns))
	for i, c := range columns {
		stored, err := r.column(c.Name)
		switch {
		case err != nil:
		case c.Type.Kind == types.Opaque:
			err = c.Type.Check(c.Name)
		case stored == nil:
			vectors[i] = vec.AllNull(a, c.Type, rows.Len())
		case c.Type.IsNested():
			if err = c.Type.Check(c.Name); err == nil {
				vectors[i], err = d.readNested(a, stored.node, c.Type, rows)
			}
		default:
			vectors[i] = &slab[i]
			err = d.readFlat(a, stored.node, c.Type, rows, vectors[i])
		}
		if err != nil {
			return nil, r.fileError(c.Name, err)
		}
	}
	return vectors, nil
}

func (r *Reader) checkRows(rows datafile.Rows) error {
	if rows.Start < 0 || rows.End < rows.Start {
		return fmt.Errorf("rows %d to %d are not a range", rows.Start, rows.End)
	}
	if rows.End > r.NumRows() {
		return errs.Corrupt(r.file.Path(), "it has %d rows, but the table expects at least %d", r.NumRows(), rows.End)
	}
	return rows.CheckPicks()
}

// fileError names the file in an error. One without a kind comes from a parser, and means that the file is damaged.
func (r *Reader) fileError(column string, err error) error {
	kind := errs.Kind(err)
	unsupported := errors.Is(kind, errs.ErrUnsupported)
	if kind != nil && !unsupported || errors.Is(err, vec.ErrTooLarge) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if column != "" {
		err = fmt.Errorf("column %q: %w", column, err)
	}
	if unsupported {
		return fmt.Errorf("%s: %w", r.file.Path(), err)
	}
	return errs.Corrupt(r.file.Path(), "%w", err)
}
