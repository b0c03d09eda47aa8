package primarykey

import (
	"context"
	"slices"

	"paimonidx/core/internal/table"
)

// Finish implements table.Finisher. It empties level 0 where readers, or the changelog, wait for that.
func (e *Engine) Finish() (table.Mutation, bool) {
	var tv *treeView
	return table.Mutation{
		Attempt: func(ctx context.Context, a *table.Attempt) (_ table.Result, err error) {
			tv, err = writable(ctx, a.View)
			return table.Result{}, err
		},
		Upkeep: func(table.Result) *table.Upkeep {
			if !slices.ContainsFunc(tv.trees, tv.awaitsLookup) {
				return nil
			}
			return tv.compactionAfter(nil)
		},
	}, e.rules.NeedsLookup
}
