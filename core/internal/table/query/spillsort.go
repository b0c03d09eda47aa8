package query

import (
	"cmp"
	"context"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// spillSort orders a stream of any size. It sorts as many rows as fit, spills them as a run, and merges the runs.
type spillSort struct {
	sorter
	input    Stream // nil once it is read
	output   Stream
	wanted   int // the leading columns that the result has
	newArena func() *vec.Arena

	file spill.File
	runs []*run // in the order of the input
}

// Sort applies the order and limit of q, within its memory limit, to a stream of batches on the heap.
// Their columns are those of q, followed by any further sort keys. Ties keep their order.
func Sort(ctx context.Context, input Stream, columns []types.Field, q Query, newArena func() *vec.Arena) Stream {
	s := &spillSort{input: input, wanted: len(q.Columns), newArena: newArena}
	s.sorter = sorter{ctx: ctx, types: types.TypesOf(columns), keys: q.Order, limit: q.Limit, memory: cmp.Or(q.Memory, budget.Default())}
	for _, key := range q.Order {
		s.places = append(s.places, types.IndexOf(columns, key.Field.ID))
	}
	return firstRows(s, q.Limit)
}

func (s *spillSort) Next() (Chunk, error) {
	if s.input != nil {
		if err := s.load(); err != nil {
			return Chunk{}, err
		}
	}
	c, err := s.output.Next()
	if err == nil {
		c.Columns = c.Columns[:s.wanted]
	}
	return c, err
}

func (s *spillSort) load() error {
	var held pile
	room := s.memory.Order()
	err := Drain(s.input, func(c Chunk) error {
		held.add(&s.sorter, c.Batch)
		full := held.size > room
		// With a limit, most rows can be dropped instead.
		if s.limit != nil && (full && held.rows/2 >= *s.limit || held.rows >= MaxBatchRows && held.rows/4 >= *s.limit) {
			err := Drain(s.sorted(held.take(), OnHeap), func(c Chunk) error {
				held.add(&s.sorter, c.Batch)
				return nil
			})
			if full = held.size > room/2; err != nil {
				return err
			}
		}
		if !full {
			return nil
		}
		return s.spill(s.sorted(held.take(), vec.Scratch))
	})
	if err != nil {
		return err
	}
	if s.runs == nil {
		s.input, s.output = nil, s.sorted(held.take(), s.newArena)
		return nil
	}
	if err := s.spill(s.sorted(held.take(), vec.Scratch)); err != nil {
		return err
	}
	if err := s.reduceRuns(); err != nil {
		return err
	}
	s.input, s.output = nil, s.merged(&s.file, s.runs, s.newArena)
	return nil
}

// spill adds sorted rows as a run.
func (s *spillSort) spill(rows Stream) error {
	// A merge holds a block of each run, so they are small, but large beside what a vector takes itself.
	blockSize := max(s.memory.Order()/512, 4<<10, int64(len(s.types))<<10)
	r := &run{}
	s.runs = append(s.runs, r)
	var data []byte
	return Drain(rows, func(c Chunk) error {
		for b := range c.Pieces(blockSize * c.Size() / s.bytesFor(c.Batch)) {
			data = vec.AppendEncoded(data[:0], b)
			offset, err := s.file.Append(data)
			if err != nil {
				return err
			}
			r.spilled, r.largest = append(r.spilled, block{offset, len(data)}), max(r.largest, s.bytesFor(b))
		}
		return nil
	})
}

// reduceRuns merges neighbouring runs until one block of each fits in memory.
func (s *spillSort) reduceRuns() error {
	fitting := func(runs []*run) int {
		room := s.memory.Order()
		return max(vec.Fitting(len(runs), room, room+1, func(i int) int64 { return runs[i].largest }), min(len(runs), 2))
	}
	for fitting(s.runs) < len(s.runs) {
		rest := s.runs
		for s.runs = nil; len(rest) > 0; {
			n := fitting(rest)
			if err := s.spill(firstRows(s.merged(&s.file, rest[:n], vec.Scratch), s.limit)); err != nil {
				return err
			}
			clear(rest[:n])
			rest = rest[n:]
		}
	}
	return nil
}

func (s *spillSort) Close() {
	for _, stream := range []Stream{s.input, s.output} {
		if stream != nil {
			stream.Close()
		}
	}
	s.file.Close()
	s.input, s.output, s.runs = nil, s.sorted(nil, OnHeap), nil
}

// pile is batches that wait to be sorted.
type pile struct {
	batches    []vec.Batch
	rows, size int64
}

func (p *pile) add(s *sorter, b vec.Batch) {
	p.batches, p.rows, p.size = append(p.batches, b), p.rows+int64(b.Len), p.size+s.bytesFor(b)
}

func (p *pile) take() []vec.Batch {
	batches := p.batches
	*p = pile{}
	return batches
}
