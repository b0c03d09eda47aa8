package appendtable

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// IndexWork implements query.Plan.
func (p *Plan) IndexWork() (query.IndexWork, bool) {
	work := query.IndexWork{Candidates: p.candidates().Count(), Time: p.indexTime}
	if p.answer != nil {
		work.Blocks = p.answer.Blocks
	}
	return work, true
}

// Describe implements query.Plan.
func (p *Plan) Describe(ctx context.Context, e *query.Explanation) (_ *query.Outline, err error) {
	v, q, deferred := p.View, p.asked, ""
	if q.Deferred {
		deferred = ", deferred to the reader"
	}
	tree := query.NewOutline("Scan of snapshot %d, %s search%s", e.SnapshotID, q.Mode, deferred)
	tree.Add("Columns: %s", strings.Join(types.Names(q.Columns), ", "))
	if p.partitions != nil && !filter.IsConst(p.partitions, true) {
		tree.Add("Partitions: %d of %d, where %s", len(view.ByPartition(v.Holding(p.scope))),
			len(view.ByPartition(v.Groups)), p.partitions)
	}
	e.Indexes = p.describeIndexes(tree, e.Indexes)
	if e.UncoveredRows, err = p.uncoveredRows(ctx); err != nil {
		return nil, err
	}
	tree.Add("Uncovered rows: %s scanned", query.Thousands(e.UncoveredRows))
	p.describeFiles(tree)
	q.Describe(tree, p.residual)
	return tree, nil
}

func (p *Plan) describeIndexes(tree *query.Outline, used [][]string) [][]string {
	switch {
	case p.Query.NoIndex:
		tree.Add("Index: switched off")
	case p.indexes == nil || p.indexes.Root == nil:
		tree.Add("Index: none")
	default:
		p.describeNode(tree, p.indexes.Root)
	}
	if p.indexes == nil {
		return used
	}
	var chosen []*global.Definition
	p.indexes.Root.EachProbe(func(probe *global.Node) {
		for _, path := range probe.Paths {
			columns := path.Definition.Columns()
			chosen = append(chosen, path.Definition)
			if p.outcomes[probe].Skipped == "" && !slices.ContainsFunc(used, func(c []string) bool { return slices.Equal(c, columns) }) {
				used = append(used, columns)
			}
		}
	})
	for _, d := range global.Of(p.View).Definitions {
		if !slices.Contains(chosen, d) {
			tree.Add("Passed over %s: %s", d, p.indexes.WhyNot(d))
		}
	}
	return used
}

func (p *Plan) describeNode(parent *query.Outline, n *global.Node) {
	const mostChildren = 20
	if n.Paths == nil {
		combination := "Intersection"
		if n.Or {
			combination = "Union"
		}
		node := parent.Add("%s of", combination)
		for _, child := range n.Children[:min(len(n.Children), mostChildren)] {
			p.describeNode(node, child)
		}
		if more := len(n.Children) - mostChildren; more > 0 {
			node.Add("and %d more", more)
		}
		return
	}
	sought := query.Counted(int64(n.Keys()), "key")
	if p.top {
		sought = "first rows by " + query.OrderText(p.Query.Order[:1])
	} else if n.Conditions != nil {
		sought = filter.AllOf(n.Conditions...).String()
	}
	outcome, ran := p.outcomes[n]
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

func (p *Plan) describeFiles(tree *query.Outline) {
	var read, all int64
	for _, piece := range p.pieces {
		read += int64(len(piece.Files))
	}
	for _, g := range p.View.Groups {
		all += int64(len(g.Files))
	}
	tree.Add("Data files: %s of %s to read, %s pruned (%s by statistics)", query.Thousands(read), query.Thousands(all),
		query.Thousands(all-read), query.Thousands(int64(p.skipped)))
}

// uncoveredRows counts the live rows that are read and tested because no index answered for them.
func (p *Plan) uncoveredRows(ctx context.Context) (int64, error) {
	var total int64
	for _, piece := range p.pieces {
		var rows rowset.Set
		if p.answer != nil {
			rows = p.answer.Uncovered.Clip(piece.Rows)
		} else if p.Query.Keys != nil || !filter.IsConst(piece.Filter, true) {
			rows = piece.Candidates
		}
		live, err := piece.Live(ctx, rows)
		if err != nil {
			return 0, err
		}
		total += live
	}
	return total, nil
}
