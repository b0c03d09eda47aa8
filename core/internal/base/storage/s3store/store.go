// Package s3store is the storage.FS of Amazon S3 and of stores that speak its protocol.
//
// Commits rely on the conditional put. A store without it can be read, and is
// refused before the first write. Nothing here runs until a table on S3 is opened.
package s3store

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

type store struct {
	*client
	root     object
	partSize int

	source   *storage.CredentialSource // nil if the client has the credentials
	lastKeys atomic.Pointer[keys]

	sizesMu sync.Mutex
	sizes   map[object]int64 // of the files that were opened without one

	serialized bool // see storage.Access
	probeMu    sync.Mutex
	probed     bool
	refusal    error // why the store cannot be written, once probed
}

// New returns a store for the table at an s3:// or s3a:// location, and that
// location in its clean form. It makes no request to the store.
func New(ctx context.Context, location string, access storage.Access) (fs storage.FS, root string, err error) {
	o, err := parseLocation(location)
	if err != nil {
		return nil, "", err
	}
	o.key = path.Clean("/" + o.key)[1:]
	options, err := mergedOptions(ctx, access)
	if err != nil {
		return nil, "", err
	}
	settings, err := parseOptions(options)
	if err != nil {
		return nil, "", err
	}
	c, err := sharedClient(ctx, settings)
	if err != nil {
		return nil, "", err
	}
	root = strings.TrimSuffix(storage.Scheme(location)+"://"+o.bucket+"/"+o.key, "/")
	return &store{client: c, root: o, source: access.Credentials, serialized: access.Serialized, partSize: defaultPartSize, sizes: map[object]int64{}}, root, nil
}

// Format keeps the client and its credentials out of anything printed.
func (s *store) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.root.String()) }

func (*store) Capabilities() storage.Capabilities {
	return storage.Capabilities{HighLatency: true, CreateIfAbsent: true, BatchDelete: maxBatch}
}

// object is a place in a bucket.
type object struct{ bucket, key string }

func (o object) String() string { return "s3://" + o.bucket + "/" + o.key }

// prefix is what the keys within the directory o start with.
func (o object) prefix() string {
	return strings.TrimPrefix(strings.TrimSuffix(o.key, "/")+"/", "/")
}

var bucketName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]+$`) })

// parseLocation takes the key literally, without decoding percent signs, as Paimon does.
func parseLocation(location string) (object, error) {
	if scheme := storage.Scheme(location); scheme != "s3" && scheme != "s3a" {
		return object{}, errs.Unsupported("%s is not on S3, and a table on S3 cannot have files elsewhere", location)
	}
	_, rest, _ := strings.Cut(location, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if !bucketName().MatchString(bucket) { // not quoted, since it may be "key:secret@bucket"
		return object{}, errs.Invalid("write an S3 location as s3://bucket/path, and credentials as storage options")
	}
	return object{bucket, key}, nil
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	o, err := parseLocation(dir)
	if err != nil {
		return nil, err
	}
	// XML cannot carry every character of a key, hence the encoding.
	request := s3.ListObjectsV2Input{
		Bucket: &o.bucket, Prefix: new(o.prefix()), Delimiter: new("/"), EncodingType: s3types.EncodingTypeUrl,
	}
	var entries []storage.Entry
	for {
		var page *s3.ListObjectsV2Output
		err := s.do(ctx, "list", o, 0, func(ctx context.Context, prepare option) (err error) {
			page, err = s.ListObjectsV2(ctx, &request, prepare)
			return err
		})
		if err != nil {
			return nil, err
		}
		entries = appendEntries(entries, page, o.prefix())
		if !aws.ToBool(page.IsTruncated) {
			return entries, nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(request.ContinuationToken) {
			return nil, errs.Storage("cannot list %s: the store cut the listing short and does not say how to go on", o)
		}
		request.ContinuationToken = page.NextContinuationToken
	}
}

func appendEntries(entries []storage.Entry, page *s3.ListObjectsV2Output, prefix string) []storage.Entry {
	add := func(key string, e storage.Entry) {
		if decoded, err := url.QueryUnescape(key); err == nil && page.EncodingType == s3types.EncodingTypeUrl {
			key = decoded
		}
		// Hadoop marks a directory with an empty object under the directory's own prefix.
		if e.Name = strings.TrimSuffix(strings.TrimPrefix(key, prefix), "/"); e.Name != "" {
			entries = append(entries, e)
		}
	}
	for _, file := range page.Contents {
		add(aws.ToString(file.Key), storage.Entry{Size: aws.ToInt64(file.Size), Modified: aws.ToTime(file.LastModified)})
	}
	for _, dir := range page.CommonPrefixes {
		add(aws.ToString(dir.Prefix), storage.Entry{Dir: true})
	}
	return entries
}

// Sync has nothing to do: an object is durable once its upload has succeeded.
func (*store) Sync(context.Context, []string) error { return nil }

func (s *store) Replace(ctx context.Context, location string, data []byte) error {
	o, err := s.beginWrite(ctx, location)
	if err != nil {
		return err
	}
	return s.put(ctx, o, data)
}
