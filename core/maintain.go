package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"paimonidx/core/internal/admin/retention"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table"
)

// MaintainResult says what Maintain did.
type MaintainResult struct {
	Snapshots   int64    `json:"snapshots"` // that expired
	Files       int64    `json:"files"`     // that were removed with them, or with tags
	CreatedTags []string `json:"created_tags"`
	DeletedTags []string `json:"deleted_tags"`
	Partitions  []string `json:"partitions"` // that expired, as their directories spell them
	Consumers   []string `json:"consumers"`  // that expired
	IndexedRows int64    `json:"indexed_rows"`
}

// Maintain does what Paimon Java does after a commit, by the table's options and whatever write-only says: it creates
// automatic tags, and expires tags, partitions, consumers, snapshots and changelogs. It also catches every index up
// with other engines' writes. After an error some of that may be done, and it can be called again.
func (t *Table) Maintain(ctx context.Context) (MaintainResult, error) {
	m := maintenance{table: t.If(Conditions{})}
	m.MaintainResult = MaintainResult{CreatedTags: []string{}, DeletedTags: []string{}, Partitions: []string{}, Consumers: []string{}}
	// Tags and partitions are planned first, so that an unsupported option is refused before anything changes.
	var tags retention.TagPlan
	err := change(ctx, t.handle, "maintain", table.Files, func(ctx context.Context, a *table.Attempt) error {
		v, err := a.View(ctx)
		if err == nil {
			m.expiring, err = retention.ExpiredPartitions(v)
		}
		if err == nil {
			tags, err = retention.PlanTags(ctx, a.Layout)
		}
		return err
	})
	if err != nil {
		return MaintainResult{}, err
	}
	if err = m.changeTags(ctx, tags); err == nil {
		err = m.dropPartitions(ctx)
	}
	if err == nil {
		// Indexes come first, as history proves them fresh. But one that fails must not let the disk fill up.
		indexErr := m.catchUpIndexes(ctx)
		err = cmp.Or(m.expire(ctx), indexErr)
	}
	return m.MaintainResult, partlyDone("maintenance", err)
}

// partlyDone marks the error, which may be nil, of work that takes several commits.
func partlyDone(work string, err error) error {
	if err == nil {
		return nil
	}
	return errs.WithOutcome(errs.Unknown, fmt.Errorf("the %s is not finished, and may be run again: %w", work, err))
}

// maintenance is one call of Maintain.
type maintenance struct {
	MaintainResult
	table    *Table
	expiring []*meta.Partition
}

func (m *maintenance) changeTags(ctx context.Context, todo retention.TagPlan) error {
	for _, tag := range todo.Create {
		// Another process may have been faster, with the tag or with the expiry of its snapshot.
		if err := m.table.CreateTag(ctx, tag.Name, tag.SnapshotID); err == nil {
			m.CreatedTags = append(m.CreatedTags, tag.Name)
		} else if !errors.Is(err, errs.ErrAlreadyExists) && !errors.Is(err, errs.ErrNotFound) {
			return err
		}
	}
	if todo.Delete == nil {
		return nil
	}
	return change(ctx, m.table.handle, "expire tags", table.Files, func(ctx context.Context, a *table.Attempt) (err error) {
		a.Schema.WarnOf(a.Schema.Options, options.Tagging, "table", a.Meta.Root)
		if m.Files, err = retention.DeleteTags(ctx, a, todo.Delete); err == nil {
			m.DeletedTags = todo.Delete
		}
		return err
	})
}

func (m *maintenance) dropPartitions(ctx context.Context) error {
	for len(m.expiring) > 0 {
		var names []string
		_, err := m.table.write(ctx, "expire partitions", func(e table.Engine, s *table.Start) (table.Mutation, error) {
			size := options.PartitionExpiryBatch.Or(s.Schema.Options, math.MaxInt32)
			batch := m.expiring[:min(int(size), len(m.expiring))]
			m.expiring = m.expiring[len(batch):]
			return table.Mutation{Attempt: func(ctx context.Context, a *table.Attempt) (_ table.Result, err error) {
				names, err = dropExpired(ctx, a, e, batch)
				return table.Result{}, err
			}}, nil
		})
		if err != nil {
			return err
		}
		m.Partitions = append(m.Partitions, names...)
	}
	return nil
}

// dropExpired drops those of some partitions that are still expired: a write may have renewed one.
func dropExpired(ctx context.Context, a *table.Attempt, e table.Engine, batch []*meta.Partition) (names []string, err error) {
	v, err := a.View(ctx)
	if err != nil {
		return nil, err
	}
	expired, err := retention.ExpiredPartitions(v)
	if err != nil {
		return nil, err
	}
	dropped := map[string]bool{}
	for _, p := range expired {
		if slices.ContainsFunc(batch, func(other *meta.Partition) bool { return other.Key == p.Key }) {
			dir, err := a.Schema.PartitionDir(p)
			if err != nil {
				return nil, err
			}
			names, dropped[p.Key] = append(names, dir[1:]), true
		}
	}
	_, err = e.DropPartitions(func(p *meta.Partition) bool { return dropped[p.Key] }).Attempt(ctx, a)
	return names, err
}

func (m *maintenance) catchUpIndexes(ctx context.Context) error {
	v, err := m.table.handle.Current(ctx)
	if err != nil {
		return err
	}
	beside, err := side.Of(ctx, v)
	if err != nil {
		return err
	}
	var definitions []*planner.Definition
	for _, d := range beside.Definitions {
		if beside.Listed(d) {
			definitions = append(definitions, d.Definition)
		}
	}
	if !v.HasSideIndexes() {
		for _, d := range slices.Concat(global.Of(v).Definitions, side.Declared(ctx, v)) {
			definitions = append(definitions, d.Definition)
		}
	}
	for _, d := range definitions {
		if d.Unusable == "" {
			built, failure := m.table.BuildIndex(ctx, d.Columns(), IndexOptions{Kind: d.Kind})
			m.IndexedRows, err = m.IndexedRows+built.Rows, cmp.Or(err, failure)
		}
	}
	return err
}

func (m *maintenance) expire(ctx context.Context) error {
	return change(ctx, m.table.handle, "expire snapshots", table.Files, func(ctx context.Context, a *table.Attempt) error {
		expired, err := retention.Expire(ctx, a, retention.Policy{AsPaimon: true})
		m.Snapshots, m.Files, m.Consumers = expired.Snapshots, m.Files+expired.Files, append(m.Consumers, expired.Consumers...)
		return err
	})
}
