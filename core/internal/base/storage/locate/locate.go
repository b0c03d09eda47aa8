// Package locate picks the store for a table's location. It stands apart from
// package storage so that only the top of the library links every store's client.
package locate

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/s3store"
)

// Resolve returns a new store for a path or URL, and the location's absolute,
// clean form within it. The local file system needs no options, and ignores them.
func Resolve(ctx context.Context, location string, options map[string]string) (fs storage.FS, root string, err error) {
	if location == "" || strings.ContainsRune(location, 0) {
		return nil, "", errs.Invalid("the path is empty or holds a NUL character; give the table's directory")
	}
	switch scheme := storage.Scheme(location); scheme {
	case "", "file":
		if root, err = localRoot(location); err != nil {
			return nil, "", err
		}
		return storage.NewLocalAt(root), root, nil
	case "s3", "s3a":
		return s3store.New(ctx, location, options)
	default:
		return nil, "", errs.Unsupported("%s:// storage is not supported; use a local path, file:// or s3://", scheme)
	}
}

func localRoot(location string) (string, error) {
	path, err := storage.LocalPath(location)
	if err != nil {
		return "", err
	}
	// Python and browsers percent-encode a file: URI and Paimon does not, so the literal path wins if it exists.
	if decoded, err := url.PathUnescape(path); err == nil && path != location && decoded != path {
		if _, err := os.Stat(path); err != nil {
			path = decoded
		}
	}
	root, err := filepath.Abs(path)
	if err != nil {
		return "", errs.Storage("cannot resolve %s: %w", location, err)
	}
	return root, nil
}
