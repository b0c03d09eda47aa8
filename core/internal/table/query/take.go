package query

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"sync/atomic"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Take chooses rows by their positions, from 0, in a scan of all rows.
type Take struct {
	Positions []int64
	// Sample, in place of Positions, is how many distinct ones to draw with Seed.
	Sample int64
	Seed   uint64
}

// Keyed is a plan whose parts hold each key once, and yield their rows in the order of their keys.
type Keyed interface {
	KeyFields() []types.Field
	// OnlyKeys returns the plan of those rows of a part that have one of the keys.
	OnlyKeys(part int, keys *KeySet) Plan
}

// among returns the positions to take from so many rows.
func (t *Take) among(rows int64) ([]int64, error) {
	if t.Sample == 0 {
		if i := slices.IndexFunc(t.Positions, func(at int64) bool { return at < 0 || at >= rows }); i >= 0 {
			return nil, errs.Invalid("there is no row at position %d: the table has %s, numbered from 0",
				t.Positions[i], Counted(rows, "row"))
		}
		return t.Positions, nil
	}
	// The start of a Fisher-Yates shuffle, which stores only the entries that it has moved.
	random := rand.New(rand.NewPCG(t.Seed, 0)) //nolint:gosec // a seed must repeat its sample
	drawn, moved := make([]int64, min(t.Sample, rows)), map[int64]int64{}
	for i := range int64(len(drawn)) {
		j := i + random.Int64N(rows-i)
		drawn[i], moved[j] = j+moved[j], i+moved[i]-j
	}
	return drawn, nil
}

// partStarts holds the position at which each part of a view's full scan begins, and then the number of rows.
type partStarts struct{ atomic.Pointer[[]int64] }

// numberParts counts the rows of each part, once for a view. Only records that must be merged are read for that.
func (s *Scan) numberParts(ctx context.Context, p Divisible) ([]int64, error) {
	known := view.Attached(s.View, func(*view.View) *partStarts { return new(partStarts) })
	if starts := known.Load(); starts != nil {
		return *starts, nil
	}
	starts := make([]int64, p.Parts()+1)
	err := par.EachOn(ctx, s.workers(), p.Parts(), func(part int) (err error) {
		starts[part+1], err = CountRows(ctx, p.Narrow(part, part+1, nil), nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	for part := range p.Parts() {
		starts[part+1] += starts[part]
	}
	known.Store(&starts)
	return starts, nil
}

func (s *Scan) workers() int {
	if s.View.Meta.FS.Capabilities().HighLatency {
		return 8 * par.Cores()
	}
	return par.Cores()
}

// take reads each of the query's positions once, and lists the rows in the order asked for.
func (s *Scan) take(ctx context.Context, all Plan, m *Metrics) (held []vec.Batch, order []vec.Ref, err error) {
	p, ok := all.(Divisible)
	if !ok {
		return nil, nil, errs.Unsupported("changes have no positions")
	}
	starts, err := s.numberParts(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	asked, err := s.Query.Take.among(starts[p.Parts()])
	if err != nil {
		return nil, nil, err
	}
	ascending := slices.Compact(slices.Sorted(slices.Values(asked)))
	var parts []int
	var within [][]int64
	for _, at := range ascending {
		if len(parts) == 0 || at >= starts[parts[len(parts)-1]+1] {
			parts, within = append(parts, sort.Search(p.Parts(), func(i int) bool { return starts[i+1] > at })), append(within, nil)
		}
		last := len(parts) - 1
		within[last] = append(within[last], at-starts[parts[last]])
	}
	found := make([][]vec.Batch, len(parts))
	err = par.EachOn(ctx, s.workers(), len(parts), func(i int) error {
		part := parts[i]
		some, err := s.planAt(ctx, p, part, starts[part+1]-starts[part], within[i], m)
		if err == nil {
			found[i], err = collect(s.readWithBlobs(ctx, some, OnHeap, m))
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	held = slices.Concat(found...)
	refs := refsOf(held, len(ascending))
	if len(refs) != len(ascending) {
		return nil, nil, errs.Corrupt(s.View.Meta.Root, "its files hold %d of the %d rows that its metadata places there", len(refs), len(ascending))
	}
	order = make([]vec.Ref, len(asked))
	for i, at := range asked {
		rank, _ := slices.BinarySearch(ascending, at)
		order[i] = refs[rank]
	}
	return held, order, nil
}

// planAt returns the plan of the rows at ascending positions in a part that has count rows.
func (s *Scan) planAt(ctx context.Context, p Divisible, part int, count int64, positions []int64, m *Metrics) (Plan, error) {
	if rows, separable := p.Candidates(part); separable {
		g := s.View.GroupOf(rows[0].Start)
		live, err := g.Live(ctx, rows)
		if err != nil {
			return nil, err
		}
		if live == count { // so no record is a retraction
			rows, err = liveRowsAt(ctx, g, positions)
			return p.Narrow(part, part+1, rows), err
		}
	}
	// Only the merge tells which keys lie at the positions. The other columns are then read for just those,
	// unless a key may match more than itself, as the two zeros do.
	merged := pickingPlan{p.Narrow(part, part+1, nil), positions}
	keyed, ok := p.(Keyed)
	if !ok || slices.ContainsFunc(keyed.KeyFields(), func(f types.Field) bool { return f.Type.IsFloat() }) {
		return merged, nil
	}
	batches, err := collect(merged.Rows(ctx, keyed.KeyFields(), OnHeap, m))
	if err != nil || len(batches) == 0 {
		return merged, err
	}
	keys, err := vec.ConcatBatches(nil, batches)
	if err != nil {
		return nil, err
	}
	return keyed.OnlyKeys(part, NewKeySet(keyed.KeyFields(), keys.Columns)), nil
}

// liveRowsAt returns the rows of a group that have these ascending positions among its live ones.
func liveRowsAt(ctx context.Context, g *view.Group, positions []int64) (rowset.Set, error) {
	deleted, err := g.Deleted(ctx)
	if err != nil {
		return nil, err
	}
	rows := make([]int64, len(positions))
	for i, at := range positions {
		skipped := 0
		if deleted != nil {
			skipped = sort.Search(int(deleted.GetCardinality()), func(n int) bool { return deleted.Rank(uint32(at)+uint32(n)) <= uint64(n) })
		}
		rows[i] = g.Rows.Start + at + int64(skipped)
	}
	return rowset.FromIDs(rows), nil
}

// pickingPlan yields only the rows at some ascending positions of a plan, on the heap.
type pickingPlan struct {
	Plan
	positions []int64
}

func (p pickingPlan) Rows(ctx context.Context, columns []types.Field, _ func() *vec.Arena, m *Metrics) Stream {
	return &picking{Stream: p.Plan.Rows(ctx, columns, vec.Scratch, m), positions: p.positions}
}

type picking struct {
	Stream
	positions []int64 // still to come
	passed    int64
}

func (s *picking) Next() (Chunk, error) {
	for len(s.positions) > 0 {
		c, err := s.Stream.Next()
		if err != nil {
			return Chunk{}, err
		}
		var rows []int32
		for ; len(s.positions) > 0 && s.positions[0] < s.passed+int64(c.Len); s.positions = s.positions[1:] {
			rows = append(rows, int32(s.positions[0]-s.passed))
		}
		s.passed += int64(c.Len)
		b, err := vec.TakeBatch(nil, c.Batch, rows)
		if c.Arena.Free(); err != nil || len(rows) > 0 {
			return Chunk{Batch: b}, err
		}
	}
	return Chunk{}, io.EOF
}
