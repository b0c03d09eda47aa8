package appendtable

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/merge"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// Append implements table.Engine. Every index is extended over the new rows.
func (e Engine) Append(ctx context.Context, s *table.Start, rows array.RecordReader, mode input.Mode, where filter.Expr) (table.Mutation, error) {
	in, err := input.New(e.Layout, rows.Schema())
	if err != nil {
		return table.Mutation{}, err
	}
	in.Within = where
	files, err := stageRows(ctx, e.Layout, s.Staging, in, rows)
	return withUpkeep(transaction(func(ctx context.Context, t *txn.Txn) (result table.Result, err error) {
		if where != nil {
			result, err = runMerge(ctx, t, merge.DeletingAll(e.Layout, where), "")
			t.Kind = meta.Overwrite
		} else if mode.Overwrites() {
			overwrite(t, files, mode)
		}
		t.AddRows(files...)
		return table.Result{Rows: in.Rows(), Inserted: in.Rows(), Deleted: result.Deleted, Files: t.Files()}, err
	})), err
}

// checkInsertable refuses new rows whose file would lack a column that belongs in it.
// Java may fail on a group of files in which none holds it.
func checkInsertable(l *view.Layout) error {
	for _, field := range l.Schema.Fields {
		if err := l.Check(field); err != nil && !l.Schema.InSideFiles(field) {
			return errs.Unsupported("cannot add rows: we cannot write column %q of type %s, and Paimon Java cannot "+
				"read rows that lack it; add them with another engine", field.Name, field.Type.Nullable())
		}
	}
	return nil
}

func stageRows(ctx context.Context, l *view.Layout, staging *commit.Staging, in *input.Input, rows array.RecordReader) ([]*meta.DataFile, error) {
	if err := checkInsertable(l); err != nil {
		return nil, err
	}
	out, err := newRowWriter(ctx, l, staging)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	err = in.Each(ctx, rows, func(b vec.Batch, release func()) error {
		wide, err := input.Widen(b, in.Fields, out.Fields)
		if err != nil {
			release()
			return err
		}
		return out.Write(wide, release)
	})
	if err != nil {
		return nil, err
	}
	return out.Finish()
}

// overwrite removes the rows that files replace.
func overwrite(t *txn.Txn, files []*meta.DataFile, mode input.Mode) {
	written := map[string]bool{}
	for _, f := range files {
		written[f.Partition.Key] = true
	}
	replacePartitions(t, func(p *meta.Partition) bool { return mode == input.OverwriteTable || written[p.Key] })
}

// DropPartitions implements table.Engine.
func (Engine) DropPartitions(dropped func(*meta.Partition) bool) table.Mutation {
	return transaction(func(ctx context.Context, t *txn.Txn) (table.Result, error) {
		rows, err := t.Base.Live(ctx, view.RowsOf(replacePartitions(t, dropped)))
		return table.Result{Rows: rows, Deleted: rows}, err
	})
}

// replacePartitions makes t an overwrite of some partitions, and returns the groups that go.
func replacePartitions(t *txn.Txn, chosen func(*meta.Partition) bool) (removed []*view.Group) {
	replaced := func(g *view.Group) bool { return chosen(g.Partition) }
	for _, g := range t.Base.Groups {
		if replaced(g) {
			t.Remove(g)
			removed = append(removed, g)
		}
	}
	t.Kind, t.Rehashes = meta.Overwrite, true
	t.Validate = func(_ context.Context, latest *view.View, changed rowset.Set) error {
		if slices.ContainsFunc(latest.Holding(changed), replaced) {
			return errs.Conflict("another writer added rows to a partition that is being overwritten")
		}
		return nil
	}
	return removed
}
