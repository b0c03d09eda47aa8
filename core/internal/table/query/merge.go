package query

import (
	"errors"
	"io"
	"slices"

	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/vec"
)

// run is sorted rows: some blocks in memory, followed by the spilled ones.
type run struct {
	loaded  []vec.Batch
	spilled []block
	largest int64 // the most that one block takes while it is sorted
}

// block locates an encoded batch in the spill file.
type block struct {
	offset int64
	length int
}

// merge merges runs in rounds, so that it works on columns as a sort does. Each round loads some blocks of
// every run. The earliest row that is the last loaded of an unfinished run is the bound: all up to it are final.
type merge struct {
	*sorter
	file     *spill.File
	runs     []*run
	newArena func() *vec.Arena
	round    Stream
}

// merged yields the rows of runs in order. Of two rows that tie, that of the earlier run comes first.
func (s *sorter) merged(file *spill.File, runs []*run, newArena func() *vec.Arena) Stream {
	return &merge{sorter: s, file: file, runs: slices.Clone(runs), newArena: newArena, round: s.sorted(nil, newArena)}
}

func (m *merge) Next() (Chunk, error) {
	for {
		c, err := m.round.Next()
		if !errors.Is(err, io.EOF) {
			return c, err
		}
		m.round.Close()
		if m.runs = slices.DeleteFunc(m.runs, func(r *run) bool { return len(r.loaded)+len(r.spilled) == 0 }); len(m.runs) == 0 {
			return Chunk{}, io.EOF
		}
		if err := m.startRound(); err != nil {
			return Chunk{}, err
		}
	}
}

func (m *merge) startRound() error {
	for _, r := range m.runs {
		if err := m.fill(r, m.memory.Order()/2/int64(len(m.runs))); err != nil {
			return err
		}
	}
	blocks, bounding, err := m.blocksToBound()
	if err != nil {
		return err
	}
	var held []vec.Batch
	bound := vec.Ref{Part: -1}
	for i, r := range m.runs {
		if held = append(held, r.loaded[:blocks[i]]...); i == bounding {
			bound = vec.Ref{Part: int32(len(held) - 1), Row: int32(held[len(held)-1].Len - 1)}
		}
	}
	order, err := m.order(held)
	if err != nil {
		return err
	}
	if bounding >= 0 {
		order = order[:slices.Index(order, bound)+1]
	}
	final := make([]int, len(held))
	for _, ref := range order {
		final[ref.Part]++
	}
	for i, r := range m.runs {
		r.drop(final[:blocks[i]])
		final = final[blocks[i]:]
	}
	m.round = m.gathered(held, order, m.newArena)
	return nil
}

// fill loads blocks until a run has at least one, and about share bytes.
func (m *merge) fill(r *run, share int64) error {
	for _, b := range r.loaded {
		share -= m.bytesFor(b)
	}
	for ; len(r.spilled) > 0 && (share > 0 || len(r.loaded) == 0); r.spilled = r.spilled[1:] {
		data := make([]byte, r.spilled[0].length)
		if err := m.file.ReadAt(data, r.spilled[0].offset); err != nil {
			return err
		}
		b, err := vec.DecodeBatch(data, m.types)
		if err != nil {
			return err
		}
		r.loaded, share = append(r.loaded, b), share-m.bytesFor(b)
	}
	return nil
}

// blocksToBound returns how many blocks of each run begin before the bound, and the bound's run, or -1 if
// all rows are loaded. Leaving out the other blocks keeps runs that hardly overlap from being sorted again and again.
func (m *merge) blocksToBound() (blocks []int, bounding int, err error) {
	type edge struct {
		run  int
		last bool
	}
	var edges []edge
	var rows []vec.Batch
	for i, r := range m.runs {
		for _, b := range r.loaded {
			edges, rows = append(edges, edge{i, false}), append(rows, b.Slice(0, 1))
		}
		if b := r.loaded[len(r.loaded)-1]; len(r.spilled) > 0 {
			edges, rows = append(edges, edge{i, true}), append(rows, b.Slice(b.Len-1, b.Len))
		}
	}
	order, err := m.order(rows)
	blocks = make([]int, len(m.runs))
	for _, ref := range order {
		e := edges[ref.Part]
		if e.last {
			return blocks, e.run, nil
		}
		blocks[e.run]++
	}
	return blocks, -1, err
}

// drop takes so many rows off the start of each of the first blocks.
func (r *run) drop(rows []int) {
	for i, n := range rows {
		r.loaded[i] = r.loaded[i].Slice(n, r.loaded[i].Len)
	}
	r.loaded = slices.DeleteFunc(r.loaded, func(b vec.Batch) bool { return b.Len == 0 })
}

func (m *merge) Close() {
	m.round.Close()
	m.runs = nil
}
