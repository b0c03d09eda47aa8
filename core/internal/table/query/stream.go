package query

import (
	"errors"
	"io"
	"sync/atomic"

	"paimonidx/core/internal/value/vec"
)

// Stream yields the batches of a scan, none of them empty. It is for one goroutine.
type Stream interface {
	// Next returns io.EOF after the last batch.
	Next() (Chunk, error)
	Close()
}

// OnHeap is the arena source for batches that are kept: they live on the Go heap.
func OnHeap() *vec.Arena { return nil }

// Drain visits and frees every batch of s, and closes it.
func Drain(s Stream, visit func(Chunk) error) error {
	defer s.Close()
	for {
		c, err := s.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(c)
			c.Arena.Free()
		}
		if err != nil {
			return err
		}
	}
}

// limited ends a stream after some rows.
type limited struct {
	Stream
	left int64
}

// firstRows returns the first rows of s, or all if limit is nil.
func firstRows(s Stream, limit *int64) Stream {
	if limit == nil {
		return s
	}
	return &limited{s, *limit}
}

func (s *limited) Next() (Chunk, error) {
	if s.left == 0 {
		return Chunk{}, io.EOF
	}
	c, err := s.Stream.Next()
	if int64(c.Len) > s.left {
		c.Batch = c.Slice(0, int(s.left))
	}
	s.left -= int64(c.Len)
	return c, err
}

// Chunk is a batch with the arena that holds it, which may be nil. Its receiver frees the arena.
type Chunk struct {
	vec.Batch
	Arena *vec.Arena
}

// Metrics adds up the work of reading. Times are summed over the workers.
type Metrics struct {
	RowsRead, Pages, FilterNanos, FetchNanos atomic.Int64
}

// Free frees the arenas of chunks.
func Free(chunks []Chunk) {
	for _, c := range chunks {
		c.Arena.Free()
	}
}

// MaxBatchRows keeps a decoded column near the processor's caches.
const MaxBatchRows = 1 << 17
