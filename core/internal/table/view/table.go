package view

import (
	"context"
	"errors"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
)

// Table hands out the current view of a table, rebuilding it only after a change.
// It is safe for concurrent use.
type Table struct {
	Store     *meta.Store
	Pinned    *meta.Snapshot // nil to follow the latest snapshot
	Overrides map[string]string

	mu     sync.Mutex
	stored *meta.Schema // the source of layout
	layout *Layout
	view   *View
	opened *meta.Snapshot // the head, until there is a view
}

// Head returns the current layout and snapshot without reading manifests. The
// snapshot is nil for a table that was never written.
func (t *Table) Head(ctx context.Context) (*Layout, *meta.Snapshot, error) {
	snapshot, schema, err := t.head(ctx)
	if err != nil {
		return nil, nil, err
	}
	layout, err := t.layoutOf(schema)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.view == nil {
		t.opened = snapshot
	}
	return layout, snapshot, err
}

// headAndManifests is Head. The first time on a remote store, it meanwhile reads the manifests
// of the snapshot that the table was opened at, which most likely still is the latest.
func (t *Table) headAndManifests(ctx context.Context) (*Layout, *meta.Snapshot, error) {
	t.mu.Lock()
	opened := t.opened
	t.mu.Unlock()
	if opened == nil || !t.Store.FS.Capabilities().HighLatency {
		return t.Head(ctx)
	}
	ahead := par.Go(func() (*meta.State, error) { return t.Store.State(ctx, opened) })
	layout, snapshot, err := t.Head(ctx)
	_, _ = ahead.Wait() // the store remembers the state, and a failure that matters comes again
	return layout, snapshot, err
}

func (t *Table) head(ctx context.Context) (*meta.Snapshot, *meta.Schema, error) {
	if t.Pinned != nil {
		schema, err := t.Store.Schema(ctx, t.Pinned.SchemaID)
		return t.Pinned, schema, err
	}
	latestSchema := func() (*meta.Schema, error) { return t.Store.LatestSchema(ctx) }
	firstTry := latestSchema
	if t.Store.FS.Capabilities().HighLatency {
		firstTry = par.Go(latestSchema).Wait
	}
	snapshot, err := t.Store.Latest(ctx)
	schema, schemaErr := firstTry()
	if schemaErr != nil {
		return nil, nil, schemaErr
	}
	if err == nil && snapshot != nil && snapshot.SchemaID > schema.ID {
		schema, err = latestSchema()
	}
	return snapshot, schema, err
}

func (t *Table) layoutOf(stored *meta.Schema) (*Layout, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stored == t.stored {
		return t.layout, nil
	}
	schema, err := stored.WithOverrides(t.Overrides)
	if err != nil {
		return nil, err
	}
	layout, err := NewLayout(t.Store, schema)
	if err == nil {
		t.stored, t.layout = stored, layout
	}
	return layout, err
}

// Current returns the view of the pinned or the latest snapshot.
func (t *Table) Current(ctx context.Context) (*View, error) {
	layout, snapshot, err := t.headAndManifests(ctx)
	if err != nil {
		return nil, err
	}
	if last := t.last(); last != nil && last.Layout == layout && last.State.Snapshot == snapshot {
		return last, nil
	}
	state, err := t.Store.State(ctx, snapshot)
	if errors.Is(err, errs.ErrNotFound) && t.Pinned == nil {
		// The snapshot may have expired since it was the latest.
		if _, now, headErr := t.Head(ctx); headErr == nil && now != nil && now.ID > snapshot.ID {
			return t.Current(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	return t.At(ctx, layout, state)
}

// Writable returns the view that a write starts from, or why the table cannot be written.
func (t *Table) Writable(ctx context.Context) (*View, error) {
	if err := t.CheckUnpinned(); err != nil {
		return nil, err
	}
	v, err := t.Current(ctx)
	if err != nil {
		return nil, err
	}
	return v, v.Schema.CheckWritable()
}

// CheckUnpinned refuses to change a table that was opened in the past.
func (t *Table) CheckUnpinned() error {
	if t.Pinned != nil {
		return errs.Invalid("the table is pinned to snapshot %d and so read-only; "+
			"open it without snapshot, tag or as_of to change it", t.Pinned.ID)
	}
	return nil
}

// At returns the view of a state.
func (t *Table) At(ctx context.Context, layout *Layout, state *meta.State) (*View, error) {
	last := t.last()
	if last != nil && last.Layout == layout && last.State == state {
		return last, nil
	}
	v, err := arrange(ctx, layout, state, last)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	t.view, t.opened = v, nil
	t.mu.Unlock()
	return v, nil
}

func (t *Table) last() *View {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.view
}
