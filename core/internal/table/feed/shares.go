package feed

import (
	"errors"
	"io"

	"paimonidx/core/internal/value/expr"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/vec"
)

// divided is the rows of one side of a step, by share.
type divided struct {
	*spill.Store
	filled map[int64]bool
}

func (d divided) add(share int64, b vec.Batch) error {
	d.filled[share] = true
	return d.Add(share, b)
}

// window is the rows of a share that are in memory, which are all of them unless very many have the same key.
type window struct {
	unmatched
	rest *spill.Reader // nil once it is used up
}

func (d divided) open(share int64) *window {
	if !d.filled[share] {
		return &window{}
	}
	return &window{rest: d.Read(share)}
}

// slide drops the rows that were matched, and reads on until it holds limit bytes. It reports whether it got any.
func (w *window) slide(limit int64) (got bool, err error) {
	if w.rest == nil {
		return false, nil
	}
	var batches []vec.Batch
	var size int64
	if len(w.rows) > 0 {
		kept, err := vec.TakeBatch(nil, w.Batch, w.rows)
		if err != nil {
			return false, err
		}
		batches, size = append(batches, kept), kept.Size()
	}
	for w.rest != nil && size < limit {
		switch b, err := w.rest.Next(); {
		case errors.Is(err, io.EOF):
			w.rest = nil
		case err != nil:
			return false, err
		default:
			batches, size, got = append(batches, b), size+b.Size(), true
		}
	}
	if got {
		w.Batch, err = vec.ConcatBatches(nil, batches)
		w.rows = expr.AllRows(w.Len)
	}
	return got, err
}
