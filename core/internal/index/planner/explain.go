package planner

import (
	"slices"

	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/filter"
)

// Describe adds the chosen indexes to tree, with the outcomes of a run if there was one, and those that
// were passed over. It returns the key columns of each index that contributes. The plan may be nil.
func (p *Plan) Describe(tree *query.Outline, q query.Query, outcomes map[*Node]Outcome) [][]string {
	used := [][]string{}
	switch {
	case q.NoIndex:
		tree.Add("Index: switched off")
	case p == nil || p.Root == nil:
		tree.Add("Index: none")
	default:
		p.describeNode(tree, p.Root, outcomes)
	}
	if p == nil {
		return used
	}
	p.Root.EachProbe(func(probe *Node) {
		for _, path := range probe.Paths {
			columns := path.Definition.Columns()
			if outcomes[probe].Skipped == "" && !slices.ContainsFunc(used, func(c []string) bool { return slices.Equal(c, columns) }) {
				used = append(used, columns)
			}
		}
	})
	for _, d := range p.indexes.Definitions {
		if p.Chosen(d) == nil {
			tree.Add("Passed over %s: %s", d, p.whyNot(d))
		}
	}
	return used
}

func (p *Plan) describeNode(parent *query.Outline, n *Node, outcomes map[*Node]Outcome) {
	const mostChildren = 20
	if n.Paths == nil {
		combination := "Intersection"
		if n.Or {
			combination = "Union"
		}
		node := parent.Add("%s of", combination)
		for _, child := range n.Children[:min(len(n.Children), mostChildren)] {
			p.describeNode(node, child, outcomes)
		}
		if more := len(n.Children) - mostChildren; more > 0 {
			node.Add("and %d more", more)
		}
		return
	}
	sought := query.Counted(int64(len(n.intervals)), "key")
	if p.order != nil {
		sought = "first rows by " + query.OrderText(p.order)
	} else if n.Conditions != nil {
		sought = filter.AllOf(n.Conditions...).String()
	}
	outcome, ran := outcomes[n]
	for _, path := range n.Paths {
		if outcome.Skipped != "" {
			parent.Add("Passed over %s for %s: %s", path.Definition, sought, outcome.Skipped)
			continue
		}
		node := parent.Add("Index %s: %s", path.Definition, sought)
		node.Add("covers %s of %s", query.Thousands(path.Coverage.Rows.Intersect(p.scope).Count()), query.Counted(p.scope.Count(), "row"))
		if stale := path.Coverage.Stale.Intersect(p.scope).Count(); stale > 0 {
			node.Add("stale over %s", query.Counted(stale, "row"))
		}
		node.Add("%s, %d pruned by key bounds", query.Counted(int64(path.Files), "index file"), path.Pruned)
		if ran {
			node.Add("found %s", query.Counted(outcome.Matches, "row"))
		}
	}
}
