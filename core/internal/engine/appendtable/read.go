package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Resolve implements query.Plan: it probes the indexes that a deferred plan has only outlined.
func (p *Plan) Resolve(ctx context.Context) (query.Plan, error) {
	if !p.Query.Deferred || p.answer == nil {
		return p, nil
	}
	// The outline has applied the search mode; within its rows the search is complete.
	q := p.Query
	q.Deferred, q.Mode, q.Within = false, query.Full, &p.answer.Candidates
	resolved, err := newPlan(ctx, p.View, q)
	if err != nil {
		return nil, err
	}
	resolved.asked = p.asked
	return resolved, nil
}

// Rows implements query.Plan. They come in the order of their ids.
func (p *Plan) Rows(ctx context.Context, columns []types.Field, newArena func() *vec.Arena, m *query.Metrics) query.Stream {
	pieces := &scan.Pieces{
		View: p.View, List: p.pieces, Tested: filter.Fields(p.residual), Keys: p.Query.Keys,
		MostlyMatch: p.answer != nil, MayStopEarly: p.Query.Limit != nil,
	}
	return pieces.Read(ctx, columns, newArena, m)
}

// CountKnown implements query.Plan, for the pieces where partition values or the indexes decide the filter.
func (p *Plan) CountKnown(ctx context.Context) (known int64, _ query.Plan, _ error) {
	rest := *p
	rest.pieces = nil
	for _, piece := range p.pieces {
		if !p.decided(&piece) {
			rest.pieces = append(rest.pieces, piece)
			continue
		}
		live, err := piece.Live(ctx, piece.Candidates)
		if err != nil {
			return 0, nil, err
		}
		known += live
	}
	return known, &rest, nil
}

// Parts implements query.Plan: there is one for each group.
func (p *Plan) Parts() int { return len(p.pieces) }

// Fill implements query.Plan.
func (p *Plan) Fill(s *query.Split, first, end int) {
	var rows []rowset.Range
	for _, piece := range p.pieces[first:end] {
		if !p.View.Evolving && (p.narrowed || p.answer != nil && !p.Query.Deferred) {
			s.AddCandidates(piece.Group, piece.Candidates)
		} else {
			s.Add(piece.Group)
		}
		rows = append(rows, piece.Candidates...)
	}
	candidates := rowset.Of(rows...)
	if p.View.Evolving {
		s.Rows = candidates
	}
	if p.Query.Deferred && p.answer != nil {
		s.Indexes = global.Pin(p.View, p.indexes, candidates)
		p.side.Pin(s, p.indexes, candidates)
	}
}

// Candidates implements query.Divisible. The reader of a deferred plan probes the indexes for whole groups.
func (p *Plan) Candidates(part int) (rows rowset.Set, separable bool) {
	return p.pieces[part].Candidates, !p.Query.Deferred || p.answer == nil
}

// Narrow implements query.Divisible.
func (p *Plan) Narrow(first, end int, rows rowset.Set) query.Divisible {
	narrow := *p
	narrow.pieces = slices.Clone(p.pieces[first:end])
	if narrow.narrowed = rows != nil; narrow.narrowed {
		for i, piece := range narrow.pieces {
			narrow.pieces[i].Candidates = rows.Clip(piece.Rows)
		}
	}
	return &narrow
}
