// Package locate picks the store for a table's location. It stands apart from
// package storage so that only the top of the library links every store's client.
package locate

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/azurestore"
	"paimonidx/core/internal/base/storage/gcsstore"
	"paimonidx/core/internal/base/storage/hdfsstore"
	"paimonidx/core/internal/base/storage/ossstore"
	"paimonidx/core/internal/base/storage/s3store"
)

// stores makes the store of each URL scheme.
var stores = map[string]func(ctx context.Context, location string, access storage.Access) (fs storage.FS, root string, err error){
	"file": newLocal,
	"s3":   s3store.Service.Open, "s3a": s3store.Service.Open, "s3n": s3store.Service.Open,
	"oss":  ossstore.Service.Open,
	"gs":   gcsstore.Service.Open,
	"abfs": azurestore.Service.Open, "abfss": azurestore.Service.Open,
	"wasb": azurestore.Service.Open, "wasbs": azurestore.Service.Open,
	"hdfs": hdfsstore.Open,
}

// Resolve is ResolveWith for a user's options alone.
func Resolve(ctx context.Context, location string, options map[string]string) (fs storage.FS, root string, err error) {
	return ResolveWith(ctx, location, storage.Access{Options: options})
}

// ResolveWith returns a new store for a path or URL, and the location's absolute, clean form within it.
func ResolveWith(ctx context.Context, location string, access storage.Access) (fs storage.FS, root string, err error) {
	if location == "" || strings.ContainsRune(location, 0) {
		return nil, "", errs.Invalid("the path is empty or holds a NUL character; give the table's directory")
	}
	scheme := cmp.Or(storage.Scheme(location), "file")
	newStore := stores[scheme]
	if newStore == nil {
		return nil, "", errs.Unsupported("%s:// storage is not supported; use a local path or one of %s://",
			scheme, strings.Join(slices.Sorted(maps.Keys(stores)), "://, "))
	}
	return newStore(ctx, location, access)
}

// newLocal ignores the options, since the local file system needs none.
func newLocal(_ context.Context, location string, _ storage.Access) (fs storage.FS, root string, err error) {
	if root, err = localRoot(location); err != nil {
		return nil, "", err
	}
	return storage.NewLocalAt(root), root, nil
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
