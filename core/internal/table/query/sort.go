package query

import (
	"context"
	"errors"
	"io"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// sorted orders a stream. It holds all rows, or with a limit a small multiple of that many.
type sorted struct {
	ctx      context.Context
	input    Stream // nil once it is read
	columns  []types.Field
	query    Query
	newArena func() *vec.Arena

	held  []vec.Batch
	order []vec.Ref // the rows still to yield
}

// sortInMemory applies the order and limit of q to a stream of batches on the heap.
// Their columns are those of q, followed by any further sort keys. Ties keep their order.
func sortInMemory(ctx context.Context, input Stream, columns []types.Field, q Query, newArena func() *vec.Arena) Stream {
	return &sorted{ctx: ctx, input: input, columns: columns, query: q, newArena: newArena}
}

func (s *sorted) Next() (Chunk, error) {
	if s.input != nil {
		if err := s.load(); err != nil {
			return Chunk{}, err
		}
	}
	if err := s.ctx.Err(); err != nil {
		return Chunk{}, err
	}
	if len(s.order) == 0 {
		return Chunk{}, io.EOF
	}
	c := Chunk{Arena: s.newArena()}
	var err error
	if c.Batch, err = s.take(c.Arena); err != nil {
		c.Arena.Free()
		return Chunk{}, err
	}
	c.Columns = c.Columns[:len(s.query.Columns)]
	return c, nil
}

// take gathers the next batch of rows in order.
func (s *sorted) take(a *vec.Arena) (vec.Batch, error) {
	for n := min(len(s.order), MaxBatchRows); ; n /= 2 {
		b, err := vec.GatherBatch(a, s.held, s.order[:n])
		if n == 1 || !errors.Is(err, vec.ErrTooLarge) {
			s.order = s.order[n:]
			return b, err
		}
	}
}

func (s *sorted) load() error {
	rows := 0
	err := Drain(s.input, func(c Chunk) error {
		s.held, rows = append(s.held, c.Batch), rows+c.Len
		if limit := s.query.Limit; limit == nil || rows < MaxBatchRows || int64(rows/4) < *limit {
			return nil
		}
		rows = int(*s.query.Limit)
		return s.keepBest()
	})
	if err != nil {
		return err
	}
	s.input = nil
	return s.sort()
}

func (s *sorted) keepBest() error {
	if err := s.sort(); err != nil {
		return err
	}
	var best []vec.Batch
	for len(s.order) > 0 {
		b, err := s.take(nil)
		if err != nil {
			return err
		}
		best = append(best, b)
	}
	s.held = best
	return nil
}

func (s *sorted) sort() (err error) {
	held, rows := s.held, 0
	for _, b := range held {
		rows += b.Len
	}
	s.order, err = par.Abandonable(s.ctx, rows, func() ([]vec.Ref, error) { return s.orderOf(held) })
	return err
}

func (s *sorted) orderOf(held []vec.Batch) ([]vec.Ref, error) {
	if len(held) == 0 {
		return nil, nil
	}
	var refs []vec.Ref
	for part, b := range held {
		for row := range b.Len {
			refs = append(refs, vec.Ref{Part: int32(part), Row: int32(row)})
		}
	}
	columns, orders := make([]*vec.Vector, len(s.query.Order)), make([]keys.Order, len(s.query.Order))
	for i, key := range s.query.Order {
		parts := make([]*vec.Vector, len(held))
		for j, b := range held {
			parts[j] = b.Columns[types.IndexOf(s.columns, key.Field.ID)]
		}
		column, err := vec.Concat(nil, parts)
		if err != nil {
			return nil, err
		}
		switch column.Type.Kind {
		case types.Float:
			tieZeros(vec.Values[float32](column))
		case types.Double:
			tieZeros(vec.Values[float64](column))
		}
		columns[i], orders[i] = column, keys.Order{Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	rows := keys.SortRows(columns, orders)
	if limit := s.query.Limit; limit != nil && *limit < int64(len(rows)) {
		rows = rows[:*limit]
	}
	order := make([]vec.Ref, len(rows))
	for i, row := range rows {
		order[i] = refs[row]
	}
	return order, nil
}

// tieZeros makes -0.0 sort as 0.0, as SQL has it.
func tieZeros[T float32 | float64](values []T) {
	for i, v := range values {
		if v == 0 {
			values[i] = 0
		}
	}
}

func (s *sorted) Close() {
	if s.input != nil {
		s.input.Close()
	}
	s.input, s.held, s.order = nil, nil, nil
}
