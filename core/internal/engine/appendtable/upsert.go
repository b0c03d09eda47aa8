package appendtable

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// upsert is a checked request with its rows.
type upsert struct {
	input.Upsert
	source   *source
	strategy strategy
}

// Upsert implements table.Engine: it updates every row whose key is in rows, and inserts the other keys.
func (e Engine) Upsert(ctx context.Context, s *table.Start, rows array.RecordReader, o input.UpsertOptions) (m table.Mutation, err error) {
	if err := checkEditable(e.Layout); err != nil {
		return m, err
	}
	in, err := input.New(e.Layout, rows.Schema())
	if err != nil {
		return m, err
	}
	u := &upsert{}
	if u.strategy, err = parseStrategy(o.Strategy, e.Layout); err != nil {
		return m, err
	}
	if u.Upsert, err = o.Check(e.Layout, in.Fields); err != nil {
		return m, err
	}
	if u.source, err = readSource(ctx, in, rows, u.Upsert, e.Layout.Memory); err != nil {
		return m, err
	}
	s.Defer(u.source.Close)
	return withUpkeep(transaction(func(ctx context.Context, t *txn.Txn) (table.Result, error) {
		if err := input.CheckUnchanged(in.Fields, t.Base.Layout); err != nil {
			return table.Result{}, err
		}
		return u.plan(ctx, t)
	})), nil
}

// plan matches the source against the transaction's snapshot, and writes the files.
func (u *upsert) plan(ctx context.Context, t *txn.Txn) (table.Result, error) {
	e, err := newEditor(ctx, t, u.Key, u.Update)
	if err != nil {
		return table.Result{}, err
	}
	defer e.close()
	for _, run := range u.source.Runs() {
		if err := u.match(ctx, e, run); err != nil {
			return table.Result{}, err
		}
	}
	t.Validate = u.validate
	return e.finish(ctx, u.strategy)
}

// match hands the editor one share of the source: as changes where the key exists, else as new rows.
func (u *upsert) match(ctx context.Context, e *editor, run []int64) error {
	rows, set, err := u.source.load(run)
	if err != nil {
		return err
	}
	distinct := set.Distinct()
	if u.Strict && len(distinct) < rows.Len {
		return u.source.refuseRepeats()
	}
	values := vec.Batch{Len: rows.Len, Columns: pick(rows, u.source.fields, u.Update)}
	exists := make([]bool, rows.Len)
	err = e.find(ctx, query.Query{Keys: set}, values, func(key []*vec.Vector, from []int32) {
		set.Find(key, from)
		for _, row := range from {
			exists[row] = true
		}
	})
	if err != nil {
		return err
	}
	if absent := slices.DeleteFunc(slices.Clone(distinct), func(row int32) bool { return exists[row] }); len(absent) < rows.Len {
		if rows, err = vec.TakeBatch(nil, rows, absent); err != nil {
			return err
		}
	}
	return e.insert(rows, u.source.fields)
}

// validate refuses to rebase over a commit that wrote one of our keys.
func (u *upsert) validate(ctx context.Context, latest *view.View, changed rowset.Set) error {
	for _, run := range u.source.Runs() {
		_, set, err := u.source.load(run)
		if err == nil {
			err = refuseMatches(ctx, latest, query.Query{Keys: set, Within: &changed})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseMatches returns a conflict if q selects any row.
func refuseMatches(ctx context.Context, latest *view.View, q query.Query) error {
	n, err := newScan(latest, q).Count(ctx)
	if err == nil && n > 0 {
		return errs.Conflict("another writer added or changed %d of the rows that this write is about", n)
	}
	return err
}
