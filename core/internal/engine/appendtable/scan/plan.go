package scan

import (
	"context"
	"math"
	"slices"
	"time"

	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// everything is the filter that every row passes.
var everything filter.Expr = filter.Const(true)

// Plan is the rows that a query must read. It is immutable, and can be read many times.
type Plan struct {
	View  *view.View
	Query Query

	partitions filter.Expr // the conjuncts that partition values decide
	residual   filter.Expr // the others
	scope      rowset.Set  // the rows of the partitions that pass

	indexes  *global.Plan // nil if indexes are off or beside the point
	top      bool         // indexes gives the order, rather than filters
	answer   *global.Answer
	outcomes map[*global.Node]global.Outcome

	pieces  []piece
	skipped int // files with candidates that statistics ruled out

	planTime, indexTime time.Duration
}

// piece is the candidates in one group.
type piece struct {
	*view.Group
	rows   rowset.Set  // by row id
	filter filter.Expr // the residual, with the partition's values filled in
	prune  filter.Expr // holds for every match; tested against page statistics
}

// New plans a query. Unless it is deferred, this probes the indexes.
func New(ctx context.Context, v *view.View, q Query) (*Plan, error) {
	return newPlan(ctx, v, q, global.Affordable)
}

func newPlan(ctx context.Context, v *view.View, q Query, affordable func(rows int64) int64) (*Plan, error) {
	start := time.Now()
	if q.Filter == nil {
		q.Filter = everything
	}
	p := &Plan{View: v, Query: q}
	p.choosePartitions()
	if err := p.chooseIndexes(ctx); err != nil {
		return nil, err
	}
	probing := time.Now()
	if err := p.askIndexes(ctx, affordable); err != nil {
		return nil, err
	}
	p.indexTime = time.Since(probing)
	p.cutPieces()
	p.applyLimit()
	p.planTime = time.Since(start) - p.indexTime
	return p, nil
}

func (p *Plan) isPartitionField(f types.Field) bool {
	return types.IndexOf(p.View.PartitionFields, f.ID) >= 0
}

func (p *Plan) choosePartitions() {
	v, q := p.View, p.Query
	p.partitions, p.residual, p.scope = everything, q.Filter, v.Rows
	if q.Within != nil {
		p.scope = q.Within.Intersect(p.scope)
	}
	if isConst(q.Filter, false) || q.Limit != nil && *q.Limit == 0 || q.Keys != nil && q.Keys.Columns[0].Len == 0 {
		p.scope = nil
	}
	if len(v.PartitionFields) == 0 || len(p.scope) == 0 {
		return
	}
	var decided, others []filter.Expr
	for _, conjunct := range filter.Conjuncts(q.Filter) {
		if slices.ContainsFunc(filter.Fields(conjunct), func(f types.Field) bool { return !p.isPartitionField(f) }) {
			others = append(others, conjunct)
		} else {
			decided = append(decided, conjunct)
		}
	}
	if q.Keys != nil {
		decided = append(decided, q.Keys.Envelope(p.isPartitionField))
	}
	p.partitions, p.residual = filter.AllOf(decided...), filter.AllOf(others...)
	if !isConst(p.partitions, true) {
		kept := slices.DeleteFunc(v.Holding(p.scope), func(g *view.Group) bool { return !isConst(v.Bind(p.partitions, g.Partition), true) })
		p.scope = p.scope.Intersect(view.RowsOf(kept))
	}
}

func isConst(e filter.Expr, value bool) bool {
	c, ok := e.(filter.Const)
	return ok && bool(c) == value
}

// mostTopRows is the largest limit for which walking an index beats sorting.
const mostTopRows = 10_000

func (p *Plan) chooseIndexes(ctx context.Context) error {
	q := p.Query
	enabled, err := p.View.Schema.Options.Bool("global-index.enabled", true)
	if err != nil || !enabled || q.NoIndex || len(p.scope) == 0 {
		return err
	}
	switch indexes := global.Of(p.View); {
	case q.Keys != nil:
		p.indexes, err = indexes.PlanKeys(ctx, q.Keys.Fields, q.Keys.Columns, p.scope)
	case !isConst(p.residual, true):
		p.indexes, err = indexes.Plan(ctx, p.residual, p.partitions, p.scope)
	case len(q.Order) > 0 && q.Limit != nil && *q.Limit <= mostTopRows:
		p.top = true
		p.indexes, err = indexes.PlanTop(ctx, q.Order[0], p.scope)
	}
	return err
}

func (p *Plan) askIndexes(ctx context.Context, affordable func(rows int64) int64) (err error) {
	q, fast := p.Query, p.Query.Mode == Fast
	switch {
	case p.indexes == nil || p.indexes.Root == nil:
	case q.Deferred:
		p.answer = p.indexes.Outline(fast)
	case p.top:
		p.answer, p.outcomes, err = p.indexes.RunTop(ctx, q.Order, int(*q.Limit), fast)
	case fast:
		// Giving way to a scan would bring the uncovered rows back, so cost must not decide.
		p.answer, p.outcomes, err = p.indexes.Run(ctx, global.Search{CoveredOnly: true, MaxMatches: math.MaxInt64})
	default:
		p.answer, p.outcomes, err = p.indexes.Run(ctx, global.Search{MaxMatches: affordable(p.scope.Count())})
	}
	return err
}

func (p *Plan) candidates() rowset.Set {
	if p.answer != nil {
		return p.answer.Candidates
	}
	return p.scope
}

func (p *Plan) cutPieces() {
	candidates := p.candidates()
	var envelope filter.Expr
	if p.Query.Keys != nil && len(candidates) > 0 && (p.answer == nil || len(p.answer.Uncovered) > 0) {
		envelope = p.Query.Keys.Envelope(func(f types.Field) bool { return !p.isPartitionField(f) })
	}
	for _, g := range p.View.Holding(candidates) {
		piece := piece{Group: g, rows: candidates.Clip(g.Rows), filter: p.View.Bind(p.residual, g.Partition)}
		piece.prune = piece.filter
		if envelope != nil {
			piece.prune = filter.AllOf(piece.filter, envelope)
		}
		if filter.MayMatch(piece.prune, g.Stats) {
			p.pieces = append(p.pieces, piece)
		} else {
			p.skipped += len(g.Files)
		}
	}
}

// applyLimit drops the rows past the limit, as far as it is certain that those before it all match.
func (p *Plan) applyLimit() {
	q := p.Query
	if q.Limit == nil || q.Order != nil {
		return
	}
	left := *q.Limit
	for i := range p.pieces {
		piece := &p.pieces[i]
		var deleted int64
		if piece.Deletion != nil {
			deleted = piece.Deletion.Cardinality
		}
		if deleted < 0 || !p.decided(piece) {
			return
		}
		live := max(piece.rows.Count()-deleted, 0)
		if live >= left {
			piece.rows, p.pieces = piece.rows.First(left+deleted), p.pieces[:i+1]
			return
		}
		left -= live
	}
}

// decided reports whether every live candidate of a piece is known to match.
func (p *Plan) decided(piece *piece) bool {
	return p.Query.Keys == nil && (isConst(piece.filter, true) || p.answer != nil && p.answer.Exact)
}

// resolved returns the plan that a reader runs: for a deferred one, with the indexes probed.
func (p *Plan) resolved(ctx context.Context, affordable func(rows int64) int64) (*Plan, error) {
	if !p.Query.Deferred || p.answer == nil {
		return p, nil
	}
	// The outline has applied the search mode; within its rows the search is complete.
	q := p.Query
	q.Deferred, q.Mode, q.Within = false, Full, &p.answer.Candidates
	return newPlan(ctx, p.View, q, affordable)
}
