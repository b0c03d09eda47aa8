package meta

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// DataFormats returns the formats in which Paimon Java writes data files under this schema.
func (s *Schema) DataFormats() []string {
	return append(slices.Sorted(maps.Values(options.FormatPerLevel.Get(s.Options))), options.FileFormat.Get(s.Options))
}

// checkFileFormats refuses the columns that the table's formats lack. Our Parquet files
// would hold them, but Paimon Java could no longer write the table, and mostly not even open it.
func (s *Schema) checkFileFormats(p *problems) {
	used, ofChangelog := s.DataFormats(), options.ChangelogFormat.Get(s.Options)
	if options.ChangelogProducer.Get(s.Options) != "none" {
		used = append(used, ofChangelog)
	}
	orc, avro := slices.Contains(used, "orc"), slices.Contains(used, "avro")
	for _, f := range s.Fields {
		if s.InSideFiles(f) {
			continue
		}
		refuse := func(asked bool, test func(*types.Type) bool, why string) {
			p.invalidIf(asked && types.AnyHolds([]types.Field{f}, test), "column %q has type %s, but %s; "+
				"change the column, or set the table's file formats to parquet", f.Name, f.Type, why)
		}
		refuse(orc || avro || ofChangelog == "orc" || ofChangelog == "avro", (*types.Type).IsVariant, "Paimon keeps a VARIANT only in Parquet")
		refuse(orc, (*types.Type).IsVector, "Paimon's ORC has no VECTOR")
		refuse(avro, tooPreciseForAvro, "Paimon's Avro has no timestamp of a precision above 6, nor a time of one above 3")
		refuse(avro, hasMemberMisnamedForAvro, avroNames)
		p.invalidIf(avro && !isAvroName(f.Name), "column %q needs another name, or the table's file formats set to parquet: %s", f.Name, avroNames)
	}
}

func tooPreciseForAvro(t *types.Type) bool {
	return t.IsTimestamp() && t.Precision > 6 || t.Kind == types.Time && t.Precision > 3
}

const avroNames = "a name in Avro has only letters, underscores and, after its start, digits"

func isAvroName(name string) bool {
	return strings.IndexFunc(name, unicode.IsDigit) != 0 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func hasMemberMisnamedForAvro(t *types.Type) bool {
	return t.Kind == types.Row && slices.ContainsFunc(t.Children, func(f types.Field) bool { return !isAvroName(f.Name) })
}
