// Package query is the part of reading that both engines share. An engine turns a Query
// into a Plan, which yields the matching rows. A Scan does the rest: the order and the
// limit, counting, explaining, and splits for other processes.
package query

import (
	"slices"
	"strings"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Query says which rows and columns to read. The zero Query counts all rows.
type Query struct {
	Columns []types.Field
	Filter  filter.Expr // nil for all rows
	Keys    *KeySet     // if set, only rows with one of these keys
	Within  *rowset.Set // if set, only these rows
	Order   []filter.SortKey
	Limit   *int64
	// Aligned gives one row for each of Keys, in their order. It goes with neither Order nor Limit.
	Aligned bool
	Take    *Take        // if set, only Columns is too
	Memory  budget.Limit // for the order; 0 for the default

	Mode     Mode
	NoIndex  bool
	Deferred bool // the reader, not the planner, opens the index files
	Counting bool // only the number of rows is wanted, so an exact answer from an index is worth more
	// Pinned is the index files that a split brought along, with the verdicts on them.
	Pinned []PinnedIndex
	// OfSplit limits the side index to Segments, which the split brought along.
	OfSplit  bool
	Segments string
	// Descriptors gives a descriptor in the place of each BLOB.
	Descriptors bool
	// Changes reads the files of a primary-key table unmerged and in order. The last column is types.RowKind.
	Changes bool
}

// ColumnNames returns the names of all the columns that the query returns or looks at.
func (q Query) ColumnNames() []string {
	fields := slices.Concat(q.Columns, filter.Fields(q.Filter))
	if q.Keys != nil {
		fields = append(fields, q.Keys.Fields...)
	}
	for _, key := range q.Order {
		fields = append(fields, key.Field)
	}
	return slices.Compact(slices.Sorted(slices.Values(types.Names(fields))))
}

// Mode says what becomes of the rows that a chosen index does not cover.
type Mode uint8

// Full and Detail both scan them. Paimon tells the two apart by how tightly it
// lists those rows; we always list exactly the live ones. Fast leaves them out.
const (
	Full Mode = iota
	Detail
	Fast
)

var modeNames = [...]string{Full: "full", Detail: "detail", Fast: "fast"}

func (m Mode) String() string { return modeNames[m] }

// ParseMode returns the mode of a call, or else of the table's options, or else Full.
func ParseMode(name string, o options.Map) (Mode, error) {
	if name == "" {
		name = options.SearchMode.Get(o)
	}
	for mode, known := range modeNames {
		if strings.EqualFold(name, known) {
			return Mode(mode), nil
		}
	}
	return 0, errs.Invalid("unknown search mode %q; use full, detail or fast", name)
}
