package query

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// isArranged reports whether the caller's keys or positions give the order of the rows, which are then all held in memory.
func (q Query) isArranged() bool { return q.Aligned || q.Take != nil }

// read returns the result of a resolved plan.
func (s *Scan) read(ctx context.Context, p Plan, newArena func() *vec.Arena, m *Metrics) (Stream, error) {
	if !s.Query.isArranged() {
		return s.readWithBlobs(ctx, p, newArena, m), nil
	}
	arrange := s.take
	if s.Query.Aligned {
		arrange = s.align
	}
	held, order, err := arrange(ctx, p, m)
	if err != nil {
		return nil, err
	}
	return (&sorter{ctx: ctx, memory: s.View.Memory}).gathered(held, order, newArena), nil
}

// align reads the matches of the query's keys, and lists one for each key. A miss gets a row of NULLs.
func (s *Scan) align(ctx context.Context, p Plan, m *Metrics) (held []vec.Batch, order []vec.Ref, err error) {
	q, keys, wanted := s.Query, s.Query.Keys, len(s.Query.Columns)
	q.Columns = types.With(q.Columns, keys.Fields)
	matches, err := collect(NewScan(s.planner, s.View, q).readWithBlobs(ctx, p, OnHeap, m))
	if err != nil {
		return nil, nil, err
	}
	miss := vec.Ref{Part: int32(len(matches))}
	// A key that repeats is known by its last row.
	byKey := slices.Repeat([]vec.Ref{miss}, keys.Columns[0].Len)
	for part, b := range matches {
		found := make([]int32, b.Len)
		keys.Find(b.Pick(q.Columns, keys.Fields), found)
		for row, key := range found {
			if byKey[key] != miss {
				return nil, nil, errs.Invalid("more than one row has the key at position %d of the lookup; "+
					"an aligned lookup needs (%s) to be unique, so add key columns or leave it unaligned",
					key, strings.Join(types.Names(keys.Fields), ", "))
			}
			byKey[key] = vec.Ref{Part: int32(part), Row: int32(row)}
		}
		held = append(held, vec.Batch{Len: b.Len, Columns: b.Columns[:wanted]})
	}
	nulls := vec.Batch{Len: 1}
	for _, f := range q.Columns[:wanted] {
		nulls.Columns = append(nulls.Columns, vec.AllNull(nil, f.Type, 1))
	}
	last := make([]int32, len(byKey))
	keys.Find(keys.Columns, last)
	order = make([]vec.Ref, len(last))
	for i, key := range last {
		order[i] = byKey[key]
	}
	return append(held, nulls), order, nil
}

// collect returns all the batches of a stream on the heap.
func collect(s Stream) (batches []vec.Batch, err error) {
	err = Drain(s, func(c Chunk) error {
		batches = append(batches, c.Batch)
		return nil
	})
	return batches, err
}
