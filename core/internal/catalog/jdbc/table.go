package jdbc

import (
	"context"

	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/locked"
	"paimonidx/core/internal/format/meta"
)

type table struct {
	*locked.Table
	server *metastore
}

func (m *metastore) open(fs storage.FS, ref catalog.Ref) (catalog.Table, error) {
	t, err := m.locks.Open(fs, ref)
	if err != nil {
		return nil, err
	}
	return &table{t, m}, nil
}

func (t *table) Reopen(fs storage.FS, branch string) (catalog.Table, error) {
	return t.server.open(fs, t.Ref().Name().At(t.Ref().Root, branch))
}

func (t *table) CommitSchema(ctx context.Context, next *meta.Schema) error {
	err := t.Table.CommitSchema(ctx, next)
	if err == nil {
		t.copyOptions(ctx, next)
	}
	return err
}

func (t *table) FastForward(ctx context.Context, name string) error {
	next, err := t.SchemaOf(ctx, name)
	if err == nil {
		err = t.Table.FastForward(ctx, name)
	}
	if err == nil {
		t.copyOptions(ctx, next)
	}
	return err
}

// copyOptions brings the catalog's copy of the options up to date with a schema that is committed.
func (t *table) copyOptions(ctx context.Context, s *meta.Schema) {
	if t.Ref().Branch != catalog.MainBranch || !t.server.mirrors {
		return
	}
	name := t.Ref().Name()
	if _, err := t.server.db.change(context.WithoutCancel(ctx), t.server.mirror(name, s)...); err != nil {
		events.Log().Warn("the schema is committed, but the catalog's copy of its options is out of date", "table", name.String(), "error", err)
	}
}
