package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core"
)

// stream is the Go side of an exported ArrowArrayStream.
type stream struct {
	schema *arrow.Schema
	cancel context.CancelFunc
	mu     sync.Mutex
	reader *core.Reader // nil once it has ended
	end    error        // io.EOF, or the failure that every later read repeats
}

var streams = newRegistry[*stream]("stream")

// exportStream opens a reader whose context outlives the call: the token can cancel it at any time, and SIGINT only
// while a call is waiting for it.
func exportStream(
	ctx context.Context, call *C.pidx_call, out *C.struct_ArrowArrayStream,
	open func(ctx context.Context) (*core.Reader, error),
) error {
	streamCtx, err := tokenContext(call)
	if err != nil {
		return err
	}
	streamCtx, cancel := context.WithCancel(streamCtx)
	defer context.AfterFunc(ctx, cancel)()
	reader, err := open(streamCtx)
	if err != nil {
		cancel()
		return err
	}
	handle := streams.add(&stream{schema: reader.Schema(), cancel: cancel, reader: reader})
	if !C.pidx_open_stream(out, handle) {
		return errors.Join(errNoMemory, closeStream(handle))
	}
	return nil
}

func (s *stream) next(ctx context.Context, out *C.struct_ArrowArray) error {
	defer context.AfterFunc(ctx, s.cancel)()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reader != nil {
		// After a panic too, the stream must not go on without the batch that it lost.
		err := catchPanic(func() error {
			batch, err := s.reader.Next()
			if err == nil {
				defer batch.Release()
				exportBatch(batch, out)
			}
			return err
		})
		if err != nil {
			s.finish(err)
		}
	}
	if s.end == io.EOF { //nolint:errorlint // a failure that wraps io.EOF is not the end of the rows
		return nil
	}
	return s.end
}

func (s *stream) finish(reason error) {
	if reader := s.reader; reader != nil {
		s.reader, s.end = nil, reason
		reader.Close()
	}
}

func closeStream(handle C.uintptr_t) error {
	s, err := streams.remove(handle)
	if err != nil {
		return err
	}
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(context.Canceled)
	return nil
}

//export goStreamSchema
func goStreamSchema(call *C.pidx_call, out *C.struct_ArrowSchema) {
	with(call, streams, func(_ context.Context, s *stream) error {
		exportSchema(s.schema, out)
		return nil
	})
}

//export goSetBatchSize
func goSetBatchSize(call *C.pidx_call, rows C.int64_t) {
	with(call, streams, func(_ context.Context, s *stream) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.reader == nil {
			return invalid("the stream has ended")
		}
		return s.reader.SetBatchSize(int(rows))
	})
}

//export goNextBatch
func goNextBatch(call *C.pidx_call, out *C.struct_ArrowArray) {
	with(call, streams, func(ctx context.Context, s *stream) error {
		err := s.next(ctx, out)
		// A ready batch is returned despite SIGINT, so cancel here, or a native consumer would read to the end.
		if interrupted(call) {
			s.cancel()
		}
		return err
	})
}

//export goCloseStream
func goCloseStream(call *C.pidx_call) {
	guard(call, func(context.Context) error { return closeStream(call.handle) })
}
