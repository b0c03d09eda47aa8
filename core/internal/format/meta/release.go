package meta

import (
	"bytes"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// isOurFirstSchema reports whether a schema file is one with which we created a table. No option marks all such
// tables, but the text does: Java puts a space before each colon, pypaimon always writes a comment, and
// paimon-rust does not indent. Encode gives no other schema this form.
func isOurFirstSchema(data []byte) bool {
	return bytes.HasPrefix(data, []byte("{\n  \"version\": 3,\n  \"id\": 0,\n  \"fields\": [\n")) &&
		!bytes.Contains(data, []byte("\n  \"comment\":")) && bytes.HasSuffix(data, []byte("\n}"))
}

// CreatedByUs reports whether s is certainly the first schema of a table that we created.
func (s *Schema) CreatedByUs() bool { return s.ID == 0 && s.createdByUs }

// HasOurDefaults reports whether s has the options of our default table, one of which no other engine sets.
func (s *Schema) HasOurDefaults() bool {
	if s.stored != nil {
		s = s.stored
	}
	return s.DataEvolution() && s.DeletionVectors() && options.UpsertStrategy.IsSet(s.Options)
}

// FirstRelease returns the oldest release of Paimon that the options allow.
func (s *Schema) FirstRelease() options.Release {
	first, _ := options.FirstRelease(s.Options, len(s.PrimaryKeys) > 0)
	return first
}

func (s *Schema) checkReadableBy(p *problems) {
	if !options.ReadableBy.IsSet(s.Options) {
		return
	}
	s.checkTypesReadableBy(p)
	first, setting := options.FirstRelease(s.Options, len(s.PrimaryKeys) > 0)
	oldest := options.ReadableBy.Or(s.Options, first)
	p.invalidIf(oldest < first, "the table must be readable by Paimon %s, but with the option %s it needs %s; "+
		"leave that option out, or name a later release as readable_by (the option %s)", oldest, setting, first, options.ReadableBy)
}

func (s *Schema) checkTypesReadableBy(p *problems) {
	oldest := options.ReadableBy.Or(s.Options, options.Paimon2_1)
	needs := func(first options.Release, name string, is func(*types.Type) bool) {
		p.invalidIf(oldest < first && types.AnyHolds(s.Fields, is), "the table must be readable by Paimon %s, but a %s "+
			"column needs %s; name a later release as readable_by (the option %s)", oldest, name, first, options.ReadableBy)
	}
	needs(options.Paimon1_1, "VARIANT", (*types.Type).IsVariant)
	needs(options.Paimon2_0, "VECTOR", (*types.Type).IsVector)
}

// ListAllStats gives each column a place in the statistics, as releases before 1.0 take for granted.
func (f *DataFile) ListAllStats(fileSchema *Schema) error {
	if f.StatsColumns == nil {
		return nil
	}
	stats, err := f.RecordedStats(fileSchema)
	if err == nil {
		f.StatsColumns, f.ValueStats = nil, EncodeStats(types.TypesOf(f.Columns(fileSchema)), stats)
	}
	return err
}
