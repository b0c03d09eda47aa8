package meta

import (
	"maps"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// checkOptionChanges refuses changes that would give existing files another meaning.
func (s *Schema) checkOptionChanges(next *Schema) error {
	if err := options.CheckChange(s.Options, next.Options, len(s.PartitionKeys) > 0); err != nil {
		return err
	}
	switch o := s.Options; {
	case s.bucketed() != next.bucketed():
		return errs.Invalid("option %s cannot change to or from -1", options.Bucket)
	case s.DeletionVectors() != next.DeletionVectors() && !options.DeletionVectorsModifiable.Get(o):
		return errs.Invalid("changing option %s can bring deleted rows back; if you are sure, set %s=true first",
			options.DeletionVectors, options.DeletionVectorsModifiable)
	case s.foldsEveryLevel() != next.foldsEveryLevel() && s.DeletionVectors() == next.DeletionVectors():
		return errs.Invalid("option %s cannot change to or from lookup with %s=%s, for the stored records would merge "+
			"into other rows; copy the rows to a new table",
			options.ChangelogProducer, options.MergeEngine, options.MergeEngine.Get(o))
	case options.SequenceField.Get(o) != nil && !s.needsLookup() && next.needsLookup() && !next.DeletionVectors():
		return errs.Invalid("option %s cannot change to lookup with %s, for a stored record that came late would "+
			"replace its row; copy the rows to a new table", options.ChangelogProducer, options.SequenceField)
	}
	return nil
}

// MergeChange is a changed option by which the records that a primary-key table has stored may merge into other rows.
type MergeChange struct {
	Option string
	// OnlyRetracts means that it matters to -U and -D records alone.
	OnlyRetracts bool
	// Columns are those whose values it can change, or nil for all.
	Columns []types.Field
}

// MergeChanges compares the merge rules of s with those of a later schema, whose columns it names.
func (s *Schema) MergeChanges(next *Schema) (changes []MergeChange) {
	if len(s.PrimaryKeys) == 0 {
		return nil
	}
	before, after := s.optionsForColumnsOf(next), next.Options
	for _, key := range options.ChangedMergeRules(before, after) {
		switch {
		case options.IgnoreDelete.Is(key):
			if s.storesRetracts() {
				changes = append(changes, MergeChange{Option: key, OnlyRetracts: true})
			}
		case options.SequenceField.Is(key), options.SequenceOrder.Is(key):
			if options.SequenceField.IsSet(before) || options.SequenceField.IsSet(after) {
				changes = append(changes, MergeChange{Option: key})
			}
		case s.folds():
			names := slices.Concat(options.ColumnsIn(key, before[key]), options.ColumnsIn(key, after[key]))
			change := MergeChange{Option: key}
			if names != nil {
				change.Columns, change.OnlyRetracts = next.fieldsNamed(names), options.IgnoreRetract.Of(names[0]).Is(key)
			}
			if names == nil || len(change.Columns) > 0 {
				changes = append(changes, change)
			}
		}
	}
	return append(changes, s.roundingChanges(next)...)
}

// optionsForColumnsOf returns the options of s as they would be after the renames and drops that led to next.
func (s *Schema) optionsForColumnsOf(next *Schema) Options {
	names := make(map[int]string, len(next.Fields))
	for _, f := range next.Fields {
		names[f.ID] = f.Name
	}
	o, renamed := maps.Clone(s.Options), map[string]string{}
	for _, f := range s.Fields {
		if name, kept := names[f.ID]; kept {
			renamed[f.Name] = name
		} else {
			options.DropColumn(o, f.Name)
		}
	}
	return options.RenameColumns(o, renamed)
}

// storesRetracts reports whether the merge engine takes -U and -D records.
func (s *Schema) storesRetracts() bool {
	switch o := s.Options; options.MergeEngine.Get(o) {
	case "first-row":
		return false
	case "partial-update":
		return options.PartialUpdateRemoves.Get(o) || options.SequenceGroup.Columns(o) != nil
	}
	return true
}

// folds reports whether the merge engine builds a row from a key's records, rather than choosing one.
func (s *Schema) folds() bool {
	engine := options.MergeEngine.Get(s.Options)
	return engine == "partial-update" || engine == "aggregation"
}

// foldsEveryLevel reports whether a row is built from its records on all levels. With lookup, one level has it whole.
func (s *Schema) foldsEveryLevel() bool { return s.folds() && !s.needsLookup() }

// needsLookup reports whether the options make a key's record on the lowest level above 0 supersede those beyond.
func (s *Schema) needsLookup() bool {
	o := s.Options
	return options.ChangelogProducer.Get(o) == "lookup" || options.ForceLookup.Get(o) || s.DeletionVectors()
}
