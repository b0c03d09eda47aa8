package s3store

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"paimonidx/core/internal/base/errs"
)

// maxBatch is the most keys that DeleteObjects takes.
const maxBatch = 1000

func (s *store) Remove(ctx context.Context, location string) error {
	o, err := s.beginWrite(ctx, location)
	if err != nil {
		return err
	}
	return s.remove(ctx, o)
}

func (s *store) remove(ctx context.Context, o object) error {
	err := s.do(ctx, "remove", o, 0, func(ctx context.Context, prepare option) error {
		_, err := s.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key}, prepare)
		return err
	})
	if errors.Is(err, errs.ErrNotFound) {
		return nil
	}
	return err
}

func (s *store) RemoveBatch(ctx context.Context, locations []string) (left []string, err error) {
	var batch []s3types.ObjectIdentifier
	sent := map[string]string{} // key to location
	for _, location := range locations {
		o, err := parseLocation(location)
		if err != nil || o.bucket != s.root.bucket || strings.ContainsFunc(o.key, unsafeInXML) {
			left = append(left, location)
			continue
		}
		if _, err := s.beginWrite(ctx, location); err != nil {
			return nil, err
		}
		batch, sent[o.key] = append(batch, s3types.ObjectIdentifier{Key: &o.key}), location
	}
	deleted, err := s.deleteObjects(ctx, batch)
	if err != nil {
		return nil, err
	}
	for _, d := range deleted {
		delete(sent, aws.ToString(d.Key))
	}
	return slices.AppendSeq(left, maps.Values(sent)), nil
}

// unsafeInXML is true of a character that the request's encoder may replace, which would name another object.
func unsafeInXML(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }

// deleteObjects confirms nothing on a store that lacks the call, or a policy that denies it.
func (s *store) deleteObjects(ctx context.Context, batch []s3types.ObjectIdentifier) (deleted []s3types.DeletedObject, err error) {
	if len(batch) == 0 {
		return nil, nil
	}
	request := s3.DeleteObjectsInput{Bucket: &s.root.bucket, Delete: &s3types.Delete{Objects: batch}}
	err = s.do(ctx, "remove files of", s.root, 0, func(ctx context.Context, prepare option) error {
		// The SDK sends a CRC32, but many S3-compatible stores insist on Content-MD5.
		reply, err := s.DeleteObjects(ctx, &request, prepare, s3.WithAPIOptions(smithyhttp.AddContentChecksumMiddleware))
		if err == nil {
			deleted = reply.Deleted
		}
		return err
	})
	switch statusOf(err) {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return nil, nil
	}
	if errors.Is(err, errs.ErrNotFound) {
		return nil, nil
	}
	return deleted, err
}
