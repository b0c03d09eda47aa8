package primarykey

import (
	"context"
	"errors"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Changes implements table.Engine. Its view is the files that hold the changes, which are read unmerged and in order.
func (e *Engine) Changes(ctx context.Context, head *meta.Snapshot, from, to int64) (*query.Scan, error) {
	l := e.layout
	q := query.Query{Columns: append(slices.Clip(l.Schema.Fields), types.RowKind), Changes: true}
	state := &meta.State{Snapshot: head}
	last := state.ID()
	if to == 0 {
		to = last
	}
	if from > last || to > last {
		return nil, errs.NotFound("snapshot %d does not exist; the table's latest is %d", max(from, to), last)
	}
	if from < 0 || to < from {
		return nil, errs.Invalid("the changes from snapshot %d to snapshot %d are not a range", from, to)
	}
	if _, err := types.Find(l.Schema.Fields, types.RowKind.Name); err == nil {
		return nil, errs.Unsupported("the table has a column %s of its own; rename it to read changes", types.RowKind.Name)
	}
	history := &history{Layout: l}
	for id := from + 1; id <= to; id++ {
		snapshot, err := history.snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		entries, err := history.changesOf(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !e.Delete && e.File.Bucket != postponedBuckets {
				state.Files = append(state.Files, e.File)
			}
		}
		state.Snapshot = snapshot
	}
	v, err := view.New(ctx, l, state)
	if err == nil {
		_, err = treeViewOf(v)
	}
	return query.NewScan(e, v, q), err
}

type history struct {
	*view.Layout
	outlived []*meta.Snapshot // expired, but with their changelog kept
}

func (h *history) snapshot(ctx context.Context, id int64) (*meta.Snapshot, error) {
	snapshot, err := h.Meta.Snapshot(ctx, id)
	if !errors.Is(err, errs.ErrNotFound) {
		return snapshot, err
	}
	if h.outlived == nil {
		if h.outlived, err = h.Meta.Changelogs(ctx); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(h.outlived, func(s *meta.Snapshot) bool { return s.ID == id }); i >= 0 {
		return h.outlived[i], nil
	}
	return nil, errs.NotFound("snapshot %d has expired, and its changes with it; start from a later one", id)
}

// changesOf returns a snapshot's changelog files or, without a producer, the files that it appended.
func (h *history) changesOf(ctx context.Context, snapshot *meta.Snapshot) ([]meta.Entry, error) {
	schema, err := h.SchemaByID(ctx, snapshot.SchemaID)
	switch {
	case err != nil || snapshot.CommitKind == meta.Overwrite:
		return nil, err
	case snapshot.ChangelogManifestList != "":
		return h.Meta.Changelog(ctx, snapshot)
	case snapshot.CommitKind == meta.Append && mergetree.ProducerOf(schema.Options) == mergetree.NoChangelog:
		return h.Meta.Delta(ctx, snapshot)
	}
	return nil, nil
}

func (p *Plan) planChanges() {
	all := p.view.conditions(filter.Everything, filter.Everything)
	for _, g := range p.view.Groups {
		p.sections = append(p.sections, section{[]*file{{DataFile: g.Anchor().DataFile, group: g}}, all})
	}
}

func spellKinds(a *vec.Arena, kinds *vec.Vector) (*vec.Vector, error) {
	names, rows := make([]types.Value, len(mergetree.KindNames)), make([]int32, kinds.Len)
	for kind, name := range mergetree.KindNames {
		names[kind] = types.BytesValue(name)
	}
	for i := range rows {
		rows[i] = int32(kinds.Data[i])
	}
	return vec.Take(a, vec.FromValues(types.RowKind.Type, names), rows)
}
