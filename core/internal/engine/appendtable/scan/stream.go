package scan

import (
	"context"
	"errors"
	"io"

	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Stream yields the batches of a scan, none of them empty. It is for one goroutine.
type Stream interface {
	// Next returns io.EOF after the last batch.
	Next() (Chunk, error)
	Close()
}

// Read starts reading the plan's rows, in row order unless the query gives
// another. Each batch is built in an arena from newArena.
func (p *Plan) Read(ctx context.Context, newArena func() *vec.Arena, m *Metrics) (Stream, error) {
	p, err := p.resolved(ctx, global.Affordable)
	if err != nil {
		return nil, err
	}
	return p.Query.Arrange(ctx, newArena, func(columns []types.Field, newArena func() *vec.Arena) Stream {
		return p.pipeline(ctx, columns, newArena, m)
	}), nil
}

// Arrange applies the order and limit of q to the rows that read yields.
func (q Query) Arrange(
	ctx context.Context, newArena func() *vec.Arena, read func([]types.Field, func() *vec.Arena) Stream,
) Stream {
	if len(q.Order) == 0 {
		return Limited(read(q.Columns, newArena), q.Limit)
	}
	columns := q.Columns
	for _, key := range q.Order {
		columns = withFields(columns, []types.Field{key.Field})
	}
	return sortWithin(ctx, read(columns, OnHeap), columns, q, newArena)
}

// OnHeap is the arena source for batches that are kept: they live on the Go heap.
func OnHeap() *vec.Arena { return nil }

// Each reads the plan's rows in order. A batch lasts only until visit returns.
func (p *Plan) Each(ctx context.Context, visit func(Chunk) error) error {
	s, err := p.Read(ctx, vec.Scratch, new(Metrics))
	if err != nil {
		return err
	}
	return Drain(s, visit)
}

// Drain visits and frees every batch of s, and closes it.
func Drain(s Stream, visit func(Chunk) error) error {
	defer s.Close()
	for {
		c, err := s.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(c)
			c.Arena.Free()
		}
		if err != nil {
			return err
		}
	}
}

func (p *Plan) pipeline(ctx context.Context, columns []types.Field, newArena func() *vec.Arena, m *Metrics) Stream {
	ctx, cancel := context.WithCancel(ctx)
	r := p.newReader(ctx, columns, newArena, m)
	tasks := &cutter{ctx: ctx, plan: p, columns: withFields(columns, r.tested), pieces: p.pieces}
	return NewPipeline(cancel, p.View.Store.FS.Capabilities().HighLatency, p.Query.Limit != nil, func() (Job, error) {
		t, err := tasks.next()
		if t == nil {
			return nil, err
		}
		return func() ([]Chunk, error) { return r.read(t) }, nil
	})
}

// limited ends a stream after some rows.
type limited struct {
	Stream
	left int64
}

// Limited returns the first rows of s, or all if limit is nil.
func Limited(s Stream, limit *int64) Stream {
	if limit == nil {
		return s
	}
	return &limited{s, *limit}
}

func (s *limited) Next() (Chunk, error) {
	if s.left == 0 {
		return Chunk{}, io.EOF
	}
	c, err := s.Stream.Next()
	if int64(c.Len) > s.left {
		c.Batch = c.Slice(0, int(s.left))
	}
	s.left -= int64(c.Len)
	return c, err
}
