package query

import (
	"context"
	"errors"
	"io"
	"slices"

	"paimonidx/core/internal/base/par"
)

// Job makes some consecutive batches of a stream.
type Job func() ([]Chunk, error)

// Divided is the error of a job whose rows proved too large for one batch. Its parts
// run in its place, each only when the consumer has taken the batches before it.
type Divided []Job

func (Divided) Error() string { return "the job was divided" }

// pipeline runs jobs ahead of its consumer and yields their batches in order.
// Only a window of jobs is in flight, which bounds the memory, and nothing waits
// on the consumer, so a stream that is dropped half read leaves no goroutine.
type pipeline struct {
	nextJob        func() (Job, error) // nil after the last
	cancel         context.CancelFunc
	window, widest int

	running []Job // each waits for its result
	ready   []Chunk
	err     error
}

// NewPipeline starts slowly if the consumer may stop early. It calls cancel when it is closed.
func NewPipeline(cancel context.CancelFunc, highLatency, mayStopEarly bool, nextJob func() (Job, error)) Stream {
	s := &pipeline{nextJob: nextJob, cancel: cancel, window: 1, widest: 2 * par.Cores()}
	if highLatency {
		s.widest *= 4
	}
	if !mayStopEarly {
		s.window = s.widest
	}
	return s
}

func (s *pipeline) Next() (Chunk, error) {
	for len(s.ready) == 0 && s.err == nil {
		if s.err = s.fill(); s.err != nil {
			break
		}
		wait := s.running[0]
		s.running = s.running[1:]
		s.ready, s.err = wait()
		if parts, ok := errors.AsType[Divided](s.err); ok {
			s.running, s.err = slices.Concat(parts, s.running), nil
		}
		s.window = min(2*s.window, s.widest)
	}
	if len(s.ready) == 0 {
		return Chunk{}, s.err
	}
	c := s.ready[0]
	s.ready = s.ready[1:]
	return c, nil
}

// fill starts jobs until the window is full. The one that the consumer needs at
// once runs on its goroutine, so a small query starts none.
func (s *pipeline) fill() error {
	for len(s.running) < s.window {
		next, err := s.nextJob()
		if err != nil {
			return err
		}
		if next == nil {
			break
		}
		if len(s.running) > 0 {
			next = par.Go(next).Wait
		}
		s.running = append(s.running, next)
	}
	if len(s.running) == 0 {
		return io.EOF
	}
	return nil
}

func (s *pipeline) Close() {
	s.cancel()
	for _, wait := range s.running {
		chunks, _ := wait()
		Free(chunks)
	}
	Free(s.ready)
	s.running, s.ready, s.err = nil, nil, context.Canceled
}
