package appendtable

import (
	"context"
	"math"
	"slices"
	"time"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/perfile"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Plan is the rows that a query must read. It is immutable, and can be read many times.
type Plan struct {
	View  *view.View
	Query query.Query
	// asked is the query to describe: for a resolved plan, the deferred one.
	asked query.Query

	partitions filter.Expr // the conjuncts that partition values decide
	residual   filter.Expr // the others
	scope      rowset.Set  // the rows of the partitions that pass

	side     *side.Indexes
	indexes  *planner.Plan // nil if indexes are off or beside the point
	top      bool          // indexes gives the order, rather than filters
	answer   *planner.Answer
	outcomes map[*planner.Node]planner.Outcome

	pieces   []scan.Piece
	narrowed bool // the pieces leave out rows that may match
	skipped  int  // files with candidates that statistics ruled out
	perFile  perfile.Report

	indexTime time.Duration
}

// Plan implements table.Engine. Unless the query is deferred, it probes the indexes.
func (Engine) Plan(ctx context.Context, v *view.View, q query.Query) (query.Plan, error) {
	if q.Pinned != nil {
		if err := global.Adopt(v, q.Pinned); err != nil {
			return nil, err
		}
	}
	return newPlan(ctx, v, q)
}

func newPlan(ctx context.Context, v *view.View, q query.Query) (*Plan, error) {
	p := &Plan{View: v, Query: q, asked: q}
	p.choosePartitions()
	if err := p.chooseIndexes(ctx); err != nil {
		return nil, err
	}
	probing := time.Now()
	if err := p.askIndexes(ctx); err != nil {
		return nil, err
	}
	p.indexTime = time.Since(probing)
	p.cutPieces()
	if err := p.askFileIndexes(ctx); err != nil {
		return nil, err
	}
	p.applyLimit()
	return p, nil
}

func (p *Plan) isPartitionField(f types.Field) bool {
	return types.IndexOf(p.View.PartitionFields, f.ID) >= 0
}

func (p *Plan) choosePartitions() {
	v, q := p.View, p.Query
	p.partitions, p.residual, p.scope = filter.Everything, q.Filter, v.Rows
	if q.Within != nil {
		p.scope = q.Within.Intersect(p.scope)
	}
	if filter.IsConst(q.Filter, false) || q.Limit != nil && *q.Limit == 0 || q.Keys != nil && q.Keys.Columns[0].Len == 0 {
		p.scope = nil
	}
	if len(v.PartitionFields) == 0 || len(p.scope) == 0 {
		return
	}
	var decided, others []filter.Expr
	for _, conjunct := range filter.Conjuncts(q.Filter) {
		if filter.Computes(conjunct) || types.Without(filter.Fields(conjunct), v.PartitionFields) != nil {
			others = append(others, conjunct)
		} else {
			decided = append(decided, conjunct)
		}
	}
	if q.Keys != nil {
		decided = append(decided, q.Keys.Envelope(p.isPartitionField))
	}
	p.partitions, p.residual = filter.AllOf(decided...), filter.AllOf(others...)
	if !filter.IsConst(p.partitions, true) {
		kept := slices.DeleteFunc(v.Holding(p.scope), func(g *view.Group) bool { return !filter.IsConst(v.Bind(p.partitions, g.Partition), true) })
		p.scope = p.scope.Intersect(view.RowsOf(kept))
	}
}

// mostTopRows is the largest limit for which walking an index beats sorting.
const mostTopRows = 10_000

func (p *Plan) chooseIndexes(ctx context.Context) (err error) {
	q := p.Query
	if !options.GlobalIndexEnabled.Get(p.View.Schema.Options) || q.NoIndex || len(p.scope) == 0 {
		return nil
	}
	filters := q.Keys != nil || !filter.IsConst(p.residual, true)
	if p.top = !filters && len(q.Order) > 0 && q.Limit != nil && *q.Limit <= mostTopRows; !filters && !p.top {
		return nil
	}
	if p.side, err = side.ForQuery(ctx, p.View, q); err != nil {
		return err
	}
	indexes := planner.Indexes{View: p.View, Definitions: append(slices.Clip(global.Of(p.View).Planned), p.side.Planned...)}
	switch {
	case q.Keys != nil:
		p.indexes, err = indexes.PlanKeys(ctx, q.Keys.Fields, q.Keys.Columns, p.scope)
	case p.top:
		p.indexes, err = indexes.PlanTop(ctx, q.Order[0], p.scope)
	default:
		p.indexes, err = indexes.Plan(ctx, p.residual, p.partitions, p.scope)
	}
	return err
}

func (p *Plan) askIndexes(ctx context.Context) (err error) {
	// A search mode is about global indexes; a search by a side index is always complete.
	q, fast := p.Query, p.Query.Mode == query.Fast && !p.View.HasSideIndexes()
	switch {
	case p.indexes == nil || p.indexes.Root == nil:
	case q.Deferred:
		p.answer = p.indexes.Outline(planner.Search{CoveredOnly: fast})
	case p.top:
		p.answer, p.outcomes, err = p.indexes.RunTop(ctx, q.Order, int(*q.Limit), fast)
	case fast:
		// Giving way to a scan would bring the uncovered rows back, so cost must not decide.
		p.answer, p.outcomes, err = p.indexes.Run(ctx, planner.Search{CoveredOnly: true, MaxMatches: math.MaxInt64})
	default:
		p.answer, p.outcomes, err = p.indexes.Run(ctx, planner.Search{MaxMatches: p.affordable()})
	}
	return err
}

// affordable returns the most matches for which an index beats a scan.
func (p *Plan) affordable() int64 {
	if p.Query.Counting {
		return planner.AffordableToCount(p.scope.Count())
	}
	return planner.Affordable(p.scope.Count())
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
		piece := scan.Piece{Group: g, Candidates: candidates.Clip(g.Rows), Filter: p.View.Bind(p.residual, g.Partition)}
		piece.Prune = piece.Filter
		if envelope != nil {
			piece.Prune = filter.AllOf(piece.Filter, envelope)
		}
		if filter.MayMatch(piece.Prune, g.Stats) {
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
		live := max(piece.Candidates.Count()-deleted, 0)
		if live >= left {
			piece.Candidates, p.pieces = piece.Candidates.First(left+deleted), p.pieces[:i+1]
			return
		}
		left -= live
	}
}

// decided reports whether every live candidate of a piece is known to match.
func (p *Plan) decided(piece *scan.Piece) bool {
	return p.Query.Keys == nil && (filter.IsConst(piece.Filter, true) || p.answer != nil && p.answer.Exact)
}
