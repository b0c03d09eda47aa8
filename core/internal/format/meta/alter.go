package meta

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
)

// NewSchema returns the first schema of a table that both we and Java can use.
func NewSchema(
	fields []types.Field, highestID int, partitionBy, primaryKey []string, options map[string]string,
) (*Schema, error) {
	s := (&Schema{Version: schemaVersion, Fields: fields, HighestFieldID: highestID, Options: options}).clone()
	s.TimeMillis = time.Now().UnixMilli()
	var err error
	if s.PartitionKeys, err = s.takeKeys("partition", partitionBy); err != nil {
		return nil, err
	}
	if s.PrimaryKeys, err = s.takeKeys("primary-key", primaryKey); err != nil {
		return nil, err
	}
	for i, f := range s.Fields {
		if slices.Contains(s.PrimaryKeys, f.Name) {
			t := *f.Type
			t.NotNull = !s.Options.is("primary-key.nullable", false)
			s.Fields[i].Type = &t
		}
	}
	s.applyDefaults()
	return s.validated(nil)
}

// takeKeys returns the key columns, which Paimon lets an option name too. The option is not stored.
func (s *Schema) takeKeys(option string, given []string) ([]string, error) {
	listed := s.Options.List(option)
	if len(listed) > 0 && len(given) > 0 {
		return nil, errs.Invalid("the option %s repeats an argument; give only one of them", option)
	}
	delete(s.Options, option)
	return append(append([]string{}, given...), listed...), nil
}

// applyDefaults readies a table for indexes and upserts, unless its key or options ask for another kind of table.
func (s *Schema) applyDefaults() {
	o := s.Options
	if len(s.PrimaryKeys) > 0 || s.bucketed() || !o.is(rowTrackingOption, true) || !o.is(dataEvolutionOption, true) {
		return
	}
	for _, key := range []string{rowTrackingOption, dataEvolutionOption, deletionVectorsOption} {
		o[key] = o.String("true", key)
	}
	o[searchModeOption] = o.String("full", searchModeOption, "global-index.search-mode")
	if s.DeletionVectors() {
		o[strategyOption] = o.String("auto", strategyOption)
	}
}

// next returns the schema that follows s, as change leaves it. Overrides are not carried into it.
func (s *Schema) next(change func(next *Schema) error) (*Schema, error) {
	if s.stored != nil {
		s = s.stored
	}
	next := s.clone()
	next.ID, next.TimeMillis = s.ID+1, time.Now().UnixMilli()
	if err := change(next); err != nil {
		return nil, err
	}
	return next.validated(s)
}

// AddColumns returns the next schema, with more columns at the end.
func (s *Schema) AddColumns(columns *arrow.Schema) (*Schema, error) {
	return s.next(func(next *Schema) error {
		fields, highestID, err := types.FromArrow(columns, highestFieldID(s.Fields, s.HighestFieldID)+1)
		if err != nil {
			return err
		}
		if len(fields) == 0 {
			return errs.Invalid("there are no columns to add")
		}
		for _, f := range fields {
			if _, taken := s.positions[f.Name]; taken {
				return errs.Invalid("the table already has a column %q", f.Name)
			}
			if f.Type.NotNull {
				return errs.Invalid("the new column %q must be nullable: existing rows have no value for it", f.Name)
			}
		}
		next.Fields, next.HighestFieldID = append(next.Fields, fields...), highestID
		return nil
	})
}

// highestFieldID guards against a writer whose highestFieldId leaves out nested fields.
func highestFieldID(fields []types.Field, highest int) int {
	for _, f := range fields {
		highest = highestFieldID(f.Type.Children, max(highest, f.ID))
	}
	return highest
}

// RenameColumn returns the next schema, in which a column and the options that mention it have a new name.
func (s *Schema) RenameColumn(oldName, newName string) (*Schema, error) {
	return s.next(func(next *Schema) error {
		i, err := s.alterable(oldName, "renamed")
		switch {
		case err != nil:
			return err
		case s.position(newName) >= 0:
			return errs.Invalid("the table already has a column %q", newName)
		case s.InSideFiles(s.Fields[i]):
			return errs.Unsupported("column %q is stored in blob or vector files and cannot be renamed", oldName)
		}
		next.Fields[i].Name = newName
		next.Options = renameInOptions(next.Options, oldName, newName)
		return nil
	})
}

// DropColumn returns the next schema, without a column and its own options.
func (s *Schema) DropColumn(name string) (*Schema, error) {
	return s.next(func(next *Schema) error {
		i, err := s.alterable(name, "dropped")
		if err != nil {
			return err
		}
		next.Fields = slices.Delete(next.Fields, i, i+1)
		maps.DeleteFunc(next.Options, func(key, _ string) bool {
			return strings.HasPrefix(key, "fields."+name+".") && !strings.HasSuffix(key, sequenceGroupSuffix)
		})
		return nil
	})
}

// alterable returns the position of a column that is not part of a key.
func (s *Schema) alterable(name, verb string) (int, error) {
	i := s.position(name)
	switch {
	case i < 0:
		return 0, errs.UnknownColumn(name, types.Names(s.Fields))
	case slices.Contains(s.PartitionKeys, name) || slices.Contains(s.PrimaryKeys, name):
		return 0, errs.Invalid("column %q is part of the partition or primary key and cannot be %s", name, verb)
	}
	for _, option := range s.KeyIndexOptions() {
		if slices.Contains(s.Options.List(option), name) {
			return 0, errs.Invalid("column %q has the primary-key index %s and cannot be %s", name, option, verb)
		}
	}
	return i, nil
}

// KeyIndexOptions returns the options that declare indexes on a primary-key table, in order.
func (s *Schema) KeyIndexOptions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Options)), func(key string) bool {
		return !strings.HasPrefix(key, "pk-") || !strings.HasSuffix(key, ".index.columns") || !s.Options.has(key)
	})
}

func renameInOptions(o Options, oldName, newName string) Options {
	rename := func(list string) string {
		names := splitList(list)
		if i := slices.Index(names, oldName); i >= 0 {
			names[i] = newName
			return strings.Join(names, ",")
		}
		return list
	}
	renamed := make(Options, len(o))
	for key, value := range o {
		if listsColumns(key) {
			value = rename(value)
		}
		if columns, setting, ok := cutFieldOption(key); ok {
			key = "fields." + rename(columns) + "." + setting
		}
		renamed[key] = value
	}
	return renamed
}

// SetOptions returns the next schema, with options removed and then set.
func (s *Schema) SetOptions(set map[string]string, remove []string) (*Schema, error) {
	return s.next(func(next *Schema) error {
		before := next.clone()
		for _, key := range remove {
			delete(next.Options, key)
		}
		maps.Copy(next.Options, set)
		return before.checkOptionChanges(next)
	})
}

// WithOverrides returns s with other options for one open table. It is never stored.
func (s *Schema) WithOverrides(options map[string]string) (*Schema, error) {
	if len(options) == 0 {
		return s, nil
	}
	c := s.clone()
	maps.Copy(c.Options, options)
	if c.stored == nil {
		c.stored = s
	}
	if err := s.checkOptionChanges(c); err != nil {
		return nil, err
	}
	for _, fixed := range storedOnlyOptions {
		if fixed.differs(s, c) {
			return nil, errs.Invalid("option %s describes the table's files and cannot be overridden", fixed.key)
		}
	}
	return c.validated(s)
}

type optionDefault struct{ key, value string }

func (d optionDefault) differs(a, b *Schema) bool {
	x, y := a.Options.String(d.value, d.key), b.Options.String(d.value, d.key)
	if _, anyCase := optionRules[d.key]; anyCase {
		return !strings.EqualFold(x, y)
	}
	return x != y
}

// immutableOptions are Java's CoreOptions.IMMUTABLE_OPTIONS.
var immutableOptions = []optionDefault{
	{"aggregation.remove-record-on-delete", "false"}, {"blob-descriptor-field", ""}, {"blob-field", ""},
	{"blob-view-field", ""}, {"bucket-function.type", "default"}, {"bucket-key", ""}, {dataEvolutionOption, "false"},
	{dataDirectoryOption, ""}, {"dynamic-bucket.initial-buckets", ""}, {"force-lookup", "false"},
	{"index-file-in-data-file-dir", "false"}, {"merge-engine", "deduplicate"},
	{"partial-update.remove-record-on-delete", "false"}, {"partial-update.remove-record-on-sequence-group", ""},
	{"partition", ""}, {"pk-clustering-override", "false"}, {"primary-key", ""}, {"primary-key.nullable", "false"},
	{rowTrackingOption, "false"}, {"rowkind.field", ""}, {"sequence.snapshot-ordering", "false"}, {"type", "table"},
	{"video-frame-field", ""}, {"path", ""},
}

// partitionNameOptions may change in Java, which then no longer finds the existing files.
var partitionNameOptions = []optionDefault{
	{"partition.legacy-name", "true"}, {"partition.default-name", "__DEFAULT_PARTITION__"},
}

// storedOnlyOptions must be the same for all readers and writers of a schema.
var storedOnlyOptions = []optionDefault{
	{"bucket", "-1"}, {deletionVectorsOption, "false"}, {"deletion-vectors.bitmap64", "false"},
	{writeColumnsOption, "false"}, {vectorFormatOption, ""},
}

// checkOptionChanges refuses changes that would give existing files another meaning.
func (s *Schema) checkOptionChanges(next *Schema) error {
	fixed := immutableOptions
	if len(s.PartitionKeys) > 0 {
		fixed = slices.Concat(fixed, partitionNameOptions)
	}
	for _, option := range fixed {
		if option.differs(s, next) {
			return errs.Invalid("option %s cannot change once the table exists", option.key)
		}
	}
	for _, key := range []string{"ignore-delete", "ignore-update-before", nestedFieldsOption} {
		if s.Options.is(key, false) && !next.Options.is(key, false) {
			return errs.Invalid("option %s cannot be switched off again", key)
		}
	}
	switch {
	case s.bucketed() != next.bucketed():
		return errs.Invalid("option bucket cannot change to or from -1")
	case s.DeletionVectors() != next.DeletionVectors() && !s.Options.is("deletion-vectors.modifiable", false):
		return errs.Invalid("changing option %s can bring deleted rows back; if you are sure, "+
			"set deletion-vectors.modifiable=true first", deletionVectorsOption)
	case s.foldsEveryLevel() != next.foldsEveryLevel() && s.DeletionVectors() == next.DeletionVectors():
		return errs.Invalid("option changelog-producer cannot change to or from lookup with merge-engine=%s, for the "+
			"stored records would merge into other rows; copy the rows to a new table", s.Options["merge-engine"])
	case s.Options.has("sequence.field") && !s.needsLookup() && next.needsLookup() && !next.DeletionVectors():
		return errs.Invalid("option changelog-producer cannot change to lookup with sequence.field, for a stored " +
			"record that came late would replace its row; copy the rows to a new table")
	}
	return nil
}

// foldsEveryLevel reports whether a row is built from its records on all levels. With lookup, one level has it whole.
func (s *Schema) foldsEveryLevel() bool {
	engine := s.Options.choice("merge-engine", "")
	return (engine == "partial-update" || engine == "aggregation") && !s.needsLookup()
}

// needsLookup reports whether the options make a key's record on the lowest level above 0 supersede those beyond.
func (s *Schema) needsLookup() bool {
	o := s.Options
	return o.choice("changelog-producer", "") == "lookup" || o.is("force-lookup", false) || s.DeletionVectors()
}
