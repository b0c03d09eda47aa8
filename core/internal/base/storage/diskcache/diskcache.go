// Package diskcache keeps what was read of a remote table's immutable files on a local disk.
//
//	<dir>/paimonidx-1/<digest of the table>/<digest of the file>
//
// A cached file is sparse, and holds the blocks that were read, each with its checksum; see blocks.go.
// A hole, a torn write and damage all fail the checksum, and so read as a miss. Processes therefore share
// a directory without locks, and any part of it may be removed at any time.
package diskcache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// layoutDir carries the version of the format, and keeps eviction away from the user's other files.
const layoutDir = "paimonidx-1"

// Origin is a store whose locations mean the same to every process that reaches the same origin.
type Origin interface {
	Origin() string
}

// cached is a store behind the cache.
type cached struct {
	storage.FS
	space *space
	dir   string // of the table
}

// Wrap puts a cache of at most limit bytes, in the directory dir, before the store of the table at root.
// A store that is no Origin, as a local one is not, is returned as it is.
func Wrap(fs storage.FS, root, dir string, limit int64) (storage.FS, error) {
	origin, ok := fs.(Origin)
	if !ok {
		return fs, nil
	}
	if storage.Scheme(dir) != "" {
		return nil, errs.Invalid("the cache needs a local directory, not a URL")
	}
	dir, err := filepath.Abs(filepath.Join(dir, layoutDir))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, errs.Invalid("cannot make the cache's directory: %v", err)
	}
	return &cached{fs, spaceAt(dir, limit), dir + "/" + digest(origin.Origin()+"\x00"+root)}, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (c *cached) pathOf(location string) string { return c.dir + "/" + digest(location) }

func (c *cached) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	f, err := c.FS.Open(ctx, location, size)
	if err != nil {
		return nil, err
	}
	return newFile(ctx, f, c), nil
}

func (c *cached) Forget(location string) {
	_ = os.Remove(c.pathOf(location))
	c.FS.Forget(location)
}

func (c *cached) Remove(ctx context.Context, location string) error {
	_ = os.Remove(c.pathOf(location))
	return c.FS.Remove(ctx, location)
}

// RemoveBatch implements storage.BatchRemover, for the stores whose capabilities say so.
func (c *cached) RemoveBatch(ctx context.Context, locations []string) (left []string, err error) {
	for _, location := range locations {
		_ = os.Remove(c.pathOf(location))
	}
	return c.FS.(storage.BatchRemover).RemoveBatch(ctx, locations)
}

// Erase removes all that is cached of the table behind fs, whoever has removed its files. It does nothing for other stores.
func Erase(fs storage.FS) error {
	if c, ok := fs.(*cached); ok {
		if err := os.RemoveAll(c.dir); err != nil {
			return errs.Storage("cannot erase the table's disk cache: %v", err)
		}
	}
	return nil
}
