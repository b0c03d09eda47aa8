package write

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Binder binds a caller's filter to the columns of the schema in force.
type Binder func(*view.Layout) (filter.Expr, error)

// Assignments converts the one row of an update's values.
func Assignments(ctx context.Context, l *view.Layout, values arrow.RecordBatch) ([]types.Field, vec.Batch, error) {
	if values == nil || values.NumCols() == 0 || values.NumRows() != 1 {
		return nil, vec.Batch{}, errs.Invalid("an update needs one value for each of at least one column")
	}
	in, err := NewInput(l, values.Schema())
	if err != nil {
		return nil, vec.Batch{}, err
	}
	for _, field := range in.Fields {
		if types.IndexOf(l.PartitionFields, field.ID) >= 0 {
			return nil, vec.Batch{}, errs.Invalid("column %q is a partition column and cannot be updated; "+
				"delete the rows and append them anew", field.Name)
		}
	}
	row, err := in.Convert(ctx, values)
	return in.Fields, row, err
}

// Update gives the rows that pass a filter the same new values.
func Update(ctx context.Context, table *view.Table, values arrow.RecordBatch, where Binder, strategyName string) (txn.Result, error) {
	var result txn.Result
	id, err := runFiltered(ctx, table, where, func(ctx context.Context, t *txn.Txn, q scan.Query) error {
		asked, err := parseStrategy(strategyName, t.Base.Layout)
		if err != nil {
			return err
		}
		fields, row, err := Assignments(ctx, t.Base.Layout, values)
		if err != nil {
			return err
		}
		e, err := newEditor(ctx, t, nil, fields)
		if err != nil {
			return err
		}
		defer e.close()
		err = e.find(ctx, q, func(_ []*vec.Vector, n int) (vec.Batch, error) {
			return vec.TakeBatch(nil, row, make([]int32, n))
		})
		if err == nil {
			result, err = e.finish(ctx, asked)
		}
		return err
	})
	result.Rows, result.SnapshotID = result.Updated, id
	return tidied(ctx, table, result, err)
}

// Delete deletes the rows that pass a filter.
func Delete(ctx context.Context, table *view.Table, where Binder) (txn.Result, error) {
	var deleted int64
	id, err := runFiltered(ctx, table, where, func(ctx context.Context, t *txn.Txn, q scan.Query) error {
		// Paimon's own deletes are overwrites, which streaming readers skip.
		t.Kind, deleted = meta.Overwrite, 0
		q.Columns = []types.Field{types.RowID}
		plan, err := scan.New(ctx, t.Base, q)
		if err != nil {
			return err
		}
		matches := map[*view.Group]int64{}
		err = plan.Each(ctx, func(c scan.Chunk) error {
			ids := vec.Values[int64](c.Columns[0])
			deleted += int64(len(ids))
			if t.Base.Schema.DeletionVectors() {
				return deleteRows(ctx, t, ids)
			}
			return eachGroup(t.Base, ids, func(g *view.Group, start, end int) error {
				matches[g] += int64(end - start)
				return nil
			})
		})
		if err != nil {
			return err
		}
		return removeWhole(t, matches)
	})
	if err != nil {
		return txn.Result{}, err
	}
	return txn.Result{Rows: deleted, SnapshotID: id}, nil
}

// removeWhole deletes without deletion vectors, which works only for whole groups.
func removeWhole(t *txn.Txn, matches map[*view.Group]int64) error {
	for g, n := range matches {
		if n < g.Rows.Len() {
			return errs.Unsupported("deleting single rows needs deletion vectors; set the table option deletion-vectors.enabled")
		}
		t.Remove(g)
	}
	return nil
}

// runFiltered runs a transaction about the rows that pass a filter, which must not
// gain any before it commits.
func runFiltered(ctx context.Context, table *view.Table, where Binder, plan func(context.Context, *txn.Txn, scan.Query) error) (int64, error) {
	if _, err := editable(ctx, table); err != nil {
		return 0, err
	}
	return txn.Run(ctx, table, func(ctx context.Context, t *txn.Txn) error {
		condition, err := where(t.Base.Layout)
		if err != nil {
			return err
		}
		t.Validate = func(ctx context.Context, latest *view.View, changed rowset.Set) error {
			return refuseMatches(ctx, latest, scan.Query{Filter: condition, Within: &changed})
		}
		return plan(ctx, t, scan.Query{Filter: condition})
	})
}
