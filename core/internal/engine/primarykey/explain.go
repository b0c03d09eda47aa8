package primarykey

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
)

// IndexWork implements query.Plan.
func (p *Plan) IndexWork() (query.IndexWork, bool) {
	a := p.index.answer
	if a == nil {
		return query.IndexWork{}, false
	}
	return query.IndexWork{Candidates: a.Candidates.Count(), Blocks: a.Blocks, Time: p.index.time}, true
}

// uncoveredRows counts the live records that are read and tested because no index answered for them.
func (p *Plan) uncoveredRows(ctx context.Context) (int64, error) {
	rows := rowsOfSections(p.sections)
	if a := p.index.answer; a != nil {
		rows = rows.Intersect(a.Uncovered)
	}
	return p.view.Live(ctx, rows)
}

// Describe implements query.Plan.
func (p *Plan) Describe(ctx context.Context, e *query.Explanation) (_ *query.Outline, err error) {
	tv, q := p.view, p.query
	var files, merged, mergedFiles int64
	for _, s := range p.sections {
		if files += int64(len(s.files)); len(s.files) > 1 {
			merged, mergedFiles = merged+1, mergedFiles+int64(len(s.files))
		}
	}
	names := func(fields []types.Field) string { return strings.Join(types.Names(fields), ", ") }
	tree := query.NewOutline("Scan of snapshot %d by primary key (%s)", tv.State.ID(), names(tv.rules.Key))
	tree.Add("Columns: %s", names(q.Columns))
	tree.Add("Buckets: %s of %s to read", query.Thousands(int64(p.buckets)), query.Thousands(int64(len(tv.trees))))
	if p.index.chosen != nil {
		e.Indexes = p.index.chosen.Describe(tree, q, p.index.outcomes)
		if e.UncoveredRows, err = p.uncoveredRows(ctx); err != nil {
			return nil, err
		}
		tree.Add("Uncovered rows: %s scanned", query.Thousands(e.UncoveredRows))
	}
	node := tree.Add("Data files: %s of %s to read", query.Thousands(files), query.Thousands(int64(len(tv.Groups))))
	node.Add("%s merged by %s, in %s", query.Thousands(mergedFiles), tv.rules.Engine, query.Counted(merged, "section"))
	node.Add("%s passed straight through", query.Thousands(files-mergedFiles))
	if p.hidden > 0 {
		node.Add("%s at level 0, hidden until a compaction", query.Thousands(int64(p.hidden)))
	}
	p.perFile.Describe(tree)
	early, late := splitByKey(q.Filter, slices.Concat(tv.PartitionFields, tv.rules.Key))
	if !filter.IsConst(early, true) {
		tree.Add("Filter below the merge: %s", early)
	}
	q.Describe(tree, late)
	return tree, nil
}
