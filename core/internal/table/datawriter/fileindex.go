package datawriter

import (
	"context"
	"math"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/fileindex"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// indexesAreFull reports whether a file should end because its per-file indexes, which may be nil, take too much memory.
func (f *Files) indexesAreFull(indexes *fileindex.Writer) bool {
	const mostBytes = 1 << 30 // a container has 31-bit offsets
	return indexes != nil && f.TargetSize != math.MaxInt64 && indexes.Memory() > min(f.Layout.Memory.Rows(), mostBytes)
}

// complete gives the entry of a new file its per-file indexes, which may be nil, and the form that its readers need.
func (f *Files) complete(ctx context.Context, entry *meta.DataFile, indexes *fileindex.Writer) error {
	if err := f.fitStats(entry); err != nil || indexes == nil {
		return err
	}
	container := indexes.Finish()
	if int64(len(container)) <= options.FileIndexInManifest.Get(f.Options) {
		entry.EmbeddedIndex = container
		return nil
	}
	name := entry.Name + fileindex.Suffix
	path, err := f.stage(entry.Partition, entry.Bucket, name)
	if err != nil {
		return err
	}
	entry.ExtraFiles = append(entry.ExtraFiles, name)
	return storage.WriteFile(ctx, f.Layout.Meta.FS, path, container)
}

// completePatch is complete for a file whose pages were copied, so that its values must be read back.
func (f *Files) completePatch(ctx context.Context, entry *meta.DataFile, fields []types.Field) error {
	indexes := fileindex.NewWriter(f.Options, fields)
	if indexes == nil {
		return f.complete(ctx, entry, nil)
	}
	file, err := f.Layout.File(ctx, entry)
	if err != nil {
		return err
	}
	r, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	const step = 2 << 10
	for start := int64(0); start < entry.Rows; start += step {
		if err := addRows(indexes, r, fields, datafile.Rows{Start: start, End: min(start+step, entry.Rows)}); err != nil {
			return err
		}
	}
	return f.complete(ctx, entry, indexes)
}

func addRows(indexes *fileindex.Writer, r datafile.Reader, fields []types.Field, rows datafile.Rows) error {
	a := vec.Scratch()
	defer a.Free()
	b := vec.Batch{Len: rows.Len(), Columns: make([]*vec.Vector, len(fields))}
	for i, field := range fields {
		if indexes.Uses(i) {
			read, err := r.Read(a, []datafile.Column{{Name: field.Name, Type: field.Type}}, rows)
			if err != nil {
				return err
			}
			b.Columns[i] = read[0]
		}
	}
	indexes.Add(b)
	return nil
}
