// Package datafile says what the rest of the library asks of a data file, whatever its format.
//
// Each format is a package below this one, and package formats picks one by its name.
package datafile

import (
	"context"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Column names a column of a file, with its type in the schema that the file was written under.
type Column struct {
	Name string
	Type *types.Type
}

// Condition is a test of one column's values. It is not a func, since a closure
// that is passed to a method of an interface is allocated.
type Condition interface {
	// MayMatch reports false only if no value with these statistics passes.
	MayMatch(types.Stats) bool
}

// Reader reads one file, under the context that opened it. It is safe for concurrent use.
// Damage is an errs.ErrCorrupt that names the file.
type Reader interface {
	Path() string
	NumRows() int64
	// IgnoreCase lets a name find a column or member that the file spells in another letter case. Call it first.
	IgnoreCase()
	// Has reports whether the file has a top-level column of that name.
	Has(name string) bool
	// ColumnBytes estimates the size of a column in the file and as a vector.
	ColumnBytes(name string) (stored, decoded int64)
	// Matching returns the rows of those parts of the file whose statistics for a column may meet a condition.
	// Rows without statistics that are safe to use count as types.UnknownStats.
	Matching(c Column, condition Condition) (rowset.Set, error)
	// Read decodes the selected rows of some columns into a, on the calling goroutine.
	// A column that the file lacks is all NULL. It may return vec.ErrTooLarge.
	Read(a *vec.Arena, columns []Column, rows Rows) ([]*vec.Vector, error)
	// Pages returns the number of pages, or of the format's nearest equivalent, that this Reader has decoded.
	Pages() int64
	Close()
}

// Sparse is a Reader whose file leaves the values of some rows to older files. Read gives NULL for those.
type Sparse interface {
	IsPlaceholder(row int64) bool
}

// Options are a table's settings for new files, as their format has parsed them.
type Options interface {
	// Within returns options under which a writer holds about that many bytes of rows at most.
	Within(bytes int64) Options
	// NewWriter creates a file with the given columns.
	NewWriter(ctx context.Context, fs storage.FS, path string, fields []types.Field) (Writer, error)
	// WritePatched writes a file of the given columns, each with its Rows replaced by its Values.
	// The sources may be of any format. The Stats of the result may be only bounds.
	WritePatched(ctx context.Context, fs storage.FS, path string, rows int64, columns []ColumnPatch) (Written, error)
}

// Writer writes one file. It is for one goroutine.
type Writer interface {
	// Write adds rows. It keeps b until Buffered says otherwise. After an error the file is gone.
	Write(b vec.Batch) error
	// Buffered returns how many of the most recent rows the writer still refers to.
	Buffered() int64
	// Rows returns the number of rows written.
	Rows() int64
	// Size estimates the size of the file if it were closed now.
	Size() int64
	// Abort drops the file. After Close it does nothing.
	Abort()
	// Close finishes the file. It is durable only after the store's Sync.
	Close() (Written, error)
}

// ColumnPatch describes a column as an old version and the rows that differ from it.
type ColumnPatch struct {
	Field  types.Field
	Source Reader  // holds the old version; nil if that is all NULL
	From   Column  // the column in Source
	Rows   []int32 // ascending file rows
	Values *vec.Vector
}

// Written describes a finished file.
type Written struct {
	Size, Rows int64
	// Stats has an entry for each field. Bounds are not truncated, a NaN is the Max, and nested columns are unknown.
	Stats []types.Stats
}
