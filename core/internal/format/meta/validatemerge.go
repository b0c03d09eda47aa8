package meta

import (
	"maps"
	"slices"
	"strings"

	"paimonidx/core/internal/value/types"
)

const defaultAggregateOption = "fields.default-aggregate-function"

// checkMerging checks the options by which a primary-key table merges the records of a key.
func (s *Schema) checkMerging(p *problems) {
	o := s.Options
	engine, producer := o.choice("merge-engine", "deduplicate"), o.choice("changelog-producer", "none")
	exclude := func(both bool, first, second string) {
		p.invalidIf(both, "%s cannot be combined with %s", first, second)
	}
	exclude(engine == "first-row" && producer != "none" && producer != "lookup",
		"merge-engine=first-row", "changelog-producer="+producer)
	exclude(s.DeletionVectors() && producer == "full-compaction", deletionVectorsOption, "changelog-producer="+producer)
	exclude(o.has("full-compaction.delta-commits") && producer == "lookup",
		"full-compaction.delta-commits", "changelog-producer=lookup")
	exclude(o.is("streaming-read-overwrite", false) && (producer == "lookup" || producer == "full-compaction"),
		"streaming-read-overwrite", "changelog-producer="+producer)

	sequence := o.List("sequence.field")
	exclude(len(sequence) > 0 && engine == "first-row", "sequence.field", "merge-engine=first-row")
	exclude(len(sequence) > 0 && !containsAll(s.PrimaryKeys, s.PartitionKeys),
		"sequence.field", "a primary key that lacks a partition column")
	for i, name := range sequence {
		p.invalidIf(slices.Contains(sequence[:i], name), "option sequence.field names column %q twice", name)
		exclude(o.has(aggregateOption(name)), "sequence.field="+name, aggregateOption(name))
	}

	if engine == "partial-update" {
		const onDelete, onGroup = "partial-update.remove-record-on-delete", "partial-update.remove-record-on-sequence-group"
		ordering := s.checkSequenceGroups(p)
		exclude(o.is(onDelete, false) && len(ordering) > 0, onDelete, "sequence groups")
		exclude(o.is(onDelete, false) && o.is("ignore-delete", false), onDelete, "ignore-delete")
		exclude(o.has(onGroup) && o.is("ignore-delete", false), onGroup, "ignore-delete")
		p.invalidIf(!containsAll(ordering, o.List(onGroup)), "option %s must name columns that order a group", onGroup)
	}
	if engine == "partial-update" || engine == "aggregation" {
		for _, f := range s.Fields {
			s.checkAggregate(p, f, engine)
		}
	}
}

func aggregateOption(column string) string { return "fields." + column + ".aggregate-function" }

// checkSequenceGroups returns the columns that order the groups.
func (s *Schema) checkSequenceGroups(p *problems) (ordering []string) {
	protected := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		columns, _, ok := cutFieldOption(key)
		if !ok || !strings.HasSuffix(key, sequenceGroupSuffix) {
			continue
		}
		ordering = append(ordering, splitList(columns)...)
		for _, name := range s.Options.List(key) {
			p.invalidIf(protected[name], "column %q is in two sequence groups", name)
			protected[name] = true
		}
	}
	for _, f := range s.Fields {
		grouped := protected[f.Name] || slices.Contains(ordering, f.Name)
		keyed := slices.Contains(s.PrimaryKeys, f.Name)
		p.invalidIf(grouped && keyed, "the primary key column %q cannot be in a sequence group", f.Name)
		function := s.Options.String("last_non_null_value", aggregateOption(f.Name), defaultAggregateOption)
		p.invalidIf(!grouped && !keyed && function != "last_non_null_value",
			"with merge-engine=partial-update, column %q needs a sequence group to use %s", f.Name, function)
	}
	return ordering
}

func (s *Schema) checkAggregate(p *problems, f types.Field, engine string) {
	o := s.Options
	function := o.String("last_non_null_value", aggregateOption(f.Name), defaultAggregateOption)
	known, fits := aggregateFits(function, f.Type)
	p.invalidIf(!known, "there is no aggregate function %q", function)
	passedThrough := slices.Contains(s.PrimaryKeys, f.Name) || slices.Contains(o.List("sequence.field"), f.Name)
	p.invalidIf(known && !fits && !passedThrough,
		"the aggregate function %s cannot take column %q, which is %s", function, f.Name, f.Type)
	p.invalidIf(engine == "aggregation" && o.is("aggregation.remove-record-on-delete", false) &&
		o.is("fields."+f.Name+".ignore-retract", false),
		"aggregation.remove-record-on-delete cannot be combined with fields.%s.ignore-retract", f.Name)
}

func aggregateFits(function string, t *types.Type) (known, fits bool) {
	switch function {
	case "first_value", "first_non_null_value", "first_not_null_value", "last_value", "last_non_null_value",
		"primary-key":
		return true, true
	case "sum", "product":
		return true, t.IsInteger() || t.IsFloat() || t.Kind == types.Decimal
	case "min", "max":
		return true, t.IsScalar()
	case "listagg":
		return true, t.Kind == types.VarChar && t.Length == types.MaxLength
	case "bool_and", "bool_or":
		return true, t.Kind == types.Boolean
	case "collect":
		return true, t.Kind == types.Array
	case "nested_update", "nested_partial_update":
		return true, t.Kind == types.Array && t.Children[0].Type.Kind == types.Row
	case "merge_map", "merge_map_with_keytime":
		return true, t.Kind == types.Map
	case "rbm32", "rbm64", "hll_sketch", "theta_sketch":
		return true, t.Kind == types.VarBinary
	}
	return false, false
}
