package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/engine/appendtable/maintain"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/engine/appendtable/write"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/vec"
)

// engine is what differs between tables with and without a primary key.
type engine interface {
	plan(ctx context.Context, v *view.View, q scan.Query) (plan, error)
	count(ctx context.Context, v *view.View, q scan.Query) (int64, error)
	analyze(ctx context.Context, v *view.View, q scan.Query) (scan.Explanation, error)

	append(ctx context.Context, t *view.Table, rows array.RecordReader, mode write.Mode) (txn.Result, error)
	upsert(ctx context.Context, t *view.Table, rows array.RecordReader, o write.UpsertOptions) (txn.Result, error)
	update(ctx context.Context, t *view.Table, values arrow.RecordBatch, where write.Binder, strategy string) (txn.Result, error)
	delete(ctx context.Context, t *view.Table, where write.Binder) (txn.Result, error)
	compact(ctx context.Context, t *view.Table, full bool) (txn.Result, error)
}

// plan is a planned scan.
type plan interface {
	Read(ctx context.Context, newArena func() *vec.Arena, m *scan.Metrics) (scan.Stream, error)
	Splits() ([][]byte, error)
	Explain(ctx context.Context) (scan.Explanation, error)
}

func engineOf(l *view.Layout) (engine, error) {
	if len(l.Schema.PrimaryKeys) > 0 {
		return keyedEngine(l)
	}
	return unkeyed{}, nil
}

// unkeyed serves append and data-evolution tables.
type unkeyed struct{}

func (unkeyed) plan(ctx context.Context, v *view.View, q scan.Query) (plan, error) {
	return scan.New(ctx, v, q)
}

func (unkeyed) count(ctx context.Context, v *view.View, q scan.Query) (int64, error) {
	return scan.Count(ctx, v, q)
}

func (unkeyed) analyze(ctx context.Context, v *view.View, q scan.Query) (scan.Explanation, error) {
	return scan.Analyze(ctx, v, q)
}

func (unkeyed) append(ctx context.Context, t *view.Table, rows array.RecordReader, mode write.Mode) (txn.Result, error) {
	return write.Append(ctx, t, rows, mode)
}

func (unkeyed) upsert(ctx context.Context, t *view.Table, rows array.RecordReader, o write.UpsertOptions) (txn.Result, error) {
	return write.Upsert(ctx, t, rows, o)
}

func (unkeyed) update(ctx context.Context, t *view.Table, values arrow.RecordBatch, where write.Binder, strategy string) (txn.Result, error) {
	return write.Update(ctx, t, values, where, strategy)
}

func (unkeyed) delete(ctx context.Context, t *view.Table, where write.Binder) (txn.Result, error) {
	return write.Delete(ctx, t, where)
}

func (unkeyed) compact(ctx context.Context, t *view.Table, full bool) (txn.Result, error) {
	return maintain.Compact(ctx, t, full)
}
