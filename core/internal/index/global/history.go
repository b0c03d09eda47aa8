package global

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
)

// holder is the oldest retained snapshot that was found to hold an index file.
type holder struct{ snapshotID, schemaID int64 }

// oldestHolder searches the snapshots up to a view's by bisection: a file, once added, stays until
// it is dropped, and never returns. The file may be older still, since snapshots expire and a
// fast-forward replaces them. So the answer can show an index to be stale, but never to be fresh.
func oldestHolder(ctx context.Context, v *view.View, f *meta.IndexFile) (holder, error) {
	found := holder{v.State.ID(), v.State.Snapshot.SchemaID}
	id, err := indexFileID(ctx, v.Layout, f)
	if err != nil {
		return found, unlessUnreadable(err)
	}
	key := cache.Key{File: id, Part: int64(maphash.String(seed, v.Meta.Ref().Branch))}
	return cache.Load(key, func() (holder, int64, error) {
		earliest, err := v.Meta.EarliestID(ctx)
		for low := max(earliest, 1); err == nil && low < found.snapshotID; {
			middle := low + (found.snapshotID-low)/2
			var snapshot *meta.Snapshot
			if snapshot, err = holding(ctx, v, middle, f.Name); snapshot != nil {
				found = holder{middle, snapshot.SchemaID}
			} else {
				low = middle + 1
			}
		}
		return found, 0, err
	})
}

// holding returns a snapshot if it holds an index file, and nil if it does not or has expired.
func holding(ctx context.Context, v *view.View, id int64, name string) (*meta.Snapshot, error) {
	var files []*meta.IndexFile
	snapshot, err := v.Meta.Snapshot(ctx, id)
	if err == nil {
		files, err = v.Meta.IndexManifest(ctx, snapshot.IndexManifest)
	}
	switch {
	case slices.ContainsFunc(files, func(f *meta.IndexFile) bool { return f.Name == name }):
		return snapshot, nil
	case errors.Is(err, errs.ErrNotFound):
		return nil, nil
	}
	return nil, err
}

// indexFileID returns the identity of an index file, which a new file at its path does not share.
func indexFileID(ctx context.Context, l *view.Layout, f *meta.IndexFile) (uint64, error) {
	path, err := l.Meta.IndexPath(l.Schema, f)
	if err != nil {
		return 0, err
	}
	return storage.Identify(ctx, l.Meta.FS, path, f.Size)
}
