package kinds

import (
	"context"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/btree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/keys"
)

func openBTree(ctx context.Context, fs storage.FS, path string, size int64, c *keys.Codec) (Reader, error) {
	return btree.Open(ctx, fs, path, size, c)
}

func btreeWriter(c *keys.Codec, options meta.Options, rowsPerFile int64, small bool) (Writer, error) {
	o, err := btree.ParseOptions(options)
	// A Bloom filter lets a lookup pass over a small file without reading a block.
	if _, chosen := options["btree-index.bloom-filter.enabled"]; small && !chosen {
		o.Bloom = true
	}
	return func(ctx context.Context, fs storage.FS, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error) {
		return btree.Write(ctx, fs, newPath, c, rows, rowsPerFile, o)
	}, err
}
