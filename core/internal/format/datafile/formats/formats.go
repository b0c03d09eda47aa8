// Package formats picks the format of a data file by its name: the file's extension, or the value of file.format.
package formats

import (
	"context"
	"path"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/avro"
	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/datafile/orc"
	"paimonidx/core/internal/format/datafile/parquet"
	"paimonidx/core/internal/format/options"
)

// readers opens a file of each format that can be read.
var readers = map[string]func(ctx context.Context, fs storage.FS, path string, size int64) (datafile.Reader, error){
	"avro":    avro.Open,
	"blob":    blob.Open,
	"orc":     orc.Open,
	"parquet": parquet.Open,
}

// CanRead reports whether Open takes files of a format.
func CanRead(format string) bool { return readers[format] != nil }

// Open opens a file of the given size, or -1 if that is unknown.
func Open(ctx context.Context, format string, fs storage.FS, file string, size int64) (datafile.Reader, error) {
	open := readers[format]
	if open == nil {
		return nil, errs.Unsupported("data file %s is in %s format, which is not supported; rewrite the table with file.format=parquet",
			path.Base(file), strings.ToUpper(format))
	}
	return open(ctx, fs, file, size)
}

// ParseOptions reads the table options that concern new data files. Those are Parquet,
// which every engine reads beside files of other formats.
func ParseOptions(tableOptions map[string]string) (datafile.Options, error) {
	return parquet.ParseOptions(options.ForParquet(tableOptions)), nil
}
