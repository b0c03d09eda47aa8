package core

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
)

// AddColumns adds nullable columns, which are NULL in the existing rows.
func (t *Table) AddColumns(ctx context.Context, columns *arrow.Schema) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.AddColumns(columns) })
}

// SetOptions sets some of the table's options and removes others.
func (t *Table) SetOptions(ctx context.Context, set map[string]string, remove []string) error {
	if err := meta.RefuseSecrets(set); err != nil {
		return err
	}
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.SetOptions(set, remove) })
}

// RenameColumn renames a column. Its data and indexes stay.
func (t *Table) RenameColumn(ctx context.Context, name, newName string) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.RenameColumn(name, newName) })
}

// DropColumn drops a column. A later one of the same name starts empty.
func (t *Table) DropColumn(ctx context.Context, name string) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.DropColumn(name) })
}

// alter publishes the next schema, starting again if another writer's comes first.
func (t *Table) alter(ctx context.Context, change func(*meta.Schema) (*meta.Schema, error)) error {
	if err := t.views.CheckUnpinned(); err != nil {
		return err
	}
	store := t.views.Store
	for {
		current, err := store.LatestSchema(ctx)
		if err != nil {
			return err
		}
		next, err := change(current)
		if err != nil {
			return err
		}
		layout, err := view.NewLayout(store, next)
		if err == nil {
			_, err = engineOf(layout)
		}
		if err != nil {
			return err
		}
		if err := store.PublishSchema(ctx, next); !errors.Is(err, errs.ErrAlreadyExists) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// Tags returns the snapshot id of each tag.
func (t *Table) Tags(ctx context.Context) (map[string]int64, error) {
	tags, err := t.views.Store.Tags(ctx)
	ids := make(map[string]int64, len(tags))
	for name, snapshot := range tags {
		ids[name] = snapshot.ID
	}
	return ids, err
}

// CreateTag names a snapshot, which keeps it readable after it expires. Snapshot 0 is the table's current one.
func (t *Table) CreateTag(ctx context.Context, name string, snapshotID int64) error {
	_, snapshot, err := t.views.Head(ctx)
	if err == nil && snapshotID != 0 {
		snapshot, err = t.views.Store.Snapshot(ctx, snapshotID)
	}
	if err != nil {
		return err
	}
	if snapshot == nil {
		return errs.NotFound("the table has no snapshot to tag yet; write to it first")
	}
	store := t.views.Store
	if err := store.CreateTag(ctx, name, snapshot); err != nil || snapshot == t.views.Pinned {
		return err
	}
	// An expiry removes a snapshot before its last look at the tags, so it has seen this one if the snapshot is there.
	if _, err = store.Snapshot(ctx, snapshot.ID); errors.Is(err, errs.ErrNotFound) {
		return errors.Join(err, store.DeleteTag(ctx, name))
	}
	return err
}

// DeleteTag removes a tag. Files that only it held are left to RemoveOrphans.
func (t *Table) DeleteTag(ctx context.Context, name string) error {
	return t.views.Store.DeleteTag(ctx, name)
}
