package mergetree

import (
	"fmt"

	"paimonidx/core/internal/value/types"
)

// WhyIncomplete says why a merged row can have values in some columns that no single record of its key has, or
// returns "". Only then does an index over the records find every row. Partition columns are to be left out.
func (r *Rules) WhyIncomplete(columns []types.Field) string {
	values := types.Without(columns, r.Key)
	if !r.Engine.Folds() || len(values) == 0 {
		return ""
	}
	for _, f := range values {
		if _, folded := r.functions[f.ID]; folded {
			return fmt.Sprintf("merge-engine=%s computes column %q from several records, by an aggregate function", r.Engine, f.Name)
		}
	}
	if len(values) > 1 {
		return fmt.Sprintf("merge-engine=%s may take %q and %q from different records, so each needs an index of its own",
			r.Engine, values[0].Name, values[1].Name)
	}
	return ""
}
