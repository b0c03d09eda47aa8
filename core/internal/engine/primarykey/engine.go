// Package primarykey is the engine of tables that have a primary key. Each
// bucket of each partition is an LSM tree, and package mergetree has their logic.
//
//	read:   trees → files by key → sections that overlap → windows of keys → merge → filter → columns
//	write:  Arrow → buckets → sort and fold → level-0 files → APPEND snapshot → COMPACT snapshot, if one is due
package primarykey

import (
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/table/view"
)

// Engine implements table.Engine.
type Engine struct {
	layout *view.Layout
	rules  *mergetree.Rules
	err    error // why the layout's merge rules are unusable
}

// EngineOf returns the engine of a layout, or why its merge rules are unusable.
func EngineOf(l *view.Layout) (*Engine, error) {
	e := view.Attached(l, func(l *view.Layout) *Engine {
		rules, err := mergetree.NewRules(l.Schema)
		return &Engine{l, rules, err}
	})
	return e, e.err
}
