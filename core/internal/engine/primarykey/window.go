package primarykey

import (
	"slices"
	"sync/atomic"

	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// selection is some rows of a file, by position.
type selection struct {
	*file
	rows rowset.Set
}

func whole(f *file) selection { return selection{f, rowset.Set{{End: f.Rows}}} }

// window is the keys from lo up to hi of one section. It holds every record of those keys,
// so windows merge independently, and in parallel. Its selections reach a little past its bounds.
type window struct {
	selections []selection
	lo, hi     key // nil for no bound
}

// sweep cuts a section into windows of about a batch of records, by walking the
// fences of its files in key order. It reads a file's fences when it comes to the file.
type sweep struct {
	*reader
	oneWindow bool
	pending   []selection // ascending by first key
	active    []*cursor
	lo        key
}

type cursor struct {
	selection
	fences []key
	stride int64 // the rows between two fences
	weight int64 // of a row; those of a batch weigh query.MaxBatchRows
	passed int   // fences below the end of the window
	from   int64 // the first row that the window may hold
}

// fewRows are read in one window, however wide they are.
const fewRows = 16

func (r *reader) newSweep(section []selection) (*sweep, error) {
	rows := rowsOf(section)
	s := &sweep{reader: r, pending: section, oneWindow: rows <= fewRows}
	if s.oneWindow || rows > query.MaxBatchRows {
		return s, nil
	}
	// Each file is weighed by itself: a small one may hold the widest rows, well compressed.
	var weight atomic.Int64
	err := r.eachFile(len(section), func(i int) error {
		batch, err := r.batchRows(section[i].file)
		if err == nil {
			weight.Add(section[i].rows.Count() * (query.MaxBatchRows / batch))
		}
		return err
	})
	s.oneWindow = weight.Load() <= query.MaxBatchRows
	return s, err
}

func (s *sweep) newCursor(of selection) (*cursor, error) {
	batch, err := s.batchRows(of.file)
	if err != nil {
		return nil, err
	}
	c := &cursor{selection: of, stride: min(max(batch/32, 1), widestStride), weight: query.MaxBatchRows / batch}
	c.fences, err = s.fences(of.file, c.stride)
	return c, err
}

func rowsOf(selections []selection) (rows int64) {
	for _, s := range selections {
		rows += s.rows.Count()
	}
	return rows
}

func (s *sweep) done() bool { return len(s.pending)+len(s.active) == 0 }

func (s *sweep) next() (window, error) {
	if s.oneWindow {
		w := window{selections: s.pending}
		s.pending = nil
		return w, nil
	}
	hi, err := s.advance()
	if err != nil {
		return window{}, err
	}
	w := window{lo: s.lo, hi: hi}
	for _, c := range s.active {
		end := int64(c.passed) * c.stride
		if rows := c.rows.Clip(rowset.Range{Start: c.from, End: end}); rows != nil {
			w.selections = append(w.selections, selection{c.file, rows})
		}
		c.from = max(end-c.stride, 0)
	}
	s.active = slices.DeleteFunc(s.active, func(c *cursor) bool { return hi == nil || c.max.compare(hi) < 0 })
	s.lo = hi
	return w, nil
}

// advance passes fences until a batch of rows lies behind them, and returns the next one, or nil at the end.
func (s *sweep) advance() (key, error) {
	var last key
	for weight := int64(0); ; {
		var least *cursor
		for _, c := range s.active {
			if c.passed < len(c.fences) && (least == nil || c.fences[c.passed].compare(least.fences[least.passed]) < 0) {
				least = c
			}
		}
		if len(s.pending) > 0 && (least == nil || s.pending[0].min.compare(least.fences[least.passed]) <= 0) {
			c, err := s.newCursor(s.pending[0])
			if err != nil {
				return nil, err
			}
			s.active, s.pending = append(s.active, c), s.pending[1:]
			continue
		}
		if least == nil {
			return nil, nil
		}
		fence, start := least.fences[least.passed], int64(least.passed)*least.stride
		if weight >= query.MaxBatchRows && fence.compare(last) > 0 {
			return fence, nil
		}
		weight += least.weight * least.rows.Clip(rowset.Range{Start: start, End: start + least.stride}).Count()
		last = fence
		least.passed++
	}
}

// load reads the columns that a merge needs, for the live rows of s that lie in w and
// that narrow keeps. Narrow, which may be nil, sees the key columns.
func (r *reader) load(a *vec.Arena, w window, s selection, narrow func(*fileRun) error) (*fileRun, error) {
	run, err := r.openLive(s.file, s.rows)
	if err != nil || run.Len == 0 {
		return run, err
	}
	if w.lo != nil || w.hi != nil || narrow != nil {
		if err := run.Load(a, r.keyColumns()); err != nil {
			return nil, err
		}
		start, end, columns := 0, run.Len, run.Columns[:len(r.format.Key)]
		if w.lo != nil {
			start = search(columns, w.lo, false)
		}
		if w.hi != nil {
			end = search(columns, w.hi, false)
		}
		if start > end {
			return nil, disorder(s.file)
		}
		run.slice(start, end)
	}
	r.metrics.RowsRead.Add(int64(run.Len))
	if narrow != nil && run.Len > 0 {
		err = narrow(run)
	}
	if err != nil || run.Len == 0 {
		return run, err
	}
	return run, run.Load(a, mergetree.Leading(r.format.Needed))
}

// mergeWindow merges the records of a window. The result lives in a.
func (r *reader) mergeWindow(a *vec.Arena, w window, narrow func(*fileRun) error, task mergetree.Task) (mergetree.Merged, error) {
	runs := make([]*fileRun, len(w.selections))
	err := r.eachFile(len(runs), func(i int) (err error) {
		runs[i], err = r.load(a, w, w.selections[i], narrow)
		return err
	})
	if err != nil {
		return mergetree.Merged{}, err
	}
	return r.merge(runs, task)
}

// halves divides a window whose records proved too wide for one batch. It returns nil if that has too few keys.
func (r *reader) halves(w window) ([]window, error) {
	a, keysOnly := vec.Scratch(), r.view.reader(r.ctx)
	defer a.Free()
	var middle key
	most := 0
	for _, s := range w.selections {
		run, err := keysOnly.load(a, w, s, nil)
		if err != nil {
			return nil, err
		}
		if columns := run.Columns[:len(r.format.Key)]; run.Len > most {
			if k := keyAt(columns, run.Len/2); k.compare(keyAt(columns, 0)) > 0 {
				middle, most = k, run.Len
			}
		}
	}
	if middle == nil {
		return nil, nil
	}
	return []window{{w.selections, w.lo, middle}, {w.selections, middle, w.hi}}, nil
}
