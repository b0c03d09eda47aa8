// Package merge is MERGE as far as both engines share it: the checked clauses, the source
// rows, and the choice of a clause for each row. An engine supplies a Target.
//
// An update or delete by filter is a merge with no source and one by-source clause.
package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/value/filter"
)

// Request is a merge as the caller wrote it.
type Request struct {
	Source     array.RecordReader // nil if there is none; the SQL then names the table's columns plainly
	On         []string           // empty for the primary key
	Duplicates string             // "last" (the default) or "error"
	OrderBy    string             // which of a key's source rows is the last; empty for the order of the source
	Strategy   string
	Clauses    []Clause
	Params     filter.Params
}

// Stores reports whether the source's column of this name may be stored under that name.
func (r Request) Stores(column string) bool { return r.takesAll() || r.sets(column) }

func (r Request) takesAll() bool {
	return slices.ContainsFunc(r.Clauses, func(c Clause) bool { return c.All })
}

func (r Request) sets(column string) bool {
	return slices.ContainsFunc(r.Clauses, func(c Clause) bool {
		_, found := c.Set[column]
		return found
	})
}

// When says which rows a clause is about.
type When string

// The rows of a merge.
const (
	Matched            When = "matched"
	NotMatched         When = "not_matched"
	NotMatchedBySource When = "not_matched_by_source"
)

// Action is what a clause does to a row.
type Action string

// The actions.
const (
	Update Action = "update"
	Delete Action = "delete"
	Insert Action = "insert"
)

// Clause is one WHEN of a merge.
type Clause struct {
	When      When
	Action    Action
	Predicate string // empty for every row
	// All takes each column that both the source and the table have from the source. Otherwise the
	// new values are those of Set, which maps columns to SQL, and of Values, which is nil or one row.
	All    bool
	Set    map[string]string
	Values arrow.RecordBatch
}

func (c Clause) name() string {
	name := "when_" + string(c.When) + "_" + string(c.Action)
	if c.All {
		name += "_all"
	}
	return name
}
