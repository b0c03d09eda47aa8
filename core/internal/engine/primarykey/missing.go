package primarykey

import (
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// missing returns what records hold in a column that their data lacks. Where records fold into
// a row, it is NULL: a default would replace the stored value, or be added to it again.
func (tv *treeView) missing(a *vec.Arena, column types.Field, rows int) (*vec.Vector, error) {
	if tv.rules.Engine.Folds() {
		column.Default = nil
	}
	return input.Missing(a, column, rows)
}

// checkWhole says why the given columns cannot make a new row, if they cannot.
func checkWhole(tv *treeView, given []types.Field) error {
	for _, column := range types.Without(tv.Schema.Fields, given) {
		if _, err := tv.missing(nil, column, 1); err != nil {
			return err
		}
	}
	return nil
}
