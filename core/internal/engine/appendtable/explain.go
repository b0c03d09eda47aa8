package appendtable

import (
	"context"
	"strings"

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
	e.Indexes = p.indexes.Describe(tree, q, p.outcomes)
	if e.UncoveredRows, err = p.uncoveredRows(ctx); err != nil {
		return nil, err
	}
	tree.Add("Uncovered rows: %s scanned", query.Thousands(e.UncoveredRows))
	p.perFile.Describe(tree)
	p.describeFiles(tree)
	q.Describe(tree, p.residual)
	return tree, nil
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
