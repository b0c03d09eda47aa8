package side

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// DeclaredKeyIndexes returns those of the primary-key indexes in the table's options that we can build.
func DeclaredKeyIndexes(l *view.Layout) (declared []*planner.Definition) {
	add := func(kind string, columns options.Option[[]string]) {
		for _, name := range columns.Get(l.Schema.Options) {
			if field, err := types.Find(l.Schema.Fields, name); err == nil {
				declared = append(declared, planner.Define(l, kind, []int{field.ID}))
			}
		}
	}
	add("btree", options.KeyBTreeIndex)
	add("bitmap", options.KeyBitmapIndex)
	return slices.DeleteFunc(declared, func(d *planner.Definition) bool { return d.Unusable != "" })
}

// RebuildPayloads takes the data files that one bucket is to have, and the index files that it has.
// It returns the changes that leave one payload of d for the compacted files of each level.
func RebuildPayloads(
	ctx context.Context, l *view.Layout, d *planner.Definition, files []*meta.DataFile, indexes []*meta.IndexFile, staging *commit.Staging,
) (added, removed []*meta.IndexFile, err error) {
	removed = slices.DeleteFunc(slices.Clone(indexes), func(f *meta.IndexFile) bool { return !isPayload(l, f) || !d.Is(f.Type, f.Global.Fields) })
	levels := map[int32][]*meta.DataFile{}
	for _, f := range files {
		if f.Level > 0 && f.Source == meta.FromCompact {
			levels[f.Level] = append(levels[f.Level], f)
		}
	}
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		sources := levels[level]
		slices.SortFunc(sources, func(a, b *meta.DataFile) int { return strings.Compare(a.Name, b.Name) })
		listed, ok := encodeSources(level, sources)
		if i := slices.IndexFunc(removed, func(f *meta.IndexFile) bool { return bytes.Equal(f.Global.Source, listed) }); i >= 0 {
			removed = slices.Delete(removed, i, i+1)
		} else if ok {
			payload, err := writePayload(ctx, l, d, sources, staging)
			if err != nil {
				return nil, nil, err
			}
			payload.Global.Source, added = listed, append(added, payload)
		}
	}
	return added, removed, nil
}

// encodeSources is the inverse of parseSources. It fails on a name that Java's modified UTF-8 spells differently.
func encodeSources(level int32, files []*meta.DataFile) (data []byte, ok bool) {
	for _, n := range []int32{sourcesVersion, level, int32(len(files))} {
		data = binary.BigEndian.AppendUint32(data, uint32(n))
	}
	for _, f := range files {
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(f.Name))), f.Name...)
		data = binary.BigEndian.AppendUint64(data, uint64(f.Rows))
	}
	return data, !slices.ContainsFunc(files, func(f *meta.DataFile) bool {
		return strings.ContainsFunc(f.Name, func(r rune) bool { return r > math.MaxUint16 })
	})
}

func writePayload(ctx context.Context, l *view.Layout, d *planner.Definition, files []*meta.DataFile, staging *commit.Staging) (*meta.IndexFile, error) {
	v, err := numbered(ctx, l, files)
	if err != nil {
		return nil, err
	}
	r := build.Range{Partition: files[0].Partition, Rows: v.Rows[0]}
	// A payload is named and placed as a file of deletion vectors is, and never split.
	planned := r.Entry(d, meta.NewIndexFileName(meta.DeletionVectorsType))
	planned.Bucket = files[0].Bucket
	location, err := l.Meta.IndexPath(l.Schema, planned)
	if err != nil {
		return nil, err
	}
	unsplit := options.Map{options.IndexRowsPerFile.Key(): strconv.FormatInt(r.Rows.Len(), 10)}
	builder, err := build.NewAt(l, d, unsplit, build.Destination{FS: l.Meta.FS, NewPath: func(string) string { return staging.Add(location) }})
	if err != nil {
		return nil, err
	}
	builder.NewName = func() string { return planned.Name }
	written, err := builder.Build(ctx, v, []build.Range{r})
	if err != nil {
		return nil, err
	}
	written[0].Bucket = planned.Bucket
	return written[0], nil
}
