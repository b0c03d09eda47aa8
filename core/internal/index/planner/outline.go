package planner

import "paimonidx/core/internal/value/rowset"

// Outline answers from metadata alone, for a plan that a reader will run later.
// Candidates are the rows that the files' key bounds cannot rule out; with
// s.CoveredOnly, just those among them that some chosen index covers.
func (p *Plan) Outline(s Search) *Answer {
	if p.Root == nil {
		return nil
	}
	a := &Answer{Candidates: p.possible(p.Root, s)}
	var byAny rowset.Set
	byAll := p.scope
	p.Root.EachProbe(func(probe *Node) {
		byAny, byAll = byAny.Union(probe.Covered()), byAll.Intersect(probe.Covered())
	})
	if s.CoveredOnly {
		a.Candidates = a.Candidates.Intersect(byAny)
	}
	a.Uncovered = a.Candidates.Subtract(byAll)
	return a
}

func (p *Plan) possible(n *Node, s Search) rowset.Set {
	if n.Paths == nil && !n.Or {
		rows := p.scope
		for _, child := range n.Children {
			if rows = rows.Intersect(p.possible(child, s)); s.Unintersected {
				break
			}
		}
		return rows
	}
	var rows []rowset.Range
	for _, child := range n.Children {
		rows = append(rows, p.possible(child, s)...)
	}
	for _, path := range n.Paths {
		for _, t := range path.targets {
			for _, span := range t.Spans {
				rows = append(rows, span.Rows)
			}
		}
	}
	if n.Paths != nil {
		rows = append(rows, p.scope.Subtract(n.Covered())...)
	}
	return rowset.Of(rows...).Intersect(p.scope)
}
