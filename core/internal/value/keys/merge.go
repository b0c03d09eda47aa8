package keys

import (
	"bytes"
	"context"
	"slices"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/vec"
)

// merge is the plan for reading a sorter's runs in order. The keys are cut into
// pieces, and consecutive pieces form a window, whose spilled rows are read together.
type merge struct {
	runs   []*run
	file   *spill.File
	memory budget.Limit
	layout layout // fits every run
	// windows lists, for each piece, the sample key before which it ends. The last is nil.
	windows [][][]byte
}

const (
	minSliceBytes = 512      // that a piece takes from the average run
	spillReadSize = 64 << 10 // that a window reads from the average run
	minWindowSize = 32 << 20
)

func (s *Sorter) planMerge() *merge {
	m := &merge{runs: s.runs, file: &s.file, memory: budget.Limit(s.memory)}
	if len(s.runs) == 0 {
		return m
	}
	if s.packed {
		m.layout = commonLayout(s.runs)
	}
	pieceSize := max(s.runRows*limbSize/4, len(s.runs)*minSliceBytes)
	windowSize := s.memory
	if s.file.Used() {
		windowSize = min(s.memory/4, max(minWindowSize, int64(len(s.runs))*spillReadSize))
	}

	var samples []*sample
	for _, r := range s.runs {
		for i := range r.samples {
			samples = append(samples, &r.samples[i])
		}
	}
	slices.SortFunc(samples, func(x, y *sample) int { return bytes.Compare(x.key, y.key) })
	var ends [][]byte
	inPiece, inWindow := 0, int64(0)
	for _, sample := range samples {
		if inPiece += sample.weight; inPiece < pieceSize {
			continue
		}
		ends, inWindow, inPiece = append(ends, sample.key), inWindow+int64(inPiece), 0
		if inWindow >= windowSize {
			m.windows, ends, inWindow = append(m.windows, ends), nil, 0
		}
	}
	m.windows = append(m.windows, append(ends, nil))
	return m
}

// cursor is the place of a merge in one run.
type cursor struct {
	view     run   // the run, or what the window needs of a spilled one
	consumed int   // bytes of a spilled run before the view
	cuts     []int // the row of the view at which each of the window's pieces starts, and the last ends
}

// advance moves the cursors on to the next window.
func (m *merge) advance(ctx context.Context, cursors []cursor, ends [][]byte) error {
	return par.Each(ctx, len(cursors), func(i int) error {
		r, c := m.runs[i], &cursors[i]
		row := 0
		if len(c.cuts) > 0 {
			row = c.cuts[len(c.cuts)-1]
		}
		if r.spilled {
			c.consumed, row = c.consumed+c.view.offset(row), 0
			if err := m.load(r, c, ends[len(ends)-1]); err != nil {
				return err
			}
		} else {
			c.view = *r
		}
		c.cuts = append(c.cuts[:0], row)
		step := 1 + (c.view.rows()-row)/len(ends)
		for _, end := range ends {
			row = c.view.seek(end, row, step)
			c.cuts = append(c.cuts, row)
		}
		return nil
	})
}

// load reads the rows of a spilled run that may lie before end.
func (m *merge) load(r *run, c *cursor, end []byte) error {
	size := r.offsetLimit(end) - c.consumed
	// Sorted input gives each window to a few runs, which must not all keep its memory.
	if cap(c.view.data) > 4*size {
		c.view = run{}
	}
	v := &c.view
	v.layout, v.data, v.starts = r.layout, resized(v.data, size), v.starts[:0]
	if err := m.file.ReadAt(v.data, r.spilledAt+int64(c.consumed)); err != nil {
		return err
	}
	if r.layout.limbs == 0 {
		v.findStarts(0)
	}
	return nil
}

// pieceSorter is one worker's memory for sorting pieces.
type pieceSorter struct {
	words, scratch []uint64
	values         []int64
	records        records
	sorter         recordSorter
	entries        Entries
}

// sort fills p.entries with piece i of the window that the cursors are at.
func (p *pieceSorter) sort(codec *Codec, y layout, cursors []cursor, i int) {
	if y.limbs == 0 {
		p.records.reset()
		for c := range cursors {
			view, cuts := &cursors[c].view, cursors[c].cuts
			start := len(p.records.data)
			p.records.data = append(p.records.data, view.data[view.offset(cuts[i]):view.offset(cuts[i+1])]...)
			p.records.findStarts(start)
		}
		if len(cursors) > 1 {
			p.sorter.sort(&p.records)
		}
		p.entries.fromRecords(codec, &p.records)
		return
	}
	rows := 0
	for c := range cursors {
		rows += cursors[c].cuts[i+1] - cursors[c].cuts[i]
	}
	p.words, p.scratch = resized(p.words, rows*y.limbs), resized(p.scratch, rows*y.limbs)
	p.values = resized(p.values, min(rows, packStep))
	rest := p.words
	for c := range cursors {
		view, cuts := &cursors[c].view, cursors[c].cuts
		size := (cuts[i+1] - cuts[i]) * y.limbs
		y.repack(rest[:size], vec.View[uint64](view.data[view.offset(cuts[i]):view.offset(cuts[i+1])]), view.layout, p.values)
		rest = rest[size:]
	}
	sortLimbs(p.words, p.scratch, y.limbs)
	p.entries.fromWords(codec, y, p.words, vec.View[int64](vec.Raw(p.scratch)))
}
