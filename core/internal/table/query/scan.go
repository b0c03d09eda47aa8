package query

import (
	"context"
	"sync"

	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Planner is an engine's way to plan a query, whose Filter is not nil.
type Planner interface {
	Plan(ctx context.Context, v *view.View, q Query) (Plan, error)
}

// Plan is what a query must read. It is immutable, and can be read many times.
type Plan interface {
	// Resolve does what a deferred plan leaves to its reader. Any other plan returns itself.
	Resolve(ctx context.Context) (Plan, error)
	// Rows reads the matching rows of a resolved plan, perhaps beyond the query's limit,
	// in the engine's own order. Each batch is built in an arena from newArena.
	Rows(ctx context.Context, columns []types.Field, newArena func() *vec.Arena, m *Metrics) Stream
	// CountKnown counts the matches that metadata or an index proves, and returns the plan of the others.
	CountKnown(ctx context.Context) (known int64, rest Plan, err error)

	// Parts returns the number of parts that can be read apart from each other.
	Parts() int
	// Fill puts the parts from first up to, but not including, end into a split.
	Fill(s *Split, first, end int)

	// Describe returns the plan as text, and fills in what e says about indexes.
	Describe(ctx context.Context, e *Explanation) (*Outline, error)
	// IndexWork returns what the indexes did, if the table can have any.
	IndexWork() (work IndexWork, applies bool)
}

// Scan is a query on one view. It is planned at its first use, and is safe for concurrent use.
type Scan struct {
	View  *view.View
	Query Query

	planner Planner
	mu      sync.Mutex
	plan    Plan
}

// NewScan returns a scan that has done no work yet.
func NewScan(planner Planner, v *view.View, q Query) *Scan {
	if q.Filter == nil {
		q.Filter = filter.Everything
	}
	return &Scan{View: v, Query: q, planner: planner}
}

// CheckColumns refuses a result that has columns we cannot read. A count needs none of them.
func (s *Scan) CheckColumns() error {
	for _, field := range s.Query.Columns {
		if err := s.View.Check(field); err != nil {
			return err
		}
	}
	return s.checkBlobs()
}

// Prepare plans the scan now. A failure comes again at its first use.
func (s *Scan) Prepare(ctx context.Context) { _, _ = s.planned(ctx) }

func (s *Scan) planned(ctx context.Context) (Plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plan != nil {
		return s.plan, nil
	}
	if err := s.CheckColumns(); err != nil {
		return nil, err
	}
	p, err := s.planner.Plan(ctx, s.View, s.Query)
	if err == nil {
		s.plan = p
	}
	return p, err
}

// resolved plans q anew, down to the rows.
func (s *Scan) resolved(ctx context.Context, q Query) (Plan, error) {
	if err := s.checkBlobs(); err != nil {
		return nil, err
	}
	p, err := s.planner.Plan(ctx, s.View, q)
	if err != nil {
		return nil, err
	}
	return p.Resolve(ctx)
}

// Read starts reading the result. Each batch is built in an arena from newArena.
func (s *Scan) Read(ctx context.Context, newArena func() *vec.Arena) (Stream, error) {
	p, err := s.planned(ctx)
	if err == nil {
		p, err = p.Resolve(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.read(ctx, p, newArena, new(Metrics))
}

// read applies the order and limit of q to the rows of p.
func (q Query) read(ctx context.Context, p Plan, newArena func() *vec.Arena, m *Metrics) Stream {
	if len(q.Order) == 0 {
		return firstRows(p.Rows(ctx, q.Columns, newArena, m), q.Limit)
	}
	columns := q.Columns
	for _, key := range q.Order {
		columns = types.With(columns, []types.Field{key.Field})
	}
	return Sort(ctx, p.Rows(ctx, columns, OnHeap, m), columns, q, newArena)
}

// Each reads the result in order. A batch lasts only until visit returns.
func (s *Scan) Each(ctx context.Context, visit func(Chunk) error) error {
	rows, err := s.Read(ctx, vec.Scratch)
	if err != nil {
		return err
	}
	return Drain(rows, visit)
}

// Count returns the number of rows in the result. It reads no data where metadata or
// an index decides the filter, and elsewhere only the columns that the filter tests.
func (s *Scan) Count(ctx context.Context) (int64, error) {
	q := s.Query
	q.Columns = nil
	if q.isArranged() {
		rows, err := NewScan(s.planner, s.View, q).Read(ctx, vec.Scratch)
		if err != nil {
			return 0, err
		}
		return countRows(rows)
	}
	q.Counting = true
	if q.Mode != Fast { // where an order can choose an index, and so leave rows out
		q.Order = nil
	}
	p, err := s.resolved(ctx, q)
	if err != nil {
		return 0, err
	}
	return CountRows(ctx, p, q.Limit)
}

// CountRows counts the matches of a resolved plan, up to a limit that may be nil.
func CountRows(ctx context.Context, p Plan, limit *int64) (int64, error) {
	known, rest, err := p.CountKnown(ctx)
	if err != nil {
		return 0, err
	}
	read, err := countRows(firstRows(rest.Rows(ctx, nil, vec.Scratch, new(Metrics)), limit))
	if limit != nil {
		return min(known+read, *limit), err
	}
	return known + read, err
}

func countRows(s Stream) (n int64, err error) {
	err = Drain(s, func(c Chunk) error {
		n += int64(c.Len)
		return nil
	})
	return n, err
}
