package meta

import (
	"maps"
	"math"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
)

// The rules in this file follow Java's SchemaValidation, so that Java can open whatever we create.

// problems collects all that is wrong with a schema, not just the first thing.
type problems []error

func (p *problems) add(err error) {
	if err != nil {
		*p = append(*p, err)
	}
}

func (p *problems) invalidIf(broken bool, format string, args ...any) {
	if broken {
		p.add(errs.Invalid(format, args...))
	}
}

func (p problems) first() error {
	if len(p) == 0 {
		return nil
	}
	return p[0]
}

// validated returns s unless it has a problem that before, which may be nil, did
// not have. A table that another engine left with a flaw can thus still be altered.
func (s *Schema) validated(before *Schema) (*Schema, error) {
	s.index()
	if len(s.Fields) == 0 {
		return nil, errs.Invalid("a table needs at least one column")
	}
	if err := s.checkStructure(); err != nil {
		return nil, errs.Invalid("%w", err)
	}
	found := s.problems()
	if len(found) > 0 && before != nil {
		known := map[string]bool{}
		for _, err := range before.problems() {
			known[err.Error()] = true
		}
		found = slices.DeleteFunc(found, func(err error) bool { return known[err.Error()] })
	}
	if err := found.first(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Schema) problems() (p problems) {
	s.checkColumns(&p)
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		p.add(s.Options.checkOption(key))
		s.checkColumnsInOption(&p, key)
	}
	s.checkReading(&p)
	s.checkWriting(&p)
	s.checkBuckets(&p)
	s.checkTableKind(&p)
	s.checkRetention(&p)
	if len(s.PrimaryKeys) > 0 {
		s.checkMerging(&p)
	}
	return p
}

var systemColumns = []string{types.RowID.Name, types.SequenceNumber.Name, "_VALUE_KIND", "_LEVEL", "rowkind"}

func (s *Schema) checkColumns(p *problems) {
	for _, f := range s.Fields {
		p.invalidIf(isBlank(f.Name), "a column has no name")
		p.invalidIf(slices.Contains(systemColumns, f.Name) || strings.HasPrefix(f.Name, "_KEY_"),
			"the column name %q is reserved by Paimon", f.Name)
	}
	for _, f := range s.fieldsNamed(slices.Concat(s.PartitionKeys, s.PrimaryKeys, s.Options.List("bucket-key"))) {
		p.invalidIf(!f.Type.IsScalar(), "column %q has type %s, so it cannot be part of a key", f.Name, f.Type)
	}
	p.invalidIf(len(s.PrimaryKeys) > 0 && containsAll(s.PartitionKeys, s.PrimaryKeys),
		"the primary key needs a column that is not a partition column")
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

// checkColumnsInOption checks that the columns in an option's key and value exist.
func (s *Schema) checkColumnsInOption(p *problems, key string) {
	var names []string
	if strings.HasPrefix(key, "fields.") && key != defaultAggregateOption {
		columns, _, _ := cutFieldOption(key)
		names = strings.Split(columns, ",")
	}
	switch {
	case key == "bucket-key":
		names = strings.Split(s.Options[key], ",") // Java does not trim these
	case listsColumns(key):
		names = append(names, s.Options.List(key)...)
	}
	for _, name := range names {
		if s.position(name) < 0 && strings.HasPrefix(key, "file-index.") {
			name, _, _ = strings.Cut(name, "[") // one key of a map
		}
		p.invalidIf(s.position(name) < 0, "option %s needs a column %q", key, name)
	}
}

func (s *Schema) bucketed() bool { return s.Options.String("-1", "bucket") != "-1" }

func (s *Schema) checkBuckets(p *problems) {
	o, keyed := s.Options, len(s.PrimaryKeys) > 0
	bucketKey := o.List("bucket-key")
	p.invalidIf(o["bucket"] == "0", "option bucket must be positive, or -1 for no fixed buckets")
	p.invalidIf(len(bucketKey) > 0 && !s.bucketed(), "option bucket-key needs a positive option bucket")
	p.invalidIf(keyed && !containsAll(s.PrimaryKeys, bucketKey), "option bucket-key must name primary key columns")
	for _, name := range bucketKey {
		p.invalidIf(slices.Contains(s.PartitionKeys, name), "option bucket-key names the partition column %q", name)
	}
}

// checkTableKind checks the options that only some kinds of table can have.
func (s *Schema) checkTableKind(p *problems) {
	o, keyed := s.Options, len(s.PrimaryKeys) > 0
	p.invalidIf(s.RowTracking() && (keyed || s.bucketed()),
		"option %s needs a table with neither a primary key nor buckets", rowTrackingOption)
	p.invalidIf(s.DataEvolution() && !s.RowTracking(), "option %s needs %s=true", dataEvolutionOption, rowTrackingOption)
	p.invalidIf(o.is("clustering.incremental", false) && (keyed || s.DataEvolution()),
		"option clustering.incremental needs a table with neither a primary key nor %s", dataEvolutionOption)
	p.invalidIf(o.is("data-evolution.compaction.rewrite-row-ids", false),
		"Paimon no longer allows data-evolution.compaction.rewrite-row-ids=true")
	p.invalidIf(!keyed && o.choice(strategyOption, "") == "move" && !s.DeletionVectors(),
		"%s=move needs %s=true", strategyOption, deletionVectorsOption)
	p.invalidIf(o.is("manifest-sort.enabled", false) && len(s.PartitionKeys) == 0 && !s.DataEvolution(),
		"option manifest-sort.enabled needs a partitioned table")
	p.invalidIf(o.has(vectorFormatOption) && !s.DataEvolution(),
		"option %s needs %s=true", vectorFormatOption, dataEvolutionOption)
	p.invalidIf(s.DeletionVectors() && o.choice("merge-engine", "") == "first-row",
		"merge-engine=first-row cannot be combined with %s", deletionVectorsOption)
	for _, key := range []string{"blob-field", "blob-descriptor-field", "blob-view-field", "vector-field"} {
		for _, f := range s.fieldsNamed(o.List(key)) {
			if f.Type.Check(f.Name) == nil && f.Type.Source == "" {
				p.add(errs.Unsupported("option %s is not supported: we cannot create BLOB or VECTOR columns", key))
			}
		}
	}
	if !keyed {
		p.invalidIf(o.choice("changelog-producer", "none") != "none", "option changelog-producer needs a primary key")
		p.invalidIf(o.has("full-compaction.delta-commits") && !s.bucketed(),
			"option full-compaction.delta-commits needs a primary key")
		for _, key := range []string{
			"primary-key.nullable", "streaming-read-overwrite", "table-read.sequence-number.enabled",
		} {
			p.invalidIf(o.is(key, false), "option %s needs a primary key", key)
		}
	}
}

func (s *Schema) checkRetention(p *problems) {
	least, most := int64(10), int64(math.MaxInt32)
	for _, kind := range []string{"snapshot", "changelog"} { // the second defaults to the first
		least, _ = s.Options.Int(kind+".num-retained.min", least)
		most, _ = s.Options.Int(kind+".num-retained.max", most)
		p.invalidIf(least > most, "option %s.num-retained.max is %d, below %[1]s.num-retained.min, which is %[3]d",
			kind, most, least)
	}
	for _, f := range s.fieldsNamed(s.Options.List("record-level.time-field")) {
		p.invalidIf(f.Type.Kind != types.Int && f.Type.Kind != types.BigInt && !f.Type.IsTimestamp(),
			"option record-level.time-field needs an INT, BIGINT or TIMESTAMP column, and %q is %s", f.Name, f.Type)
	}
}
