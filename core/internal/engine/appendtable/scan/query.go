// Package scan plans and reads queries:
//
//	view → partitions → index candidates and uncovered rows → statistics → pieces → pages → exact filter
//
// Every step before the last only narrows; the whole filter is applied to the rows read.
package scan

import (
	"strings"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Query says which rows and columns to read. The zero Query counts all rows.
type Query struct {
	Columns []types.Field
	Filter  filter.Expr // nil for all rows
	Keys    *KeySet     // if set, only rows with one of these keys
	Within  *rowset.Set // if set, only these rows
	Order   []filter.SortKey
	Limit   *int64
	Memory  budget.Limit // for the order; 0 for the default

	Mode     Mode
	NoIndex  bool
	Deferred bool // the reader, not the planner, opens the index files
	// Changes reads the files of a primary-key table unmerged and in order. The last column is types.RowKind.
	Changes bool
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
func ParseMode(name string, options meta.Options) (Mode, error) {
	if name == "" {
		name = options.String("full", "scalar-index.search-mode", "global-index.search-mode")
	}
	for mode, known := range modeNames {
		if strings.EqualFold(name, known) {
			return Mode(mode), nil
		}
	}
	return 0, errs.Invalid("unknown search mode %q; use full, detail or fast", name)
}

// KeySet is a list of key tuples. NULL matches NULL, NaN matches NaN, and the zeros match.
type KeySet struct {
	Fields  []types.Field
	Columns []*vec.Vector
	*keys.Table
}

// NewKeySet indexes the rows of columns, one for each of fields.
func NewKeySet(fields []types.Field, columns []*vec.Vector) *KeySet {
	return &KeySet{Fields: fields, Columns: columns, Table: keys.NewTable(columns)}
}

// CheckKeyFields refuses columns that have no equality.
func CheckKeyFields(fields []types.Field) error {
	for _, f := range fields {
		if !f.Type.IsScalar() {
			return errs.Invalid("column %q has type %s and cannot be part of a key; use scalar columns",
				f.Name, f.Type.Nullable())
		}
	}
	return nil
}

// Envelope returns a condition that every key meets on the fields that keep
// accepts. It is for pruning only: evaluating it on each row would be slow.
func (k *KeySet) Envelope(keep func(types.Field) bool) filter.Expr {
	const mostValues = 1 << 16 // beyond this, the list would prune next to nothing
	var conditions []filter.Expr
	for i, field := range k.Fields {
		if !keep(field) {
			continue
		}
		rows := keys.NewTable(k.Columns[i : i+1]).Distinct()
		if len(rows) > mostValues {
			continue
		}
		values := make([]types.Value, len(rows))
		for j, row := range rows {
			values[j] = k.Columns[i].Value(int(row))
		}
		conditions = append(conditions, filter.NewIn(field, filter.Points(field.Type, values)))
	}
	return filter.AllOf(conditions...)
}
