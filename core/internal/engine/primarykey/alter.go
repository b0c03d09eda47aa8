package primarykey

import (
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// CheckOptionChange implements table.Engine. After a full compaction each key has one record, which no rule can change.
func (*Engine) CheckOptionChange(v *view.View, next *meta.Schema) error {
	tv, err := treeViewOf(v)
	if err != nil {
		return err
	}
	option := tv.ruleInUse(v.Schema.MergeChanges(next))
	if v.Schema.DeletionVectors() != next.DeletionVectors() && slices.ContainsFunc(tv.trees, (*tree).needsFullCompaction) {
		option = options.DeletionVectors.Key()
	}
	if option != "" {
		return errs.Invalid("changing option %s could turn the stored records into other rows, and bring deleted "+
			"ones back; run compact(full=True) first", option)
	}
	return nil
}

// ChangedRule returns an option under whose value in an earlier schema the files of v may hold other rows, or "".
func ChangedRule(v *view.View, earlier *meta.Schema) (string, error) {
	tv, err := treeViewOf(v)
	if err != nil {
		return "", err
	}
	return tv.ruleInUse(earlier.MergeChanges(v.Schema)), nil
}

// ruleInUse returns the first changed option that some stored records depend on, or "".
func (tv *treeView) ruleInUse(changes []meta.MergeChange) string {
	for _, c := range changes {
		// Retracts that a function cannot take have no row to keep, and ignoring them is the remedy.
		if c.OnlyRetracts && c.Columns != nil && !tv.rules.Retracts(c.Columns[0]) {
			continue
		}
		if slices.ContainsFunc(tv.trees, func(t *tree) bool {
			return t.countsRetracts() || !c.OnlyRetracts && t.overlaps() && (c.Columns == nil || t.hasValues(c.Columns))
		}) {
			return c.Option
		}
	}
	return ""
}

func (t *tree) countsRetracts() bool { return slices.ContainsFunc(t.files, (*file).countsRetracts) }

// overlaps reports whether two files may hold the same key.
func (t *tree) overlaps() bool { return len(sections(t.files)) < len(t.files) }

// hasValues reports whether some of the columns may hold anything but NULL.
func (t *tree) hasValues(columns []types.Field) bool {
	return slices.ContainsFunc(t.files, func(f *file) bool {
		return slices.ContainsFunc(columns, func(c types.Field) bool { return f.group.Anchor().Stats(c).Nulls != f.Rows })
	})
}

// needsFullCompaction reports whether readers with and without deletion vectors may disagree.
func (t *tree) needsFullCompaction() bool {
	return t.countsRetracts() || t.overlaps() ||
		slices.ContainsFunc(t.files, func(f *file) bool { return f.Level == 0 || f.group.Deletion != nil })
}
