package global

import (
	"slices"

	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// Pin returns the index files of v that a plan has chosen, and that record some of rows.
func Pin(v *view.View, p *planner.Plan, rows rowset.Set) []query.PinnedIndex {
	var pins []query.PinnedIndex
	for _, d := range Of(v).Definitions {
		coverage := p.Chosen(d.Definition)
		if coverage == nil {
			continue
		}
		var pin query.PinnedIndex
		for _, g := range d.Overlapping(rows) {
			pin.Files = append(pin.Files, g.Files...)
			pin.Stale = pin.Stale.Union(coverage.Stale.Clip(g.Rows))
		}
		if pin.Files != nil {
			pins = append(pins, pin)
		}
	}
	return pins
}

// Adopt takes the verdicts of pins for a view whose index files are theirs.
func Adopt(v *view.View, pins []query.PinnedIndex) error {
	for _, d := range Of(v).Definitions {
		var stale rowset.Set
		for _, pin := range pins {
			if slices.Contains(pin.Files, d.Groups[0].Files[0]) {
				stale = pin.Stale
			}
		}
		if d.Unusable == "" {
			if _, err := d.cover(stale); err != nil {
				return err
			}
		}
	}
	return nil
}
