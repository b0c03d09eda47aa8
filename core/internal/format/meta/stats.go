package meta

import (
	"slices"
	"strings"
	"unicode/utf8"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/wallclock"
	"paimonidx/core/internal/format/meta/binaryrow"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// NewDataFile describes a new file of an append table. It holds fields, which stats parallels.
func NewDataFile(
	schema *Schema, p *Partition, name string, size, rows int64, fields []types.Field, stats []types.Stats,
) (*DataFile, error) {
	f := &DataFile{
		Partition: p, TotalBuckets: -1, Name: name, Size: size, Rows: rows, MinKey: emptyRow, MaxKey: emptyRow,
		KeyStats: EncodeStats(nil, nil), SchemaID: schema.ID, CreatedMillis: wallclock.Now().UnixMilli(),
		Source: FromAppend, FirstRowID: -1,
	}
	if !slices.EqualFunc(fields, schema.Fields, func(a, b types.Field) bool { return a.ID == b.ID }) {
		f.WriteColumns = types.Names(fields)
	}
	modes, dense := schema.statsModes(fields), options.StatsDense.Get(schema.Options)
	keptFields, kept := make([]types.Field, 0, len(fields)), make([]types.Stats, 0, len(fields))
	for i, field := range fields {
		if s := trimStats(modes[i], field.Type, stats[i]); s.Nulls >= 0 || !s.Min.Null || !dense {
			keptFields, kept = append(keptFields, field), append(kept, s)
		}
	}
	if len(kept) < len(fields) {
		f.StatsColumns = types.Names(keptFields)
	}
	f.ValueStats = EncodeStats(types.TypesOf(keptFields), kept)
	return f, nil
}

// EncodeStats returns the stored form of the statistics of some columns.
func EncodeStats(ts []*types.Type, stats []types.Stats) StoredStats {
	mins, maxes, nulls := make([]types.Value, len(ts)), make([]types.Value, len(ts)), make([]int64, len(ts))
	for i, s := range stats {
		mins[i], maxes[i], nulls[i] = s.Min, s.Max, s.Nulls
	}
	return StoredStats{Min: EncodeRow(ts, mins), Max: EncodeRow(ts, maxes), Nulls: nulls}
}

func (s *Schema) statsModes(fields []types.Field) []options.StatsMode {
	mode, leading := options.Stats.Get(s.Options), options.StatsFirstOnly.Get(s.Options)
	modes := make([]options.StatsMode, len(fields))
	for i, f := range fields {
		if int64(i) == leading {
			mode = options.StatsMode{}
		}
		modes[i] = options.ColumnStats.Of(f.Name).Or(s.Options, mode)
	}
	return modes
}

// trimStats leaves of s what a mode records.
func trimStats(m options.StatsMode, t *types.Type, s types.Stats) types.Stats {
	if !m.Counts {
		s.Nulls = -1
	}
	bounded := m.Length > 0 && t.IsScalar() && !t.IsBlob() && !s.Min.Null && !s.Max.Null
	switch {
	case bounded && t.IsText():
		bounded = utf8.ValidString(s.Min.Bytes) && utf8.ValidString(s.Max.Bytes)
		s.Min, s.Max = types.BytesValue(textPrefix(s.Min.Bytes, m.Length)), textCeiling(s.Max.Bytes, m.Length)
	case bounded && t.IsBytes():
		s.Min.Bytes, s.Max = s.Min.Bytes[:min(len(s.Min.Bytes), m.Length)], bytesCeiling(s.Max.Bytes, m.Length)
	}
	if !bounded || s.Max.Null {
		s.Min, s.Max = types.Null, types.Null
	}
	return s
}

// textPrefix returns the first code points of text.
func textPrefix(text string, length int) string {
	for i := range text {
		if length == 0 {
			return text[:i]
		}
		length--
	}
	return text
}

// textCeiling returns a text of at most length code points that is not below text, or Null if there is none.
func textCeiling(text string, length int) types.Value {
	prefix := textPrefix(text, length)
	if len(prefix) == len(text) {
		return types.BytesValue(text)
	}
	prefix = strings.TrimRight(prefix, string(utf8.MaxRune))
	if prefix == "" {
		return types.Null
	}
	last, size := utf8.DecodeLastRuneInString(prefix)
	if last++; !utf8.ValidRune(last) {
		last = 0xe000 // the first code point after the surrogates
	}
	return types.BytesValue(prefix[:len(prefix)-size] + string(last))
}

// bytesCeiling is textCeiling for binary values.
func bytesCeiling(data string, length int) types.Value {
	if len(data) <= length {
		return types.BytesValue(data)
	}
	for i := length - 1; i >= 0; i-- {
		if data[i] != 0xff {
			return types.BytesValue(data[:i] + string([]byte{data[i] + 1}))
		}
	}
	return types.Null
}

// Columns returns the table columns that f holds, in its order, as fileSchema names and types them.
func (f *DataFile) Columns(fileSchema *Schema) []types.Field {
	switch {
	case f.WriteColumns != nil:
		return fileSchema.fieldsNamed(f.WriteColumns)
	case fileSchema.DataEvolution() && options.OmitWriteColumns.Get(fileSchema.Options):
		return slices.DeleteFunc(slices.Clone(fileSchema.Fields), fileSchema.InSideFiles)
	}
	return fileSchema.Fields
}

// Stats returns the statistics of f's Columns. Those that are absent, implausible or unsafe are unknown.
func (f *DataFile) Stats(fileSchema *Schema) ([]types.Stats, error) {
	stats, err := f.RecordedStats(fileSchema)
	if err == nil && f.Format() == "orc" {
		loosenForORC(stats, f.Columns(fileSchema))
	}
	return stats, err
}

// RecordedStats is Stats, with the bounds as the writer stated them. They are not safe to prune by.
func (f *DataFile) RecordedStats(fileSchema *Schema) ([]types.Stats, error) {
	if fileSchema.ID != f.SchemaID {
		return nil, errs.Invalid("%s was written with schema %d, not %d", f.Name, f.SchemaID, fileSchema.ID)
	}
	columns := f.Columns(fileSchema)
	slots, count := f.statsSlots(columns)
	mins, minErr := binaryrow.Parse(f.ValueStats.Min, count)
	maxes, maxErr := binaryrow.Parse(f.ValueStats.Max, count)
	stats := make([]types.Stats, len(columns))
	for i, column := range columns {
		stats[i] = types.UnknownStats(f.Rows)
		slot, ok := i, true
		if slots != nil {
			slot, ok = slots[column.Name]
		}
		if !ok || minErr != nil || maxErr != nil {
			continue
		}
		s := stats[i]
		if len(f.ValueStats.Nulls) == count {
			s.Nulls = f.ValueStats.Nulls[slot]
		}
		low, lowErr := mins.Value(slot, column.Type)
		high, highErr := maxes.Value(slot, column.Type)
		bounded := lowErr == nil && highErr == nil && !low.Null && !high.Null
		if bounded {
			s.Min, s.Max = low, high
		}
		if s.Nulls >= -1 && s.Nulls <= f.Rows && (!bounded || low.Compare(high) <= 0 && s.Nulls < f.Rows) {
			stats[i] = s
		}
	}
	return stats, nil
}

// statsSlots returns the place in ValueStats of each column, or nil if it parallels columns, and the number of places.
func (f *DataFile) statsSlots(columns []types.Field) (map[string]int, int) {
	names := f.StatsColumns
	if names == nil {
		if names = f.WriteColumns; names == nil || len(names) == len(columns) {
			return nil, len(columns)
		}
	}
	slots := make(map[string]int, len(names))
	for i, name := range names {
		slots[name] = i
	}
	return slots, len(names)
}
