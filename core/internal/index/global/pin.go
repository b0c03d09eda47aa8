package global

import (
	"slices"

	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// Outline answers from metadata alone, for a plan that a reader will run later.
// Candidates are the rows that the files' key bounds cannot rule out; with
// coveredOnly, just those among them that some chosen index covers.
func (p *Plan) Outline(coveredOnly bool) *Answer {
	if p.Root == nil {
		return nil
	}
	a := &Answer{Candidates: p.possible(p.Root)}
	var byAny rowset.Set
	byAll := p.scope
	p.Root.EachProbe(func(probe *Node) {
		byAny, byAll = byAny.Union(probe.Covered()), byAll.Intersect(probe.Covered())
	})
	if coveredOnly {
		a.Candidates = a.Candidates.Intersect(byAny)
	}
	a.Uncovered = a.Candidates.Subtract(byAll)
	return a
}

func (p *Plan) possible(n *Node) rowset.Set {
	if n.Paths == nil && !n.Or {
		rows := p.scope
		for _, child := range n.Children {
			rows = rows.Intersect(p.possible(child))
		}
		return rows
	}
	var rows []rowset.Range
	for _, child := range n.Children {
		rows = append(rows, p.possible(child)...)
	}
	for _, path := range n.Paths {
		for _, t := range path.targets {
			rows = append(rows, t.Rows)
		}
	}
	if n.Paths != nil {
		rows = append(rows, p.scope.Subtract(n.Covered())...)
	}
	return rowset.Of(rows...).Intersect(p.scope)
}

// Pin returns the chosen index files that record some of rows.
func (p *Plan) Pin(rows rowset.Set) []query.PinnedIndex {
	var pins []query.PinnedIndex
	var seen []*Definition
	p.Root.EachProbe(func(probe *Node) {
		for _, path := range probe.Paths {
			if slices.Contains(seen, path.Definition) {
				continue
			}
			seen = append(seen, path.Definition)
			var pin query.PinnedIndex
			for _, g := range path.Definition.Overlapping(rows) {
				pin.Files = append(pin.Files, g.Files...)
				pin.Stale = pin.Stale.Union(path.Coverage.Stale.Clip(g.Rows))
			}
			if pin.Files != nil {
				pins = append(pins, pin)
			}
		}
	})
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
