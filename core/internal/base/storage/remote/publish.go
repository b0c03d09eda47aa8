package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// Publish sends the store's create-if-absent. The object that this finds may be
// that of an earlier attempt whose reply was lost, so it is read to see whose it is.
func (s *Store) Publish(ctx context.Context, location string, data []byte) error {
	o, err := s.BeginWrite(ctx, location)
	if err == nil {
		err = s.checkConditions(ctx)
	}
	if err != nil {
		return storage.NotPublished(err)
	}
	writer := uuid.NewString()
	inDoubt, err := s.put(ctx, o, data, writer)
	if failureOf(err).Cause == Exists {
		var ours bool
		if ours, err = s.wrote(ctx, o, data, writer, inDoubt); err == nil && !ours {
			return errs.AlreadyExists("%s already exists", o)
		}
	} else if !inDoubt {
		return storage.NotPublished(err)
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

// wrote reports whether an object is this writer's.
func (s *Store) wrote(ctx context.Context, o Object, data []byte, writer string, inDoubt bool) (ours bool, err error) {
	err = s.Do(ctx, "read", o, len(data), func(ctx context.Context, d Driver) error {
		return d.Get(ctx, o, Range{}, func(c Content) error {
			var author string
			found, err := io.ReadAll(c.Body)
			if err == nil && c.Writer != nil {
				author, err = c.Writer()
			}
			// Where a store drops metadata, the content has to decide.
			ours = author == writer || author == "" && inDoubt && bytes.Equal(found, data)
			return err
		})
	})
	return ours, err
}

// put is Driver.Put with retries. It reports whether an attempt that failed may have written the object all the same.
func (s *Store) put(ctx context.Context, o Object, data []byte, writer string) (inDoubt bool, err error) {
	sent := false
	err = s.Do(ctx, "write", o, len(data), func(ctx context.Context, d Driver) error {
		if sent {
			if err := storage.CheckResend(ctx); err != nil {
				inDoubt = true // so that the caller looks, and does not take this for the store's last word
				return errs.Storage("cannot write %s: a put failed, and must not be sent again: %s", o, err.Error())
			}
		}
		sent = true
		err := d.Put(ctx, o, data, writer)
		f := failureOf(err)
		inDoubt = inDoubt || err != nil && f.Cause != Exists && !f.hadNoEffect()
		return err
	})
	return inDoubt, err
}

// BeginWrite is the first step of each change: it refuses a store on which commits would not be safe.
func (s *Store) BeginWrite(ctx context.Context, location string) (Object, error) {
	o, err := s.Locate(location)
	if err != nil {
		return o, err
	}
	if s.pending.discard(ctx, o); ctx.Err() != nil {
		return o, ctx.Err()
	}
	if s.forget(o); s.access.Serialized {
		return o, nil
	}
	return o, s.checkConditions(ctx)
}

// checkConditions probes the store once.
func (s *Store) checkConditions(ctx context.Context) error {
	s.probeMu.Lock()
	defer s.probeMu.Unlock()
	if !s.probed {
		// The caller's check is about its own file.
		err := s.probe(storage.BeforeResend(ctx, func(context.Context) error { return nil }))
		if err != nil && !errors.Is(err, errs.ErrUnsupported) {
			return err
		}
		s.probed, s.refusal = true, err
	}
	return s.refusal
}

// probe checks that a create-if-absent fails on an object that exists.
func (s *Store) probe(ctx context.Context) error {
	o := s.root
	o.Key = o.Prefix() + ".conditional-put-" + uuid.NewString() + ".tmp"
	defer s.cleanUp(ctx, o, func(ctx context.Context, d Driver) error { return d.Delete(ctx, o) })
	if _, err := s.put(ctx, o, []byte("1"), ""); err != nil {
		return err
	}
	_, err := s.put(ctx, o, []byte("2"), "probe")
	fault := "rejects"
	switch f := failureOf(err); {
	case f.Cause == Exists:
		return nil
	case err == nil:
		fault = "ignores"
	case f.Cause != Other || !slices.Contains([]int{http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotImplemented}, f.Status):
		return err
	}
	return errs.Unsupported("cannot write to %s: the store %s %s, without which two writers could overwrite each other's "+
		"commit; it can only be read, or written through a catalog that decides between writers", s.root, fault, s.service.Condition)
}
