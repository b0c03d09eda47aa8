package storage

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"paimonidx/core/internal/base/par"
)

// BatchRemover is a store whose Capabilities have a BatchDelete.
type BatchRemover interface {
	// RemoveBatch deletes up to BatchDelete files by one request. It returns those that the store
	// did not confirm as gone, which are then removed one by one, or an error if that is pointless.
	RemoveBatch(ctx context.Context, paths []string) (left []string, err error)
}

// RemoveAll deletes files in no order: in parallel, and in batches where the store has them.
// A missing file is no error. A failure does not stop the other removals; the first is returned.
func RemoveAll(ctx context.Context, fs FS, paths []string) error {
	var (
		mu    sync.Mutex
		first error
		left  []string
	)
	note := func(unconfirmed []string, err error) error {
		mu.Lock()
		defer mu.Unlock()
		left, first = append(left, unconfirmed...), cmp.Or(first, err)
		return nil
	}
	size := fs.Capabilities().BatchDelete
	if remover, ok := fs.(BatchRemover); ok && size > 1 && len(paths) > 1 {
		batches := slices.Collect(slices.Chunk(paths, size))
		err := par.EachOn(ctx, Workers(fs), len(batches), func(i int) error { return note(remover.RemoveBatch(ctx, batches[i])) })
		if err != nil {
			return err
		}
		paths = left
	}
	err := par.EachOn(ctx, Workers(fs), len(paths), func(i int) error { return note(nil, fs.Remove(ctx, paths[i])) })
	return cmp.Or(err, first)
}
