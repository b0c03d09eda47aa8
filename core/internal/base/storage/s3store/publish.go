package s3store

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// writerKey names the user metadata by which Publish knows its own object.
const writerKey = "paimonidx-writer"

// Publish sends a put with "If-None-Match: *". By the S3 API reference it gets
//
//	200  the object is ours
//	412  the key exists, perhaps through an earlier attempt of ours whose reply was lost
//	409  a rival request was under way, and the put should be sent again
//
// So after a 412 the object is read, to see whose it is.
func (s *store) Publish(ctx context.Context, location string, data []byte) error {
	o, err := s.beginWrite(ctx, location)
	if err == nil {
		err = s.checkConditions(ctx)
	}
	if err != nil {
		return storage.NotPublished(err)
	}
	writer := uuid.NewString()
	attempts, err := s.putIfAbsent(ctx, o, data, writer)
	switch status := statusOf(err); {
	case attempts == 0, attempts == 1 && (status == http.StatusBadRequest || status == http.StatusForbidden):
		return storage.NotPublished(err)
	case status == http.StatusPreconditionFailed:
		var found []byte
		var metadata map[string]string
		found, metadata, err = s.get(ctx, o)
		// Where a store drops metadata, the content has to decide.
		ours := metadata[writerKey] == writer || metadata[writerKey] == "" && attempts > 1 && bytes.Equal(found, data)
		if err == nil && !ours {
			return errs.AlreadyExists("%s already exists", o)
		}
	}
	// Even a cancelled put may land, and only ErrStorage tells the caller so.
	switch {
	case err == nil || errors.Is(err, errs.ErrStorage):
		return err
	case errors.Is(err, errs.ErrNotFound):
		return errs.Storage("%s existed and is gone again, so it is unknown who wrote it", o)
	default:
		return errs.Storage("it is unknown whether %s was written: %w", o, err)
	}
}

func (s *store) putIfAbsent(ctx context.Context, o object, data []byte, writer string) (attempts int, err error) {
	err = s.do(ctx, "write", o, len(data), func(ctx context.Context, prepare option) error {
		if attempts > 0 {
			if err := storage.CheckResend(ctx); err != nil {
				return errs.Storage("cannot write %s: a put failed, and must not be sent again: %s", o, err.Error())
			}
		}
		attempts++
		_, err := s.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &o.bucket, Key: &o.key, Body: bytes.NewReader(data),
			IfNoneMatch: new("*"), Metadata: map[string]string{writerKey: writer},
		}, prepare)
		return err
	})
	return attempts, err
}

// beginWrite is the first step of each change: it refuses a store on which commits would not be safe.
func (s *store) beginWrite(ctx context.Context, location string) (object, error) {
	o, err := parseLocation(location)
	if err != nil {
		return o, err
	}
	if err := ctx.Err(); err != nil {
		return o, err
	}
	if s.forget(o); s.serialized {
		return o, nil
	}
	return o, s.checkConditions(ctx)
}

// checkConditions probes the store once.
func (s *store) checkConditions(ctx context.Context) error {
	s.probeMu.Lock()
	defer s.probeMu.Unlock()
	if !s.probed {
		err := s.probe(ctx)
		if err != nil && !errors.Is(err, errs.ErrUnsupported) {
			return err
		}
		s.probed, s.refusal = true, err
	}
	return s.refusal
}

// probe checks that a conditional put fails on an object that exists.
func (s *store) probe(ctx context.Context) error {
	o := object{s.root.bucket, s.root.prefix() + ".conditional-put-" + uuid.NewString() + ".tmp"}
	defer cleanUp(ctx, func(ctx context.Context) error { return s.remove(ctx, o) })
	if err := s.put(ctx, o, []byte("1")); err != nil {
		return err
	}
	_, err := s.putIfAbsent(ctx, o, []byte("2"), "probe")
	fault := "rejects"
	switch status := statusOf(err); {
	case status == http.StatusPreconditionFailed:
		return nil
	case err == nil:
		fault = "ignores"
	case status != http.StatusBadRequest && status != http.StatusMethodNotAllowed && status != http.StatusNotImplemented:
		return err
	}
	return errs.Unsupported("cannot write to %s: the store %s conditional puts (If-None-Match), without which two writers "+
		"could overwrite each other's commit; it can only be read", s.root, fault)
}

// cleanUp runs remove for a short while, even after ctx is cancelled. What it leaves behind is harmless.
func cleanUp(ctx context.Context, remove func(context.Context) error) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_ = remove(ctx)
}
