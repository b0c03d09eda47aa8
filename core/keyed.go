package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/engine/appendtable/write"
	"paimonidx/core/internal/engine/primarykey"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/table/view"
)

// byKey serves tables with a primary key.
type byKey struct{}

func keyedEngine(l *view.Layout) (engine, error) {
	_, err := mergetree.NewRules(l.Schema)
	return byKey{}, err
}

func (byKey) plan(_ context.Context, v *view.View, q scan.Query) (plan, error) {
	return primarykey.New(v, q)
}

func (byKey) count(ctx context.Context, v *view.View, q scan.Query) (int64, error) {
	return primarykey.Count(ctx, v, q)
}

func (byKey) analyze(ctx context.Context, v *view.View, q scan.Query) (scan.Explanation, error) {
	return primarykey.Analyze(ctx, v, q)
}

func (byKey) append(ctx context.Context, t *view.Table, rows array.RecordReader, mode write.Mode) (txn.Result, error) {
	return primarykey.Append(ctx, t, rows, mode)
}

func (byKey) upsert(ctx context.Context, t *view.Table, rows array.RecordReader, o write.UpsertOptions) (txn.Result, error) {
	return primarykey.Upsert(ctx, t, rows, o)
}

func (byKey) update(ctx context.Context, t *view.Table, values arrow.RecordBatch, where write.Binder, strategy string) (txn.Result, error) {
	return primarykey.Update(ctx, t, values, where, strategy)
}

func (byKey) delete(ctx context.Context, t *view.Table, where write.Binder) (txn.Result, error) {
	return primarykey.Delete(ctx, t, where)
}

func (byKey) compact(ctx context.Context, t *view.Table, full bool) (txn.Result, error) {
	return primarykey.Compact(ctx, t, full)
}

// Changes returns the changes of a primary-key table after snapshot from, up to and
// including snapshot to (0 for the current one), in snapshot order. The last column, _ROW_KIND,
// holds +I, -U, +U or -D. As in Paimon, an overwrite leaves no changes.
func (t *Table) Changes(ctx context.Context, from, to int64) (*Scan, error) {
	layout, head, err := t.views.Head(ctx)
	if err != nil {
		return nil, err
	}
	if len(layout.Schema.PrimaryKeys) == 0 {
		return nil, errs.Unsupported("changes needs a table with a primary key")
	}
	s := &Scan{engine: byKey{}}
	if s.view, s.query, err = primarykey.Changes(ctx, layout, head, from, to); err != nil {
		return nil, err
	}
	s.schema = arrowSchema(layout, s.query.Columns)
	return s, nil
}
