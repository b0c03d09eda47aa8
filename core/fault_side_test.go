package core

import (
	"context"
	"testing"
)

func TestEveryFaultLeavesASideIndexSound(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		at := in.another(t)
		table := keyedTable(t, at, keyedLayouts["fixed"])
		sweep(t, at, otherSteps["bitmap"])
		sweep(t, at, otherSteps["build in steps"])
		must(table.BuildIndex(t.Context(), []string{"v"}, IndexOptions{}))
		for _, s := range []step{keyedSteps["update"], compactStep(true), expireStep, purgeStep, neutralStep(func(ctx context.Context, table *Table) error {
			return unless(ErrNotFound, discard(table.DropIndex(ctx, []string{"v"}, IndexOptions{})))
		})} {
			sweep(t, at, s)
		}
	})
}
