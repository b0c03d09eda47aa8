package keys

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Sorted is rows in the order of key and id. Drain reads it.
type Sorted struct {
	codec *Codec
	err   error // of the types
	rows  int64
	merge *merge
	next  func() ([]*vec.Vector, []int64, error)
}

// SortedFrom wraps rows that arrive in order; next returns io.EOF after the last.
// They can be drained once, and disorder is then errs.ErrInvalidInput.
func SortedFrom(ts []*types.Type, next func() (columns []*vec.Vector, ids []int64, err error)) *Sorted {
	codec, err := NewCodec(ts)
	return &Sorted{codec: codec, err: err, rows: -1, next: next}
}

// Len returns the number of rows, or -1 if it is unknown.
func (s *Sorted) Len() int64 { return s.rows }

// Spilled reports whether the rows were too many for memory.
func (s *Sorted) Spilled() bool { return s.merge != nil && s.merge.file.Used() }

// Drain passes the rows, a piece at a time, first to prepare, on several
// goroutines, and then to consume, one call after another and in order. Both get the
// same T, which is reused, as the Entries are, once consume has returned.
func Drain[T any](ctx context.Context, s *Sorted, prepare func(*Entries, *T), consume func(*Entries, *T) error) error {
	if s.merge == nil {
		var prepared T
		return s.drainStream(ctx, func(e *Entries) error {
			prepare(e, &prepared)
			return consume(e, &prepared)
		})
	}
	type worker struct {
		pieceSorter
		prepared T
	}
	var workers []worker
	m := s.merge
	cursors := make([]cursor, len(m.runs))
	for _, ends := range m.windows {
		vec.Reclaim(m.memory)
		if err := m.advance(ctx, cursors, ends); err != nil {
			return err
		}
		// Spare workers keep the cores busy while others wait for their turn or for the disk.
		for len(workers) < min(len(ends), par.Cores()+2) {
			workers = append(workers, worker{})
		}
		err := inOrder(ctx, workers, len(ends), func(w *worker, i int) {
			if w.sort(s.codec, m.layout, cursors, i); w.entries.Len() > 0 {
				prepare(&w.entries, &w.prepared)
			}
		}, func(w *worker) error {
			if w.entries.Len() == 0 {
				return nil
			}
			return consume(&w.entries, &w.prepared)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inOrder runs n jobs on workers: their first steps side by side, their second steps in turn.
func inOrder[W any](ctx context.Context, workers []W, n int, first func(w *W, job int), second func(w *W) error) error {
	var (
		mu         sync.Mutex
		moved      = sync.Cond{L: &mu}
		next, turn int
		failed     bool
	)
	run := func(w *W, job int) error {
		first(w, job)
		mu.Lock()
		for turn != job && !failed {
			moved.Wait()
		}
		skip := failed
		mu.Unlock()
		if err := ctx.Err(); err != nil || skip {
			return err
		}
		return second(w)
	}
	return par.EachOn(ctx, len(workers), len(workers), func(i int) (err error) {
		mu.Lock()
		defer mu.Unlock()
		for next < n && !failed {
			job := next
			next++
			mu.Unlock()
			err = par.Safely(func() error { return run(&workers[i], job) })
			mu.Lock()
			turn, failed = turn+1, failed || err != nil
			moved.Broadcast()
		}
		return err
	})
}

// streamPieceSize is the size in bytes of the records that make one piece of a stream.
const streamPieceSize = 1 << 20

func (s *Sorted) drainStream(ctx context.Context, consume func(*Entries) error) error {
	if s.err != nil {
		return s.err
	}
	var (
		piece   records
		entries Entries
		last    []byte
	)
	for {
		columns, ids, err := s.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for row := 0; err == nil && row < len(ids); {
			for piece.reset(); row < len(ids) && len(piece.data) < streamPieceSize; row++ {
				start := len(piece.data)
				if err := piece.addKey(columns, row, ids[row]); err != nil {
					return err
				}
				body := bodyAt(piece.data, start)
				if ids[row] < 0 || bytes.Compare(last, body) >= 0 {
					return errs.Invalid("index rows must ascend by key and then by row id, and row id %d does not", ids[row])
				}
				last = append(last[:0], body...)
			}
			entries.fromRecords(s.codec, &piece)
			if err = ctx.Err(); err == nil {
				err = consume(&entries)
			}
		}
		if err != nil {
			return err
		}
	}
}
