package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// UpsertOptions says how rows are matched and changed.
type UpsertOptions struct {
	On         []string // the key; partition columns are implied
	Update     []string // nil for the source's columns outside the key
	Duplicates string   // "last" (the default) or "error"
	Strategy   string   // "patch", "move" or "auto"; empty for the table's
}

// RefusesDuplicates reports whether a key that the source repeats is an error.
func (o UpsertOptions) RefusesDuplicates() (bool, error) {
	if o.Duplicates != "" && o.Duplicates != "last" && o.Duplicates != "error" {
		return false, errs.Invalid(`duplicates must be "last" or "error", not %q`, o.Duplicates)
	}
	return o.Duplicates == "error", nil
}

// upsert is a checked request.
type upsert struct {
	source   *source
	key      []types.Field
	update   []types.Field
	strategy strategy
	strict   bool
}

// Upsert updates every row whose key is in rows, and inserts the other keys.
func Upsert(ctx context.Context, table *view.Table, rows array.RecordReader, o UpsertOptions) (txn.Result, error) {
	v, err := editable(ctx, table)
	if err != nil {
		return txn.Result{}, err
	}
	in, err := NewInput(v.Layout, rows.Schema())
	if err != nil {
		return txn.Result{}, err
	}
	u, err := newUpsert(v.Layout, in.Fields, o)
	if err != nil {
		return txn.Result{}, err
	}
	if u.source, err = readSource(ctx, in, rows, u.key, v.Memory.Rows()); err != nil {
		return txn.Result{}, err
	}
	defer u.source.Close()

	var result txn.Result
	id, err := txn.Run(ctx, table, func(ctx context.Context, t *txn.Txn) (err error) {
		if err := CheckUnchanged(in.Fields, t.Base.Layout); err != nil {
			return err
		}
		result, err = u.plan(ctx, t)
		return err
	})
	result.SnapshotID = id
	return tidied(ctx, table, result, err)
}

// editable returns the view that a change of existing rows starts from.
func editable(ctx context.Context, table *view.Table) (*view.View, error) {
	v, err := table.Writable(ctx)
	if err == nil && !v.Evolving {
		return nil, errs.Unsupported("changing rows needs a table with a primary key, or with row-tracking.enabled " +
			"and data-evolution.enabled; this one can only be read and appended to")
	}
	return v, err
}

// CheckUnchanged makes sure that the columns a caller named still mean what they did.
func CheckUnchanged(fields []types.Field, l *view.Layout) error {
	for _, old := range fields {
		i := types.IndexOf(l.Queryable(), old.ID)
		if i < 0 || l.Queryable()[i].Name != old.Name || !l.Queryable()[i].Type.Equal(old.Type) {
			return errs.Invalid("column %q was renamed, retyped or dropped during the write; write again", old.Name)
		}
	}
	return nil
}

func newUpsert(l *view.Layout, given []types.Field, o UpsertOptions) (u *upsert, err error) {
	u = &upsert{}
	if u.strict, err = o.RefusesDuplicates(); err != nil {
		return nil, err
	}
	if u.strategy, err = parseStrategy(o.Strategy, l); err != nil {
		return nil, err
	}
	if len(o.On) == 0 {
		return nil, errs.Invalid("the table has no primary key, so an upsert needs its key columns; name them with on")
	}
	if u.key, err = l.Resolve(o.On); err != nil {
		return nil, err
	}
	if err := scan.CheckKeyFields(u.key); err != nil {
		return nil, err
	}
	if missing := without(u.key, given); len(missing) > 0 {
		return nil, errs.Invalid("the data lacks the key column %q", missing[0].Name)
	}
	if missing := without(l.PartitionFields, given); len(missing) > 0 {
		return nil, errs.Invalid("the data lacks the partition column %q, which is part of every key", missing[0].Name)
	}
	u.key = append(u.key, without(l.PartitionFields, u.key)...)

	u.update = given
	if o.Update != nil {
		named, err := l.Resolve(o.Update)
		if err != nil {
			return nil, err
		}
		if missing := without(named, given); len(missing) > 0 {
			return nil, errs.Invalid("the data lacks the column %q, which is to be updated", missing[0].Name)
		}
		u.update = without(given, without(given, named))
	}
	u.update = without(u.update, u.key)
	return u, nil
}

// plan matches the source against the transaction's snapshot, and writes the files.
func (u *upsert) plan(ctx context.Context, t *txn.Txn) (txn.Result, error) {
	e, err := newEditor(ctx, t, u.key, u.update)
	if err != nil {
		return txn.Result{}, err
	}
	defer e.close()
	for _, run := range u.source.Runs() {
		if err := u.match(ctx, e, run); err != nil {
			return txn.Result{}, err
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
	if u.strict && len(distinct) < rows.Len {
		return u.source.refuseRepeats()
	}
	values := vec.Batch{Len: rows.Len, Columns: pick(rows, u.source.fields, u.update)}
	exists := make([]bool, rows.Len)
	err = e.find(ctx, scan.Query{Keys: set}, func(key []*vec.Vector, n int) (vec.Batch, error) {
		from := make([]int32, n)
		set.Find(key, from)
		for _, row := range from {
			exists[row] = true
		}
		return vec.TakeBatch(nil, values, from)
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
			err = refuseMatches(ctx, latest, scan.Query{Keys: set, Within: &changed})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuseMatches returns a conflict if q selects any row.
func refuseMatches(ctx context.Context, latest *view.View, q scan.Query) error {
	n, err := scan.Count(ctx, latest, q)
	if err == nil && n > 0 {
		return errs.Conflict("another writer added or changed %d of the rows that this write is about", n)
	}
	return err
}
