package input

import (
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Widen arranges a batch of the columns from as new rows with the columns to. Those that it lacks are Missing.
func Widen(b vec.Batch, from, to []types.Field) (wide vec.Batch, err error) {
	wide = vec.Batch{Len: b.Len, Columns: make([]*vec.Vector, len(to))}
	for i, at := range types.Places(from, to) {
		if at >= 0 {
			wide.Columns[i] = b.Columns[at]
		} else if wide.Columns[i], err = Missing(nil, to[i], b.Len); err != nil {
			return vec.Batch{}, err
		}
	}
	return wide, nil
}

// Missing returns what so many new rows hold in a column that their data lacks: its default value, or else NULL.
func Missing(a *vec.Arena, column types.Field, rows int) (*vec.Vector, error) {
	switch {
	case rows > 0 && column.Default != nil:
		one, err := vec.Default(column)
		if err != nil {
			return nil, err
		}
		return vec.Take(a, one, make([]int32, rows))
	case rows > 0 && column.Type.NotNull:
		return nil, errs.Invalid("column %q is NOT NULL, but new rows lack it; add it to the data", column.Name)
	default:
		return vec.AllNull(a, column.Type, rows), nil
	}
}
