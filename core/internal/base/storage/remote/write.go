package remote

import (
	"context"
	"net/http"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
)

const (
	// defaultPartSize is above S3's least of 5 MiB. Its most of 10,000 parts then allows files of 80 GB.
	defaultPartSize = 8 << 20
	// partsInFlight bounds the parallel uploads of one file, and so its memory.
	partsInFlight = 4
)

func (s *Store) Replace(ctx context.Context, location string, data []byte) error {
	o, err := s.BeginWrite(ctx, location)
	if err == nil {
		_, err = s.put(ctx, o, data, "")
	}
	return err
}

func (s *Store) Create(ctx context.Context, location string) (storage.Writer, error) {
	o, err := s.BeginWrite(ctx, location)
	if err != nil {
		return nil, err
	}
	w := &writer{caller: ctx, store: s, object: o}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, nil
}

// writer sends a small file in one put, and a larger one in parts while it is being written.
type writer struct {
	caller context.Context // which an upload in the background needs beyond Close
	ctx    context.Context
	cancel context.CancelFunc
	store  *Store
	object Object

	buffer  []byte // the next part
	size    int64
	upload  *Upload
	sending []*par.Future[string] // oldest first
	sent    []string              // the parts' tags
	err     error                 // the first failure, after which the file cannot be finished
}

func (w *writer) Write(p []byte) (int, error) {
	done := 0
	for w.err == nil && done < len(p) {
		if len(w.buffer) == w.store.partSize {
			w.err = w.sendPart(false)
			continue
		}
		if w.buffer == nil && w.upload != nil {
			w.buffer = make([]byte, 0, w.store.partSize)
		}
		n := min(len(p)-done, w.store.partSize-len(w.buffer))
		w.buffer = append(w.buffer, p[done:done+n]...)
		done += n
	}
	w.size += int64(done)
	return done, w.err
}

// sendPart starts the upload of the buffer.
func (w *writer) sendPart(last bool) error {
	s, o := w.store, w.object
	if w.upload == nil {
		err := s.Do(w.ctx, "write", o, 0, func(ctx context.Context, d Driver) error {
			handle, err := d.StartUpload(ctx, o)
			if err == nil {
				w.upload = &Upload{o, handle}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	others := partsInFlight - 1
	if s.service.PartsInTurn {
		others = 0
	}
	if err := w.await(others); err != nil {
		return err
	}
	before := len(w.sent) + len(w.sending)
	upload, part := *w.upload, Part{Number: before + 1, Offset: int64(before) * int64(s.partSize), Data: w.buffer, Last: last}
	w.buffer = nil
	w.sending = append(w.sending, par.Go(func() (tag string, err error) {
		err = s.Do(w.ctx, "write", o, len(part.Data), func(ctx context.Context, d Driver) (err error) {
			tag, err = d.PutPart(ctx, upload, part)
			return err
		})
		return tag, err
	}))
	return nil
}

// await waits until no more than that many parts are under way.
func (w *writer) await(most int) error {
	for ; len(w.sending) > most; w.sending = w.sending[1:] {
		tag, err := w.sending[0].Wait()
		if err != nil {
			return err
		}
		w.sent = append(w.sent, tag)
	}
	return nil
}

func (w *writer) Close() error {
	err := w.err
	if err == nil {
		err = w.finish()
	}
	if err == nil {
		w.upload = nil
	}
	w.Abort()
	return err
}

func (w *writer) finish() error {
	s, o := w.store, w.object
	if w.upload == nil {
		if w.ctx.Err() == nil && s.putSoon(w.caller, o, w.buffer) {
			return nil
		}
		_, err := s.put(w.ctx, o, w.buffer, "")
		return err
	}
	if err := w.sendPart(true); err != nil {
		return err
	}
	if err := w.await(0); err != nil {
		return err
	}
	err := s.Do(w.ctx, "write", o, s.partSize, func(ctx context.Context, d Driver) error { return d.FinishUpload(ctx, *w.upload, w.sent) })
	// The upload is also gone if an earlier attempt completed it and the reply was lost.
	if failureOf(err).Status == http.StatusNotFound {
		if size, sizeErr := s.sizeOf(w.ctx, o); sizeErr == nil && size == w.size {
			return nil
		}
	}
	return err
}

func (w *writer) Abort() {
	w.cancel()
	for _, part := range w.sending {
		_, _ = part.Wait()
	}
	upload := w.upload
	w.buffer, w.sending, w.upload, w.err = nil, nil, nil, errs.Storage("%s is closed", w.object)
	if upload != nil {
		w.store.cleanUp(w.ctx, w.object, func(ctx context.Context, d Driver) error { return d.AbortUpload(ctx, *upload) })
	}
}
