// Package tabletest opens tables below package core, for the tests of the layers between.
package tabletest

import (
	"context"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/filesystem"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/metadata"
)

// Open returns the main branch of the table at root in the filesystem catalog.
func Open(fs storage.FS, root string) *table.Table {
	t, _ := filesystem.Open(fs, catalog.Ref{Root: root}) // only a branch's name can be refused
	return &table.Table{Meta: metadata.Of(t)}
}

// Attempt runs a function as a change to t.
func Attempt[T any](ctx context.Context, t *table.Table, run func(context.Context, *table.Attempt) (T, error)) (value T, err error) {
	_, err = t.Mutate(ctx, "test", table.Files, table.Ready(table.Mutation{
		Attempt: func(ctx context.Context, a *table.Attempt) (_ table.Result, err error) {
			value, err = run(ctx, a)
			return table.Result{}, err
		},
	}))
	return value, err
}

// Commit commits what prepare makes of the latest state of t.
func Commit(ctx context.Context, t *table.Table, prepare func(latest *meta.State) (*commit.Change, error)) (*meta.Snapshot, error) {
	return Attempt(ctx, t, func(ctx context.Context, a *table.Attempt) (*meta.Snapshot, error) {
		err := a.Commit(ctx, prepare)
		return a.Snapshot, err
	})
}
