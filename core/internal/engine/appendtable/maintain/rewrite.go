package maintain

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// rewrite is one piece of a compaction: groups of one partition, in row order.
type rewrite struct {
	groups []*view.Group
	// renumber drops the deleted rows and gives the others new, contiguous ids.
	// Otherwise the groups are adjacent, and become one file under their old ids.
	renumber bool
}

// checkRewritable says why we cannot copy whole rows of g, if so.
func checkRewritable(v *view.View, g *view.Group) error {
	if len(g.Side) > 0 {
		return errs.Unsupported("rows with BLOB or VECTOR side files, such as %s, cannot be rewritten or moved", g.Side[0].Name)
	}
	for _, field := range v.Schema.Fields {
		if err := v.Check(field); err != nil {
			return err
		}
	}
	return nil
}

// CheckMovable says why rows of g cannot be given new ids, if so.
func CheckMovable(v *view.View, g *view.Group) error {
	for _, d := range global.Of(v).Definitions {
		if d.Foreign() && d.Overlapping(rowset.Set{g.Rows}) != nil {
			return errs.Unsupported("moving rows would take them out of the index %s, which we cannot extend; "+
				"drop it, or keep row ids with the patch strategy", d)
		}
	}
	return checkRewritable(v, g)
}

// apply writes the files of rewrites and adds them to a COMPACT transaction. It returns the rows written.
func apply(ctx context.Context, t *txn.Txn, rewrites []rewrite) (rows int64, err error) {
	t.Kind = meta.Compact
	files, err := txn.NewFiles(t.Base.Layout, t.Staging)
	if err != nil {
		return 0, err
	}
	// A large rewrite keeps the cores busy by itself, and holds much memory.
	const smallBytes = 4 << 20
	workers := storage.Workers(t.Base.Store.FS)
	if slices.ContainsFunc(rewrites, func(r rewrite) bool { return sizeOf(r.groups) > smallBytes }) {
		workers = 1
	}
	written := make([][]*meta.DataFile, len(rewrites))
	err = par.EachOn(ctx, workers, len(rewrites), func(i int) (err error) {
		written[i], err = rewrites[i].write(ctx, t.Base, files)
		return err
	})
	if err != nil {
		return 0, err
	}
	for i, r := range rewrites {
		for _, f := range written[i] {
			rows += f.Rows
		}
		if !r.renumber {
			if err := t.Merge(ctx, r.groups, written[i][0]); err != nil {
				return 0, err
			}
			continue
		}
		for _, g := range r.groups {
			t.Remove(g)
		}
		t.AddRows(written[i]...)
	}
	return rows, nil
}

func sizeOf(groups []*view.Group) (bytes int64) {
	for _, g := range groups {
		bytes += g.Size()
	}
	return bytes
}

func (r rewrite) write(ctx context.Context, v *view.View, files *txn.Files) ([]*meta.DataFile, error) {
	rows := view.RowsOf(r.groups)
	if !r.renumber {
		// Row ids are positions, so the deleted rows stay and the file must not be cut.
		state := &meta.State{}
		for _, g := range r.groups {
			for _, f := range g.Files {
				state.Files = append(state.Files, f.DataFile)
			}
		}
		var err error
		if v, err = view.New(ctx, v.Layout, state); err != nil {
			return nil, err
		}
		files = files.Uncut()
	}
	out, err := files.NewRows(ctx)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	plan, err := scan.New(ctx, v, scan.Query{Columns: out.Fields, Within: &rows})
	if err != nil {
		return nil, err
	}
	stream, err := plan.Read(ctx, scan.OnHeap, new(scan.Metrics))
	if err != nil {
		return nil, err
	}
	if err := scan.Drain(stream, func(c scan.Chunk) error { return out.WriteIn(r.groups[0].Partition, c.Batch) }); err != nil {
		return nil, err
	}
	written, err := out.Finish()
	if !v.Evolving {
		for _, f := range written {
			f.Source = meta.FromCompact
		}
	}
	return written, err
}
