package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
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
	for _, f := range g.Side {
		if f.FirstRowID < g.Rows.Start || f.Range().End > g.Rows.End {
			return errs.Unsupported("the side file %s spans several normal files, so its rows cannot be rewritten or moved", f.Name)
		}
	}
	for _, field := range v.Schema.Fields {
		if err := v.Check(field); err != nil {
			return err
		}
	}
	return nil
}

// checkMovable says why rows of g cannot be given new ids, if so.
func checkMovable(v *view.View, g *view.Group) error {
	for _, d := range global.Of(v).Definitions {
		if d.Foreign() && d.Overlapping(rowset.Set{g.Rows}) != nil {
			return errs.Unsupported("moving rows would take them out of the index %s, which we cannot extend; "+
				"drop it, or keep row ids with the patch strategy", d)
		}
	}
	return checkRewritable(v, g)
}

// apply writes the files of rewrites and adds them to a COMPACT transaction.
func (c compaction) apply(ctx context.Context, t *txn.Txn, rewrites []rewrite) (result table.Result, err error) {
	t.Kind = meta.Compact
	// A large rewrite keeps the cores busy by itself, and holds much memory.
	const smallBytes = 4 << 20
	workers := t.Base.Memory.Writers(storage.Workers(t.Base.Meta.FS))
	if c.order != nil || slices.ContainsFunc(rewrites, func(r rewrite) bool { return sizeOf(r.groups) > smallBytes }) {
		workers = 1
	}
	written := make([][]*meta.DataFile, len(rewrites))
	err = par.EachOn(ctx, workers, len(rewrites), func(i int) (err error) {
		written[i], err = c.write(ctx, rewrites[i])
		return err
	})
	if err != nil {
		return result, err
	}
	for i, r := range rewrites {
		for _, f := range written[i] {
			if !f.IsSideFile() {
				result.Rows += f.Rows
			}
		}
		if !r.renumber {
			if err := t.Merge(ctx, r.groups, written[i][0]); err != nil {
				return result, err
			}
			continue
		}
		t.Replace(r.groups, written[i])
	}
	result.Files = t.Files()
	return result, nil
}

func sizeOf(groups []*view.Group) (bytes int64) {
	for _, g := range groups {
		bytes += g.Size()
	}
	return bytes
}

// write returns the files of a rewrite.
func (c compaction) write(ctx context.Context, r rewrite) ([]*meta.DataFile, error) {
	if c.order != nil {
		return c.writeClustered(ctx, r.groups)
	}
	if !r.renumber || !hasSide(r.groups) {
		return r.writeNormal(ctx, c.view, c.files)
	}
	// A blob file must lie within one normal file.
	normal, err := r.writeNormal(ctx, c.view, c.files.Uncut())
	if err != nil {
		return nil, err
	}
	blobs, err := c.renumberBlobs(ctx, r.groups)
	return append(normal, blobs...), err
}

func (r rewrite) writeNormal(ctx context.Context, v *view.View, files *datawriter.Files) ([]*meta.DataFile, error) {
	rows := view.RowsOf(r.groups)
	if !r.renumber {
		// Row ids are positions, so the deleted rows stay and the file must not be cut.
		state := &meta.State{}
		for _, g := range r.groups {
			for _, f := range slices.Concat(g.Files, g.Side) {
				state.Files = append(state.Files, f.DataFile)
			}
		}
		var err error
		if v, err = view.New(ctx, v.Layout, state); err != nil {
			return nil, err
		}
		files = files.Uncut()
	}
	normal, _ := splitBlobs(v.Layout, v.Schema.Fields)
	out, err := rowWriterOf(ctx, files, normal)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	// A bucket's order is that of its groups, which need not be the view's.
	parts := []rowset.Set{rows}
	if options.Bucket.Get(v.Schema.Options) > 0 {
		parts = nil
		for _, g := range r.groups {
			parts = append(parts, rowset.Set{g.Rows})
		}
	}
	for _, rows := range parts {
		if err := out.Copy(scan.Rows(ctx, v, rows, out.Fields, query.OnHeap), r.groups[0]); err != nil {
			return nil, err
		}
	}
	return finishCompacted(v, out)
}

func finishCompacted(v *view.View, out *rowWriter) ([]*meta.DataFile, error) {
	written, err := out.Finish()
	if !v.Evolving {
		for _, f := range written {
			f.Source = meta.FromCompact
		}
	}
	return written, err
}
