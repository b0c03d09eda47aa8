package side

import (
	"cmp"
	"context"
	"encoding/binary"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// A payload is the file of one of Paimon's primary-key indexes: one column over the compacted files
// of one level of one bucket. Its entry's source meta (Java's PrimaryKeyIndexSourceMeta) lists them:
//
//	i32 version 1 | i32 level | i32 count | count × (u16 length, name, i64 rows)      all big-endian
const sourcesVersion = 1

func isPayload(l *view.Layout, f *meta.IndexFile) bool {
	return f.Global != nil && len(l.Schema.PrimaryKeys) > 0
}

// parseSources returns the names and rows of a payload's data files, or nil if its entry is not as Java makes them.
func parseSources(f *meta.IndexFile) []DataFile {
	const headSize = 12
	rest := f.Global.Source
	if len(rest) < headSize || binary.BigEndian.Uint32(rest) != sourcesVersion {
		return nil
	}
	count := binary.BigEndian.Uint32(rest[8:])
	var sources []DataFile
	var total int64
	for rest = rest[headSize:]; len(rest) >= 2; {
		end := 2 + int(binary.BigEndian.Uint16(rest))
		if len(rest) < end+8 {
			return nil
		}
		rows := int64(binary.BigEndian.Uint64(rest[end:]))
		if rows < 0 || rows > mostRows-total {
			return nil
		}
		sources, total, rest = append(sources, DataFile{Name: string(rest[2:end]), Rows: rows}), total+rows, rest[end+8:]
	}
	if len(rest) > 0 || len(sources) != int(count) || total != f.Rows || f.Global.Rows != (rowset.Range{End: total}) {
		return nil
	}
	return sources
}

// payloadParts claims the groups that the definition's payloads list. A payload does not record
// the type of its keys, so it is not used for the files from before a change of that type.
func (d *Definition) payloadParts(ctx context.Context, groups unclaimed) ([]planner.Part, error) {
	if d.payloads == nil {
		return nil, nil
	}
	retyped, err := global.LastRetyping(ctx, d.view.Layout, d.Fields)
	if err != nil {
		return nil, err
	}
	sized := make(map[DataFile]DataFile, len(groups))
	for f, g := range groups {
		if unsized := f; g.Anchor().SchemaID >= retyped {
			unsized.Size = 0
			sized[unsized] = f
		}
	}
	var parts []planner.Part
	for _, payload := range d.payloads {
		sources := parseSources(payload)
		for i, f := range sources {
			f.Partition, f.Bucket = partitionName(payload.Partition), payload.Bucket
			sources[i] = cmp.Or(sized[f], DataFile{Rows: f.Rows})
		}
		p := groups.claim(sources)
		p.Files = []*meta.IndexFile{payload}
		parts = append(parts, p)
	}
	return parts, nil
}
