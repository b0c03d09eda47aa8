package primarykey

import (
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Candidates implements query.Divisible. Those of a file that merges with no other are separable,
// unless the reader of a deferred plan is to probe the indexes for them.
func (p *Plan) Candidates(part int) (rows rowset.Set, separable bool) {
	rows = rowsOfSections(p.sections[part : part+1])
	if p.candidates != nil {
		rows = rows.Intersect(*p.candidates)
	}
	return rows, len(p.sections[part].files) == 1 && (!p.query.Deferred || p.index.answer == nil)
}

// Narrow implements query.Divisible.
func (p *Plan) Narrow(first, end int, rows rowset.Set) query.Divisible {
	narrow := *p
	narrow.sections = p.sections[first:end]
	if rows != nil {
		narrow.candidates, narrow.query.Deferred = &rows, false
	}
	return &narrow
}

// KeyFields implements query.Keyed.
func (p *Plan) KeyFields() []types.Field { return p.view.rules.Key }

// OnlyKeys implements query.Keyed, for a plan without a filter.
func (p *Plan) OnlyKeys(part int, keys *query.KeySet) query.Plan {
	narrow := *p
	narrow.query.Keys = keys
	narrow.sections = []section{{p.sections[part].files, p.view.conditions(filter.Everything, keys.Envelope(anyField))}}
	return &narrow
}
