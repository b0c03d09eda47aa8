package txn

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/deletion"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// vector is the new deletion vector of a data file, or with nil rows its removal.
type vector struct {
	anchor *meta.DataFile
	rows   *roaring.Bitmap
}

// vectorFileSize is smaller than Paimon's default, because changing one vector
// rewrites the others in its file.
const vectorFileSize = 256 << 10

// vectorFile is a file of vectors that is being filled.
type vectorFile struct {
	entry   *meta.IndexFile
	vectors []*roaring.Bitmap
	size    int64
}

// writeVectors replaces each file that holds a changed vector.
func (t *Txn) writeVectors(ctx context.Context) error {
	if len(t.vectors) == 0 {
		return nil
	}
	target, err := t.Base.Schema.Options.Size("deletion-vector.index-file.target-size", vectorFileSize)
	if err != nil {
		return err
	}

	type place struct {
		partition string
		bucket    int32
	}
	var files []*vectorFile
	filling := map[place]*vectorFile{}
	add := func(p *meta.Partition, bucket int32, dataFile string, rows *roaring.Bitmap) {
		f, size := filling[place{p.Key, bucket}], int64(rows.GetSerializedSizeInBytes())
		if f == nil || f.size+size > target {
			name := meta.NewIndexFileName(meta.DeletionVectorsType)
			f = &vectorFile{entry: &meta.IndexFile{Partition: p, Bucket: bucket, Type: meta.DeletionVectorsType, Name: name}}
			files, filling[place{p.Key, bucket}] = append(files, f), f
		}
		f.vectors, f.size = append(f.vectors, rows), f.size+size
		f.entry.Deletions = append(f.entry.Deletions, meta.DeletionRange{DataFile: dataFile, Cardinality: int64(rows.GetCardinality())})
	}

	for _, name := range slices.Sorted(maps.Keys(t.vectors)) {
		if v := t.vectors[name]; v.rows != nil {
			add(v.anchor.Partition, v.anchor.Bucket, name, v.rows)
		}
	}
	changes := func(r meta.DeletionRange) bool { return t.vectors[r.DataFile].anchor != nil }
	for _, old := range t.Base.State.Indexes {
		if !slices.ContainsFunc(old.Deletions, changes) {
			continue
		}
		t.dropIndexes = append(t.dropIndexes, old)
		for _, r := range old.Deletions {
			if changes(r) {
				continue
			}
			rows, err := t.Base.ReadDeletion(ctx, view.Deletion{File: old, DeletionRange: r})
			if err != nil {
				return err
			}
			add(old.Partition, old.Bucket, r.DataFile, rows)
		}
	}

	for _, f := range files {
		t.addIndexes = append(t.addIndexes, f.entry)
	}
	return par.EachOn(ctx, storage.Workers(t.Base.Store.FS), len(files), func(i int) error {
		return WriteVectors(ctx, t.Base.Layout, t.Staging, files[i].entry, files[i].vectors)
	})
}

// WriteVectors writes the file of entry, whose Deletions parallel vectors, and fills in where each lies.
func WriteVectors(
	ctx context.Context, l *view.Layout, staging *commit.Staging, entry *meta.IndexFile, vectors []*roaring.Bitmap,
) error {
	wide, err := l.Schema.Options.Bool("deletion-vectors.bitmap64", false)
	if err != nil {
		return err
	}
	data, spans := deletion.Encode(vectors, wide)
	entry.Size, entry.Rows = int64(len(data)), int64(len(spans))
	for i, span := range spans {
		entry.Deletions[i].Offset, entry.Deletions[i].Length = span.Offset, span.Length
	}
	path, err := l.Store.IndexPath(l.Schema, entry)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, l.Store.FS, staging.Add(path), data)
}
