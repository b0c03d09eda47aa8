package kinds

import (
	"context"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/bitmapindex"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/keys"
)

func openBitmap(ctx context.Context, fs storage.FS, path string, size int64, c *keys.Codec) (Reader, error) {
	return bitmapindex.Open(ctx, fs, path, size, c)
}

func bitmapWriter(c *keys.Codec, m options.Map, rowsPerFile int64, _ bool) Writer {
	o := bitmapindex.ParseOptions(m)
	return func(ctx context.Context, fs storage.FS, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error) {
		return bitmapindex.Write(ctx, fs, newPath, c, rows, rowsPerFile, o)
	}
}
