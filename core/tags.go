package core

import (
	"cmp"
	"context"
	"errors"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
)

// Tags returns the snapshot id of each tag.
func (t *Table) Tags(ctx context.Context) (map[string]int64, error) {
	tags, err := t.handle.Meta.Tags(ctx)
	ids := make(map[string]int64, len(tags))
	for name, snapshot := range tags {
		ids[name] = snapshot.ID
	}
	return ids, err
}

// CreateTag names a snapshot, which keeps it readable after it expires. Snapshot 0 is the table's current one.
// With the option tag.default-time-retained, Paimon Java deletes the tag after that time.
func (t *Table) CreateTag(ctx context.Context, name string, snapshotID int64) error {
	return change(ctx, t.handle.Unpinned(), "create tag", table.Metadata, func(ctx context.Context, a *table.Attempt) (err error) {
		snapshot := cmp.Or(t.handle.Pinned, a.Snapshot)
		if snapshotID != 0 {
			if snapshot, err = a.Meta.Snapshot(ctx, snapshotID); err != nil {
				return err
			}
		}
		if snapshot == nil {
			return errs.NotFound("the table has no snapshot to tag yet; write to it first")
		}
		a.Schema.WarnOf(a.Schema.Options, options.Tagging, "table", a.Meta.Root)
		tag := snapshot
		if lifetime := options.TagTimeRetained.Get(a.Schema.Options); lifetime > 0 {
			tag = snapshot.RetainedFor(lifetime)
		}
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error {
			if err := c.CreateTag(ctx, name, tag); err != nil || snapshot == t.handle.Pinned {
				return err
			}
			// An expiry removes a snapshot before its last look at the tags, so it has seen this one if the snapshot is there.
			_, err := a.Meta.Snapshot(ctx, snapshot.ID)
			if !errors.Is(err, errs.ErrNotFound) {
				return errs.WithOutcome(errs.Committed, err)
			}
			return errors.Join(err, errs.WithOutcome(errs.Unknown, c.DeleteTag(ctx, name)))
		})
	})
}

// DeleteTag removes a tag. Files that only it held are left to RemoveOrphans.
func (t *Table) DeleteTag(ctx context.Context, name string) error {
	return change(ctx, t.handle.Unpinned(), "delete tag", table.Metadata, func(ctx context.Context, a *table.Attempt) error {
		a.Schema.WarnOf(a.Schema.Options, options.Tagging, "table", a.Meta.Root)
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error { return c.DeleteTag(ctx, name) })
	})
}
