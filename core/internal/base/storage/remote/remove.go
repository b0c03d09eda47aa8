package remote

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"paimonidx/core/internal/base/errs"
)

func (s *Store) Remove(ctx context.Context, location string) error {
	o, err := s.BeginWrite(ctx, location)
	if err != nil {
		return err
	}
	err = s.Do(ctx, "remove", o, 0, func(ctx context.Context, d Driver) error { return d.Delete(ctx, o) })
	if errors.Is(err, errs.ErrNotFound) {
		return nil
	}
	return err
}

// batchingStore is a store whose driver is a BatchDeleter.
type batchingStore struct{ *Store }

func (s batchingStore) RemoveBatch(ctx context.Context, locations []string) (left []string, err error) {
	sent := map[string]string{} // key to location
	for _, location := range locations {
		o, err := s.Locate(location)
		if err != nil || o.Bucket != s.root.Bucket || strings.ContainsFunc(o.Key, unsafeInXML) {
			left = append(left, location)
			continue
		}
		if _, err := s.BeginWrite(ctx, location); err != nil {
			return nil, err
		}
		sent[o.Key] = location
	}
	deleted, err := s.deleteBatch(ctx, slices.Sorted(maps.Keys(sent)))
	if err != nil {
		return nil, err
	}
	for _, key := range deleted {
		delete(sent, key)
	}
	return slices.AppendSeq(left, maps.Values(sent)), nil
}

// unsafeInXML is true of a character that the request's encoder may replace, which would name another object.
func unsafeInXML(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }

// deleteBatch confirms nothing on a store that lacks the call, or a policy that denies it.
func (s batchingStore) deleteBatch(ctx context.Context, keys []string) (deleted []string, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	err = s.Do(ctx, "remove files of", s.root, 0, func(ctx context.Context, d Driver) (err error) {
		deleted, err = d.(BatchDeleter).DeleteBatch(ctx, s.root.Bucket, keys)
		return err
	})
	switch failureOf(err).Status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return nil, nil
	}
	if errors.Is(err, errs.ErrNotFound) {
		return nil, nil
	}
	return deleted, err
}
