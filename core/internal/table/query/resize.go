package query

import (
	"errors"
	"io"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/vec"
)

// resized copies the rows of a stream into batches of one size.
type resized struct {
	Stream
	size     int
	newArena func() *vec.Arena
	rest     Chunk // of the last batch read
}

// Resize yields the rows of s in batches of exactly size rows, but for the last.
func Resize(s Stream, size int, newArena func() *vec.Arena) Stream {
	return &resized{Stream: s, size: size, newArena: newArena}
}

func (s *resized) Next() (Chunk, error) {
	var pieces []vec.Batch
	var used []Chunk
	defer func() { Free(used) }()
	for missing := s.size; missing > 0; {
		if s.rest.Len == 0 {
			used, s.rest = append(used, s.rest), Chunk{}
			c, err := s.Stream.Next()
			if errors.Is(err, io.EOF) && pieces != nil {
				break
			}
			if err != nil || c.Len == s.size && pieces == nil {
				return c, err
			}
			s.rest = c
		}
		n := min(missing, s.rest.Len)
		pieces, missing = append(pieces, s.rest.Slice(0, n)), missing-n
		s.rest.Batch = s.rest.Slice(n, s.rest.Len)
	}
	a := s.newArena()
	b, err := vec.ConcatBatches(a, pieces)
	if err == nil {
		return Chunk{b, a}, nil
	}
	a.Free()
	if errors.Is(err, vec.ErrTooLarge) {
		err = errs.Invalid("a column of %s exceeds the 2 GiB that one batch holds; choose a smaller batch size", Counted(int64(s.size), "row"))
	}
	return Chunk{}, err
}

func (s *resized) Close() {
	s.rest.Arena.Free()
	s.rest = Chunk{}
	s.Stream.Close()
}
