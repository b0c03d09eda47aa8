package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/maintain"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// Mode says what an append replaces.
type Mode string

// The modes of an append.
const (
	AddOnly             Mode = "append"
	OverwriteTable      Mode = "overwrite"
	OverwritePartitions Mode = "overwrite_partitions" // those that get new rows
)

// ParseMode returns the mode of a name; the default only adds.
func ParseMode(name string) (Mode, error) {
	switch mode := Mode(name); mode {
	case "":
		return AddOnly, nil
	case AddOnly, OverwriteTable, OverwritePartitions:
		return mode, nil
	}
	return "", errs.Invalid("unknown mode %q; use append, overwrite or overwrite_partitions", name)
}

// Append adds rows, and extends every index over them.
func Append(ctx context.Context, table *view.Table, rows array.RecordReader, mode Mode) (txn.Result, error) {
	v, err := table.Writable(ctx)
	if err != nil {
		return txn.Result{}, err
	}
	in, err := NewInput(v.Layout, rows.Schema())
	if err != nil {
		return txn.Result{}, err
	}
	// The source cannot be read twice, so its files outlast the attempts to commit them.
	staging := commit.NewStaging(table.Store.FS)
	defer staging.Discard(ctx)
	files, err := stageRows(ctx, v.Layout, staging, in, rows)
	if err != nil {
		return txn.Result{}, err
	}

	result := txn.Result{Rows: in.Rows(), Inserted: in.Rows(), Files: int64(len(files))}
	err = commit.Retry(ctx, table.Store, v.Schema.Options, func(ctx context.Context) error {
		base, err := table.Writable(ctx)
		if err != nil {
			return err
		}
		t := txn.Begin(table, base, staging)
		t.AddRows(files...)
		if mode != AddOnly {
			overwrite(t, files, mode)
		}
		result.SnapshotID, err = t.Commit(ctx)
		return err
	})
	return tidied(ctx, table, result, err)
}

// checkInsertable refuses new rows whose file would lack a column that belongs in it.
// Java cannot read a group of files in which none holds a VARIANT column.
func checkInsertable(l *view.Layout) error {
	for _, field := range l.Schema.Fields {
		if err := l.Check(field); err != nil && !l.Schema.InSideFiles(field) {
			return errs.Unsupported("cannot add rows: we cannot write column %q of type %s, and Paimon Java cannot "+
				"read rows that lack it; add them with another engine", field.Name, field.Type.Nullable())
		}
	}
	return nil
}

func stageRows(ctx context.Context, l *view.Layout, staging *commit.Staging, in *Input, rows array.RecordReader) ([]*meta.DataFile, error) {
	if err := checkInsertable(l); err != nil {
		return nil, err
	}
	files, err := txn.NewFiles(l, staging)
	if err != nil {
		return nil, err
	}
	out, err := files.NewRows(ctx)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	err = in.Each(ctx, rows, func(b vec.Batch, release func()) error {
		wide, err := Widen(b, in.Fields, out.Fields)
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
func overwrite(t *txn.Txn, files []*meta.DataFile, mode Mode) {
	written := map[string]bool{}
	for _, f := range files {
		written[f.Partition.Key] = true
	}
	replaced := func(g *view.Group) bool { return mode == OverwriteTable || written[g.Partition.Key] }
	for _, g := range t.Base.Groups {
		if replaced(g) {
			t.Remove(g)
		}
	}
	t.Kind = meta.Overwrite
	t.Validate = func(_ context.Context, latest *view.View, changed rowset.Set) error {
		if slices.ContainsFunc(latest.Holding(changed), replaced) {
			return errs.Conflict("another writer added rows to a partition that is being overwritten")
		}
		return nil
	}
}

// tidied follows a write that added files with the table's upkeep.
func tidied(ctx context.Context, table *view.Table, result txn.Result, err error) (txn.Result, error) {
	if err != nil {
		return txn.Result{}, err
	}
	if result.Files > 0 {
		result.SnapshotID = max(result.SnapshotID, maintain.Upkeep(ctx, table))
	}
	return result, nil
}
