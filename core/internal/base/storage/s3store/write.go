package s3store

import (
	"bytes"
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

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

func (s *store) put(ctx context.Context, o object, data []byte) error {
	sent := false
	return s.do(ctx, "write", o, len(data), func(ctx context.Context, prepare option) error {
		if sent {
			if err := storage.CheckResend(ctx); err != nil {
				return errs.Storage("cannot write %s: a put failed, and must not be sent again: %s", o, err.Error())
			}
		}
		sent = true
		_, err := s.PutObject(ctx, &s3.PutObjectInput{Bucket: &o.bucket, Key: &o.key, Body: bytes.NewReader(data)}, prepare)
		return err
	})
}

func (s *store) Create(ctx context.Context, location string) (storage.Writer, error) {
	o, err := s.beginWrite(ctx, location)
	if err != nil {
		return nil, err
	}
	w := &writer{store: s, object: o}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, nil
}

// writer sends a small file in one put, and a larger one as a multipart upload while it is being written.
type writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	store  *store
	object object

	buffer   []byte // the next part
	size     int64
	uploadID *string
	sending  []*par.Future[s3types.CompletedPart] // oldest first
	sent     []s3types.CompletedPart
	err      error // the first failure, after which the file cannot be finished
}

func (w *writer) Write(p []byte) (int, error) {
	done := 0
	for w.err == nil && done < len(p) {
		if len(w.buffer) == w.store.partSize {
			w.err = w.sendPart()
			continue
		}
		if w.buffer == nil && w.uploadID != nil {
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
func (w *writer) sendPart() error {
	s, o := w.store, w.object
	if w.uploadID == nil {
		err := s.do(w.ctx, "write", o, 0, func(ctx context.Context, prepare option) error {
			request := s3.CreateMultipartUploadInput{Bucket: &o.bucket, Key: &o.key}
			reply, err := s.CreateMultipartUpload(ctx, &request, prepare)
			if err == nil {
				w.uploadID = reply.UploadId
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := w.await(partsInFlight - 1); err != nil {
		return err
	}
	data, uploadID, number := w.buffer, w.uploadID, int32(len(w.sent)+len(w.sending)+1)
	w.buffer = nil
	w.sending = append(w.sending, par.Go(func() (part s3types.CompletedPart, err error) {
		err = s.do(w.ctx, "write", o, len(data), func(ctx context.Context, prepare option) error {
			reply, err := s.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: &o.bucket, Key: &o.key, UploadId: uploadID, PartNumber: &number, Body: bytes.NewReader(data),
			}, prepare)
			if err == nil {
				part = s3types.CompletedPart{PartNumber: &number, ETag: reply.ETag}
			}
			return err
		})
		return part, err
	}))
	return nil
}

// await waits until no more than that many parts are under way.
func (w *writer) await(most int) error {
	for ; len(w.sending) > most; w.sending = w.sending[1:] {
		part, err := w.sending[0].Wait()
		if err != nil {
			return err
		}
		w.sent = append(w.sent, part)
	}
	return nil
}

func (w *writer) Close() error {
	err := w.err
	if err == nil {
		err = w.finish()
	}
	if err == nil {
		w.uploadID = nil
	}
	w.Abort()
	return err
}

func (w *writer) finish() error {
	s, o := w.store, w.object
	if w.uploadID == nil {
		return s.put(w.ctx, o, w.buffer)
	}
	if err := w.sendPart(); err != nil {
		return err
	}
	if err := w.await(0); err != nil {
		return err
	}
	err := s.do(w.ctx, "write", o, s.partSize, func(ctx context.Context, prepare option) error {
		_, err := s.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &o.bucket, Key: &o.key, UploadId: w.uploadID,
			MultipartUpload: &s3types.CompletedMultipartUpload{Parts: w.sent},
		}, prepare)
		return err
	})
	// The upload is also gone if an earlier attempt completed it and the reply was lost.
	if statusOf(err) == http.StatusNotFound {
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
	s, o, uploadID := w.store, w.object, w.uploadID
	w.buffer, w.sending, w.uploadID, w.err = nil, nil, nil, errs.Storage("%s is closed", o)
	if uploadID == nil {
		return
	}
	cleanUp(w.ctx, func(ctx context.Context) error {
		return s.do(ctx, "abort the upload of", o, 0, func(ctx context.Context, prepare option) error {
			request := s3.AbortMultipartUploadInput{Bucket: &o.bucket, Key: &o.key, UploadId: uploadID}
			_, err := s.AbortMultipartUpload(ctx, &request, prepare)
			return err
		})
	})
}
