package query

import (
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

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
		if !keep(field) || field.Type.IsBlob() { // which has no statistics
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

// Keep returns those of rows whose key is in the set.
func (k *KeySet) Keep(rows []int32, batchRows int, column func(fieldID int) *vec.Vector) []int32 {
	probe := make([]*vec.Vector, len(k.Fields))
	for i, f := range k.Fields {
		probe[i] = column(f.ID)
	}
	found := make([]int32, batchRows)
	k.Find(probe, found)
	return slices.DeleteFunc(rows, func(row int32) bool { return found[row] < 0 })
}
