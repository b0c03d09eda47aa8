package query

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// spillSort orders a stream of any size. It sorts as many rows as fit and spills them in blocks.
// The merge loads blocks in the order of their first rows and sorts them with the rows left over:
// all before the first row of the last block loaded are then final.
type spillSort struct {
	ctx      context.Context
	input    Stream // nil once it is read
	columns  []types.Field
	query    Query
	newArena func() *vec.Arena
	limit    int64

	output Stream // all rows if none was spilled, else one round of the merge

	store   *spill.Store // a bucket for each block, by the ordinal of its first row
	spilled int64
	heads   []vec.Batch // the first rows of the blocks
	pending []int64     // the blocks to load, in order
	stop    int64       // the ordinal before which the round ends, or -1
	left    []vec.Batch
}

// ordinal numbers the spilled rows. As the last sort key it keeps ties in their order.
var ordinal = types.Field{ID: -1, Name: "ordinal", Type: types.RowID.Type}

// sortingBytes is about what a batch takes while it is sorted.
func sortingBytes(b vec.Batch) int64 { return b.Size() + 64*int64(b.Len) }

// sortWithin is sortInMemory within the query's memory limit.
func sortWithin(ctx context.Context, input Stream, columns []types.Field, q Query, newArena func() *vec.Arena) Stream {
	if q.Limit != nil && *q.Limit <= MaxBatchRows {
		return sortInMemory(ctx, input, columns, q, newArena)
	}
	limit := cmp.Or(q.Memory, budget.Default()).Order()
	return firstRows(&spillSort{ctx: ctx, input: input, columns: columns, query: q, newArena: newArena, limit: limit}, q.Limit)
}

func (s *spillSort) Next() (Chunk, error) {
	if s.input != nil {
		if err := s.load(); err != nil {
			return Chunk{}, err
		}
	}
	if s.store == nil {
		return s.output.Next()
	}
	for {
		c, err := s.output.Next()
		if errors.Is(err, io.EOF) && len(s.pending) > 0 {
			if err = s.startRound(); err == nil {
				continue
			}
		}
		if err != nil {
			return Chunk{}, err
		}
		if end := slices.Index(ordinalsOf(c.Batch), s.stop); end >= 0 {
			if s.left, err = collect(s.output); err != nil {
				return Chunk{}, err
			}
			s.left, s.output, c.Batch = append(s.left, c.Slice(end, c.Len)), new(batches), c.Slice(0, end)
		}
		if c.Len > 0 {
			c.Columns = c.Columns[:len(s.query.Columns)]
			return c, nil
		}
	}
}

func (s *spillSort) load() error {
	var held batches
	var size int64
	err := Drain(s.input, func(c Chunk) error {
		if held, size = append(held, c.Batch), size+sortingBytes(c.Batch); size <= s.limit {
			return nil
		}
		run := held
		held, size = nil, 0
		return s.spill(run)
	})
	if err != nil {
		return err
	}
	if s.store == nil {
		s.input, s.output = nil, sortInMemory(s.ctx, &held, s.columns, s.query, s.newArena)
		return nil
	}
	if err := s.spill(held); err != nil {
		return err
	}
	heads, err := collect(s.merged(s.heads))
	for _, b := range heads {
		s.pending = append(s.pending, ordinalsOf(b)...)
	}
	s.input, s.output, s.heads = nil, new(batches), nil
	return err
}

func (s *spillSort) spill(run batches) error {
	if s.store == nil {
		s.store = spill.New(append(types.TypesOf(s.columns), ordinal.Type), s.limit/8)
	}
	// Up to a block of each run is left over after a round, so they are small.
	blockSize := max(s.limit/512, 4<<10)
	q := Query{Columns: s.columns, Order: s.query.Order, Limit: s.query.Limit}
	return Drain(sortInMemory(s.ctx, &run, s.columns, q, OnHeap), func(c Chunk) error {
		ordinals := make([]int64, c.Len)
		for row := range ordinals {
			ordinals[row] = s.spilled + int64(row)
		}
		c.Columns, s.spilled = append(slices.Clip(c.Columns), vec.Of(ordinal.Type, ordinals)), s.spilled+int64(c.Len)
		var firsts []int32
		for row, step := 0, int(max(int64(c.Len)*blockSize/sortingBytes(c.Batch), 1)); row < c.Len; row += step {
			if err := s.store.Add(ordinals[row], c.Slice(row, min(row+step, c.Len))); err != nil {
				return err
			}
			firsts = append(firsts, int32(row))
		}
		heads, err := vec.TakeBatch(nil, c.Batch, firsts)
		s.heads = append(s.heads, heads)
		return err
	})
}

// startRound loads at least as much as is left over, so that no row is sorted often.
func (s *spillSort) startRound() error {
	rows, size := s.left, int64(0)
	for _, b := range rows {
		size += sortingBytes(b)
	}
	for goal := max(s.limit, 2*size); len(s.pending) > 0 && size <= goal; s.pending = s.pending[1:] {
		block, err := s.store.Load(s.pending[0])
		if err != nil {
			return err
		}
		rows, size, s.stop = append(rows, block), size+sortingBytes(block), s.pending[0]
	}
	if len(s.pending) == 0 {
		s.stop = -1
	}
	s.left, s.output = nil, s.merged(rows)
	return nil
}

// merged sorts rows that end with their ordinal.
func (s *spillSort) merged(rows batches) Stream {
	columns := append(slices.Clip(s.columns), ordinal)
	order := append(slices.Clip(s.query.Order), filter.SortKey{Field: ordinal})
	return sortInMemory(s.ctx, &rows, columns, Query{Columns: columns, Order: order}, OnHeap)
}

func (s *spillSort) Close() {
	for _, stream := range []Stream{s.input, s.output} {
		if stream != nil {
			stream.Close()
		}
	}
	if s.store != nil {
		s.store.Close()
	}
	*s = spillSort{output: new(batches)}
}

func ordinalsOf(b vec.Batch) []int64 { return vec.Values[int64](b.Columns[len(b.Columns)-1]) }

// batches is a stream of batches on the heap.
type batches []vec.Batch

func (b *batches) Next() (Chunk, error) {
	if len(*b) == 0 {
		return Chunk{}, io.EOF
	}
	first := (*b)[0]
	*b = (*b)[1:]
	return Chunk{Batch: first}, nil
}

func (b *batches) Close() { *b = nil }

func collect(s Stream) (all []vec.Batch, err error) {
	err = Drain(s, func(c Chunk) error {
		all = append(all, c.Batch)
		return nil
	})
	return all, err
}
