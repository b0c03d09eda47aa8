package kinds

import (
	"context"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/bitmapindex"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/keys"
)

func openBitmap(ctx context.Context, fs storage.FS, path string, size int64, c *keys.Codec) (Reader, error) {
	return bitmapindex.Open(ctx, fs, path, size, c)
}

func bitmapWriter(c *keys.Codec, options meta.Options, rowsPerFile int64, _ bool) (Writer, error) {
	o, err := bitmapindex.ParseOptions(options)
	return func(ctx context.Context, fs storage.FS, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error) {
		return bitmapindex.Write(ctx, fs, newPath, c, rows, rowsPerFile, o)
	}, err
}
