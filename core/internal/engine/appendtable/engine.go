// Package appendtable is the engine of tables without a primary key: plain and bucketed append tables, and
// data-evolution tables, whose rows have ids and so can be patched.
//
//	read:   partitions → index candidates and uncovered rows → file statistics → pieces, for package scan
//	write:  Arrow → match keys, through a scan → patch or move → package txn → one snapshot → upkeep
//
// Every step of a plan only narrows; the whole filter is applied to the rows read.
package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
)

// Engine implements table.Engine.
type Engine struct{ Layout *view.Layout }

// CheckOptionChange implements table.Engine.
func (Engine) CheckOptionChange(_ context.Context, v *view.View, next *meta.Schema) error {
	if v.Schema.DeletionVectors() && !next.DeletionVectors() &&
		slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Deletion != nil }) {
		return errs.Invalid("switching option %s off would bring deleted rows back; overwrite the table with its rows first",
			options.DeletionVectors)
	}
	return nil
}

func newScan(v *view.View, q query.Query) *query.Scan { return query.NewScan(Engine{v.Layout}, v, q) }

// transaction returns the mutation that has plan fill a transaction on the latest snapshot, and commits it.
func transaction(plan func(ctx context.Context, t *txn.Txn) (table.Result, error)) table.Mutation {
	return table.Mutation{Attempt: func(ctx context.Context, a *table.Attempt) (table.Result, error) {
		base, err := a.View(ctx)
		if err != nil {
			return table.Result{}, err
		}
		t := txn.Begin(a, base)
		result, err := plan(ctx, t)
		if err != nil {
			return table.Result{}, err
		}
		return result, t.Commit(ctx)
	}}
}

// checkEditable refuses to change rows whose ids could only be kept by storing them in the new files.
func checkEditable(l *view.Layout) error {
	if l.Schema.RowTracking() && !l.Evolving {
		return errs.Unsupported("changing the rows of a table that has row-tracking.enabled without data-evolution.enabled " +
			"is not supported; it can be read and appended to")
	}
	return nil
}
