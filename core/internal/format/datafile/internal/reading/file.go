// Package reading has what the readers of all formats share: the open file, its range reads and its errors.
package reading

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// File is an open data file. A format's reader embeds it, and so has part of datafile.Reader.
type File struct {
	storage.File
	Ctx     context.Context
	Remote  bool
	AnyCase bool
	Decoded atomic.Int64 // pages, or the format's nearest equivalent
}

// Open opens a file of the given size, or -1 if that is unknown, and calls load to read its metadata.
func (f *File) Open(ctx context.Context, fs storage.FS, path string, size int64, load func() error) (err error) {
	if f.File, err = fs.Open(ctx, path, size); err != nil {
		return err
	}
	f.Ctx, f.Remote = ctx, fs.Capabilities().HighLatency
	if err := load(); err != nil {
		f.Close()
		return f.Failure("", err)
	}
	return nil
}

// IgnoreCase lets a name find a column or member that the file spells in another letter case.
func (f *File) IgnoreCase() { f.AnyCase = true }

// Pages returns the number of pages that were decoded.
func (f *File) Pages() int64 { return f.Decoded.Load() }

// Find returns the position of a name among n or, failing that and
// with AnyCase, of the only one that differs in letter case. Otherwise it returns -1.
func (f *File) Find(name string, n int, nameOf func(i int) string) (int, error) {
	for i := range n {
		if nameOf(i) == name {
			return i, nil
		}
	}
	found := -1
	for i := 0; f.AnyCase && i < n; i++ {
		if strings.EqualFold(nameOf(i), name) {
			if found >= 0 {
				return -1, errs.Unsupported("with case-sensitive=false, %q could be %q or %q", name, nameOf(found), nameOf(i))
			}
			found = i
		}
	}
	return found, nil
}

// CheckRows returns an error unless rows is a selection among total rows.
func (f *File) CheckRows(rows datafile.Rows, total int64) error {
	if rows.Start < 0 || rows.End < rows.Start {
		return fmt.Errorf("rows %d to %d are not a range", rows.Start, rows.End)
	}
	if rows.End > total {
		return errs.Corrupt(f.Path(), "it has %d rows, but the table expects at least %d", total, rows.End)
	}
	return rows.CheckPicks()
}

// Failure names the file in an error. One without a kind comes from a parser, and means that the file is damaged.
func (f *File) Failure(column string, err error) error {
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
		return fmt.Errorf("%s: %w", f.Path(), err)
	}
	return errs.Corrupt(f.Path(), "%w", err)
}

// MatchingWhole is datafile.Reader.Matching for a column without statistics, or one that the file lacks.
func MatchingWhole(condition datafile.Condition, rows int64, present bool) rowset.Set {
	stats := types.UnknownStats(rows)
	if !present {
		stats = types.ConstantStats(types.Null, rows)
	}
	if !condition.MayMatch(stats) {
		return nil
	}
	return rowset.Of(rowset.Range{End: rows})
}
