package global

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/freshness"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
)

// Coverage returns the rows for which d can be trusted.
func (d *Definition) Coverage(ctx context.Context) (*planner.Coverage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.coverage != nil {
		return d.coverage, nil
	}
	stale, err := d.staleRows(ctx)
	if err != nil {
		return nil, err
	}
	return d.cover(stale)
}

// cover sets the coverage to the recorded rows less those known to be stale.
func (d *Definition) cover(stale rowset.Set) (*planner.Coverage, error) {
	c := &planner.Coverage{Parts: make([]planner.Part, 0, len(d.Groups))}
	var recorded, fresh []rowset.Range
	for _, g := range d.Groups {
		recorded = append(recorded, g.Rows)
		rows := rowset.Set{g.Rows}.Subtract(stale)
		if len(rows) == 0 {
			continue
		}
		p, ordered, err := d.partOf(g)
		if err != nil {
			return nil, err
		}
		if ordered {
			c.Parts, fresh = append(c.Parts, p), append(fresh, rows...)
		}
	}
	c.Rows = rowset.Of(fresh...)
	c.Stale = rowset.Of(recorded...).Subtract(c.Rows)
	d.coverage = c
	return c, nil
}

// partOf parses the bounds of a group's files, and reports whether their keys are in an order we can search.
func (d *Definition) partOf(g *Group) (p planner.Part, ordered bool, err error) {
	// Only pypaimon and paimon-rust, which record no source, write keys their own way.
	boundsInByteOrder := g.Source() == 0 && d.Format.BoundsMayMislead(d.Fields)
	p = planner.Part{
		Numbering: planner.Consecutive(g.Rows), Partition: g.Partition, Files: g.Files,
		Bounds: make([]*keys.Meta, len(g.Files)), Truncated: d.mayBeTruncated(g),
	}
	for i, f := range g.Files {
		if f.Global.Meta == nil {
			continue
		}
		m, err := d.Codec.ParseMeta(f.Global.Meta)
		if err != nil {
			return p, false, d.WithRemedy(errs.Corrupt("the manifest entry of index file "+f.Name, "%w", err))
		}
		if m.Disordered {
			return p, false, nil
		}
		if !boundsInByteOrder {
			p.Bounds[i] = &m
		}
	}
	return p, true, nil
}

// mayBeTruncated reports whether pypaimon may have cut g's keys from nanoseconds to microseconds.
func (d *Definition) mayBeTruncated(g *Group) bool {
	key := d.Fields[0].Type
	return len(d.Fields) == 1 && key.IsTimestamp() && key.TicksPerSecond() == 1e9 && g.Source() == 0
}

// staleRows returns the rows for which a group of d is not proved fresh, by metadata or else by content.
func (d *Definition) staleRows(ctx context.Context) (rowset.Set, error) {
	if len(d.Groups) == 0 {
		return nil, nil
	}
	v := d.indexes.view
	prover := freshness.NewProver(laterFiles(v))
	retyped := int64(0)
	if d.Unusable == "" {
		var err error
		if retyped, err = LastRetyping(ctx, v.Layout, d.Fields); err != nil {
			return nil, err
		}
	}

	var stale []rowset.Range
	for _, g := range d.Groups {
		useless := d.Unusable != "" || !g.withinPartition(v)
		if !useless && g.mayPredate(retyped) {
			var err error
			if useless, err = d.hasOldKeys(ctx, g, retyped); err != nil {
				return nil, err
			}
		}
		if useless {
			stale = append(stale, g.Rows)
			continue
		}
		verdict, err := prover.Judge(d.describe(ctx, g))
		if err != nil {
			return nil, err
		}
		stale = append(stale, verdict.Stale...)
		if len(verdict.Unproven) > 0 {
			differing, err := d.staleByContent(ctx, g, verdict.Unproven)
			if err != nil {
				return nil, err
			}
			stale = append(stale, differing...)
		}
	}
	return rowset.Of(stale...), nil
}

// withinPartition reports whether all of g's files and rows are of one partition. An
// early Spark builder gave the files of every partition one range that spans them all.
func (g *Group) withinPartition(v *view.View) bool {
	own := g.Partition.Key
	return len(v.PartitionFields) == 0 ||
		!slices.ContainsFunc(g.Files, func(f *meta.IndexFile) bool { return f.Partition.Key != own }) &&
			!slices.ContainsFunc(v.Overlapping(g.Rows), func(data *view.Group) bool { return data.Partition.Key != own })
}

func (d *Definition) describe(ctx context.Context, g *Group) freshness.Index {
	v, first := d.indexes.view, g.Files[0]
	index := freshness.Index{
		Place: freshness.Place{Partition: g.Partition.Key, Bucket: first.Bucket},
		Rows:  g.Rows, Fields: d.FieldIDs, Source: g.Source(),
	}
	if index.Source > v.State.ID() || index.Source == 0 && len(first.Global.Source) > 0 {
		index.Source, index.Untrusted = 0, true
	}
	if index.Source == 0 {
		index.HeldSince = func() (int64, error) {
			oldest, err := oldestHolder(ctx, v, first)
			return oldest.snapshotID, err
		}
	}
	return index
}

// laterFiles lists the files of a view that may have been written after their rows were first added.
func laterFiles(v *view.View) []freshness.File {
	var files []freshness.File
	for _, g := range v.Groups {
		for _, f := range g.Files {
			if original := f == g.Anchor() && f.Source == meta.FromAppend; !original {
				files = append(files, describeFile(f))
			}
		}
	}
	return files
}

func describeFile(f *view.File) freshness.File {
	return freshness.File{
		Place: freshness.Place{Partition: f.Partition.Key, Bucket: f.Bucket},
		Rows:  f.Range(), Merged: f.Source != meta.FromAppend, Columns: f,
	}
}
