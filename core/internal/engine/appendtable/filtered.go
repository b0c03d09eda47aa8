package appendtable

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Update implements table.Engine: it gives the rows that pass a filter the same new values.
func (e Engine) Update(values arrow.RecordBatch, where input.Binder, strategyName string) (table.Mutation, error) {
	return withUpkeep(filtered(where, func(ctx context.Context, t *txn.Txn, q query.Query) (result table.Result, err error) {
		asked, err := parseStrategy(strategyName, t.Base.Layout)
		if err != nil {
			return result, err
		}
		fields, row, err := input.Assignments(ctx, t.Base.Layout, values)
		if err != nil {
			return result, err
		}
		edits, err := newEditor(ctx, t, nil, fields)
		if err != nil {
			return result, err
		}
		defer edits.close()
		err = edits.find(ctx, q, row, func([]*vec.Vector, []int32) {})
		if err == nil {
			result, err = edits.finish(ctx, asked)
		}
		result.Rows = result.Updated
		return result, err
	})), checkEditable(e.Layout)
}

// Delete implements table.Engine.
func (e Engine) Delete(where input.Binder) (table.Mutation, error) {
	return filtered(where, func(ctx context.Context, t *txn.Txn, q query.Query) (result table.Result, err error) {
		t.Kind = meta.Overwrite // as Paimon's own deletes are, which streaming readers skip
		q.Columns = []types.Field{view.RowNumber}
		matches := map[*view.Group]int64{}
		err = newScan(t.Base, q).Each(ctx, func(c query.Chunk) error {
			ids := vec.Values[int64](c.Columns[0])
			result.Rows += int64(len(ids))
			if t.Base.Schema.DeletionVectors() || mustRewrite(t.Base.Layout) {
				return deleteRows(ctx, t, ids)
			}
			return eachGroup(t.Base, ids, func(g *view.Group, start, end int) error {
				matches[g] += int64(end - start)
				return nil
			})
		})
		if err == nil && mustRewrite(t.Base.Layout) {
			err = deleteByRewriting(ctx, t)
		}
		if result.Files = t.Files(); err != nil {
			return result, err
		}
		return result, removeWhole(t, matches)
	}), checkEditable(e.Layout)
}

// removeWhole deletes rows that have ids without deletion vectors, which works only for whole groups.
func removeWhole(t *txn.Txn, matches map[*view.Group]int64) error {
	for g, n := range matches {
		if n < g.Rows.Len() {
			return errs.Unsupported("deleting single rows needs deletion vectors; set the table option deletion-vectors.enabled")
		}
		t.Remove(g)
	}
	return nil
}

// filtered returns a transaction about the rows that pass a filter, which must not gain any before it commits.
func filtered(where input.Binder, plan func(context.Context, *txn.Txn, query.Query) (table.Result, error)) table.Mutation {
	return transaction(func(ctx context.Context, t *txn.Txn) (table.Result, error) {
		condition, err := where(t.Base.Layout)
		if err != nil {
			return table.Result{}, err
		}
		t.Validate = func(ctx context.Context, latest *view.View, changed rowset.Set) error {
			return refuseMatches(ctx, latest, query.Query{Filter: condition, Within: &changed})
		}
		return plan(ctx, t, query.Query{Filter: condition})
	})
}
