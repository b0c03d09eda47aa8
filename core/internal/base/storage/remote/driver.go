// Package remote makes a storage.FS of a store that is reached over the network. It holds all that such
// stores share: options, retries, ranged reads, uploads in parts, commits, and errors without secrets.
// What is left to each store is a Driver, which sends single requests.
//
// Commits rely on the store's create-if-absent. A store without it can be read, and is refused before
// the first write. Nothing here runs until a table on such a store is opened.
package remote

import (
	"context"
	"fmt"
	"io"
	"strings"

	"paimonidx/core/internal/base/storage"
)

// Service describes a kind of store.
type Service struct {
	Name    string   // for messages, such as "S3"
	Schemes []string // of its URLs
	Form    string   // of a location, such as "s3://bucket/path"
	// Authority is the pattern of what stands between "//" and the path. By default that is a bucket's name.
	Authority string
	// Server gives the part of an authority that chooses the server. A table cannot have files on
	// another, since its credentials would go there. It is nil if the options choose the server.
	Server func(authority string) string

	Vocabulary Vocabulary
	// Connect makes no request. It is called again whenever a catalog vends other options.
	Connect func(ctx context.Context, root Object, options *Options) (Driver, error)

	Condition   string // names the create-if-absent, such as "conditional puts (If-None-Match)"
	Directories bool   // see storage.Capabilities
	BatchDelete int    // above 0, the Driver is a BatchDeleter
	PartSize    int    // of an upload; 0 for the default
	PartsInTurn bool   // the parts of an upload must be sent one after another
}

// Driver speaks a store's protocol. Each call is one attempt, and ends with its context. It fails with
// a *Failure if the store refuses it, and else with the network's error; an error that has a kind is final.
type Driver interface {
	// Endpoint is the server's address, without credentials.
	Endpoint() string
	// Authorize fetches the credentials ahead of a request, so that their lack is told apart from
	// other faults. It returns the secrets among them that are not the value of an option.
	Authorize(ctx context.Context) (secrets []string, err error)

	// Get calls read with a range of an object, and returns its error.
	Get(ctx context.Context, o Object, r Range, read func(Content) error) error
	// List returns a page of what lies directly in a directory, named by whole keys,
	// and the token of the next page. The first page's token is "", and so is that after the last.
	List(ctx context.Context, dir Object, token string) (entries []storage.Entry, next string, err error)
	// Put writes an object atomically. Given a writer, it fails with the cause Exists
	// rather than overwrite one, and keeps the writer in the object's metadata if it can.
	Put(ctx context.Context, o Object, data []byte, writer string) error
	Delete(ctx context.Context, o Object) error

	// StartUpload returns the Handle of a new upload.
	StartUpload(ctx context.Context, o Object) (handle any, err error)
	// PutPart returns a tag, which FinishUpload gets in the order of the parts.
	PutPart(ctx context.Context, u Upload, p Part) (tag string, err error)
	FinishUpload(ctx context.Context, u Upload, tags []string) error
	AbortUpload(ctx context.Context, u Upload) error
}

// BatchDeleter is a Driver that deletes many objects by one request.
type BatchDeleter interface {
	// DeleteBatch returns the keys that the store confirms as gone.
	DeleteBatch(ctx context.Context, bucket string, keys []string) (deleted []string, err error)
}

// WriterKey names the metadata in which Put keeps the writer.
const WriterKey = "paimonidx-writer"

// Object is a place in a store. Bucket is the whole authority of its URL.
type Object struct{ Scheme, Bucket, Key string }

func (o Object) String() string { return o.Scheme + "://" + o.Bucket + "/" + o.Key }

// Prefix is what the keys within the directory o start with.
func (o Object) Prefix() string {
	return strings.TrimPrefix(strings.TrimSuffix(o.Key, "/")+"/", "/")
}

// Range is a part of an object. The zero value is all of it.
type Range struct{ Offset, Length int64 }

// Header returns the value of HTTP's Range header, or nil for the whole object.
func (r Range) Header() *string {
	if r.Length == 0 {
		return nil
	}
	return new(fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1))
}

// Content is the reply to a Get.
type Content struct {
	Body  io.Reader
	First int64 // the offset at which Body starts
	Size  int64 // of the whole object; -1 if the reply does not say
	// Writer returns what Put was given, or "". It is nil if the store keeps no metadata.
	Writer func() (string, error)
}

// ContentOf returns the content of an HTTP reply, from the values of its headers.
func ContentOf(body io.Reader, contentRange string, length int64, writer string) Content {
	c := Content{Body: body, Writer: func() (string, error) { return writer, nil }}
	if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &c.First, new(int64), &c.Size); err != nil {
		c.Size = length // the reply is the whole object
		if contentRange != "" {
			c.Size = -1
		}
	}
	return c
}

// Upload is an object that is being sent in parts.
type Upload struct {
	Object
	Handle any // whatever the driver knows it by
}

// Part is a piece of an upload. It is never empty.
type Part struct {
	Number int // from 1
	Offset int64
	Data   []byte
	Last   bool
}
