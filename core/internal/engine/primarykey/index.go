package primarykey

import (
	"context"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// BuildIndex implements table.Engine, with a side index.
func (e *Engine) BuildIndex(r table.IndexRequest) (table.Mutation, error) {
	d, err := build.Requested(e.layout, r)
	if err != nil {
		return table.Mutation{}, err
	}
	if why := e.rules.WhyIncomplete(types.Without(d.Fields, e.layout.PartitionFields)); why != "" && !table.HidesLevelZero(e.layout.Schema) {
		return table.Mutation{}, errs.Unsupported("the index %s could miss rows: %s. With deletion vectors, which store "+
			"the merged rows, any column can be indexed", d, why)
	}
	return side.Build(r), nil
}

// DropIndex implements table.Engine.
func (*Engine) DropIndex(r table.IndexRequest) (table.Mutation, error) { return side.Drop(r), nil }

// indexing is what the indexes did for a plan.
type indexing struct {
	all      *side.Indexes
	chosen   *planner.Plan // nil if indexes are off or beside the point
	answer   *planner.Answer
	outcomes map[*planner.Node]planner.Outcome
	time     time.Duration
}

// indexedPlan is plan, narrowed by the indexes.
func (tv *treeView) indexedPlan(ctx context.Context, q query.Query, hideLevelZero bool) (*Plan, error) {
	p := tv.plan(q, hideLevelZero)
	if p.candidates = q.Within; p.candidates == nil {
		if err := p.askIndexes(ctx); err != nil {
			return nil, err
		} else if p.index.answer == nil {
			return p, p.askFileIndexes(ctx)
		}
		p.candidates = &p.index.answer.Candidates
	}
	p.sections = slices.DeleteFunc(p.sections, func(s section) bool {
		return !slices.ContainsFunc(s.files, func(f *file) bool { return p.candidates.Overlaps(f.group.Rows) })
	})
	return p, p.askFileIndexes(ctx)
}

// namesWholeKeys reports whether the query lists primary keys, which the trees find best.
func (p *Plan) namesWholeKeys() bool {
	const mostKeys = 10_000
	if set := p.query.Keys; set != nil {
		return among(set.Fields, p.view.rules.Key)
	}
	return p.sections[0].point != nil || pointsOf(p.query.Filter, p.view.rules.Key, mostKeys) != nil
}

func (p *Plan) askIndexes(ctx context.Context) (err error) {
	tv, q, x := p.view, p.query, &p.index
	partitions, residual := splitByKey(q.Filter, tv.PartitionFields)
	if q.Changes || q.NoIndex || len(p.sections) == 0 || q.Keys == nil && filter.IsConst(residual, true) ||
		p.namesWholeKeys() || !options.GlobalIndexEnabled.Get(tv.Schema.Options) {
		return nil
	}
	if x.all, err = side.ForQuery(ctx, tv.View, q); err != nil || x.all.Planned == nil {
		return err
	}
	indexes, scope := planner.Indexes{View: tv.View, Definitions: x.all.Planned}, rowsOfSections(p.sections)
	folds := tv.rules.Engine.Folds() && slices.ContainsFunc(p.sections, func(s section) bool { return len(s.files) > 1 })
	if folds {
		indexes.Unfit = func(d *planner.Definition) string {
			return tv.rules.WhyIncomplete(types.Without(d.Fields, tv.PartitionFields))
		}
		residual = withoutNullTests(residual)
	}
	switch {
	case q.Keys == nil:
		x.chosen, err = indexes.Plan(ctx, residual, partitions, scope)
	case !folds || !slices.ContainsFunc(q.Keys.Columns, func(v *vec.Vector) bool { return v.NullCount() > 0 }):
		x.chosen, err = indexes.PlanKeys(ctx, q.Keys.Fields, q.Keys.Columns, scope)
	}
	if err != nil || x.chosen == nil {
		return err
	}
	if q.Deferred {
		x.answer = x.chosen.Outline(planner.Search{Unintersected: folds})
		return nil
	}
	start, search := time.Now(), planner.Search{MaxMatches: planner.Affordable(scope.Count()), Unintersected: folds}
	if q.Counting && tv.hidesLevelZero {
		search.MaxMatches = planner.AffordableToCount(scope.Count())
	}
	x.answer, x.outcomes, err = x.chosen.Run(ctx, search)
	if x.time = time.Since(start); x.answer != nil && folds {
		x.answer.Exact = false
	}
	return err
}

func rowsOfSections(sections []section) rowset.Set {
	var rows []rowset.Range
	for _, s := range sections {
		for _, f := range s.files {
			rows = append(rows, f.group.Rows)
		}
	}
	return rowset.Of(rows...)
}

// withoutNullTests widens e by taking as true each condition that NULL satisfies: a folded row can have a NULL that no record has.
func withoutNullTests(e filter.Expr) filter.Expr {
	each := func(parts []filter.Expr) []filter.Expr {
		parts = slices.Clone(parts)
		for i := range parts {
			parts[i] = withoutNullTests(parts[i])
		}
		return parts
	}
	switch e := e.(type) {
	case filter.And:
		return filter.AllOf(each(e)...)
	case filter.Or:
		return filter.AnyOf(each(e)...)
	case *filter.In:
		if e.Domain.Null {
			return filter.Everything
		}
	}
	return e
}
