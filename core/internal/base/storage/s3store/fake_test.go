package s3store

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

const (
	accessKey, secretKey, sessionToken = "dummy-access", "dummy-secret", "dummy-token"
	table                              = "s3://bucket/db.db/t"
	testPartSize                       = 1 << 20
)

// fault is a way in which the fake mishandles one request.
type fault int

const (
	none      fault = iota
	slowDown        // answers 503
	conflict        // answers 409
	stall           // does nothing, and never answers
	loseReply       // does the work, and drops the connection
	cutReply        // does the work, and sends half the answer
)

type stored struct {
	data   []byte
	writer string
}

// fakeS3 is the part of S3 that the store uses, with one bucket, on loopback.
type fakeS3 struct {
	*httptest.Server
	requests, connections atomic.Int32

	mu          sync.Mutex
	objects     map[string]stored
	uploads     map[string]map[int][]byte
	region      string
	accessKey   string
	noBatches   bool
	undeletable string // a key
	conditional string // "ignores" or "rejects"; by default it honours conditional puts
	noMetadata  bool
	inject      func(*http.Request) fault
}

func newFake(t *testing.T) *fakeS3 {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", t.TempDir()+"/none")
	f := &fakeS3{objects: map[string]stored{}, uploads: map[string]map[int][]byte{}, region: "us-east-1", accessKey: accessKey}
	f.Server = httptest.NewUnstartedServer(f)
	f.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	f.Start()
	t.Cleanup(f.Close)
	return f
}

// open returns a store on the fake, with further options given as keys and values.
func (f *fakeS3) open(t *testing.T, more ...string) *store {
	options := map[string]string{
		"s3.endpoint": f.URL, "s3.access-key": accessKey, "s3.secret-key": secretKey, "s3.session.token": sessionToken,
	}
	for pair := range slices.Chunk(more, 2) {
		options[pair[0]] = pair[1]
	}
	fs, _, err := New(t.Context(), table, storage.Access{Options: options})
	storagetest.Must(t, err)
	fs.(*store).partSize = testPartSize
	return fs.(*store)
}

// locked reads or changes the fake between requests.
func (f *fakeS3) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// failNext gives the next requests whose method and URL contain part these faults, in turn.
func (f *fakeS3) failNext(part string, faults ...fault) {
	f.locked(func() {
		f.inject = func(r *http.Request) (next fault) {
			if len(faults) > 0 && strings.Contains(r.Method+" "+r.URL.String(), part) {
				next, faults = faults[0], faults[1:]
			}
			return next
		}
	})
}

func (f *fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.requests.Add(1)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply, injected := httptest.NewRecorder(), none
	f.locked(func() {
		if f.inject != nil {
			injected = f.inject(r)
		}
		switch injected {
		case slowDown:
			refuse(reply, http.StatusServiceUnavailable, "SlowDown", "")
		case conflict:
			refuse(reply, http.StatusConflict, "ConditionalRequestConflict", "")
		case stall:
		default:
			f.serve(reply, r, body)
		}
	})
	if injected == stall {
		<-r.Context().Done()
	}
	if injected == stall || injected == loseReply {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
	w.WriteHeader(reply.Code)
	if injected == cutReply {
		reply.Body.Truncate(reply.Body.Len() / 2)
	}
	_, _ = reply.Body.WriteTo(w)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func (f *fakeS3) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query, signature := r.URL.Query(), r.Header.Get("Authorization")
	object, exists := f.objects[key]
	conditional := r.Header.Get("If-None-Match") == "*"
	switch {
	case signature != "" && !strings.Contains(signature, "Credential="+f.accessKey+"/"):
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId", "for the token "+r.Header.Get("X-Amz-Security-Token"))
	case signature != "" && !strings.Contains(signature, "/"+f.region+"/"):
		w.Header().Set("X-Amz-Bucket-Region", f.region)
		refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
	case bucket != "bucket":
		refuse(w, http.StatusNotFound, "NoSuchBucket", "")
	case query.Has("list-type"):
		f.list(w, query)
	case query.Has("uploads"):
		id := fmt.Sprint(f.requests.Load(), key)
		f.uploads[id] = map[int][]byte{}
		fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%s</UploadId></InitiateMultipartUploadResult>", id)
	case query.Has("uploadId"):
		f.upload(w, r, key, body)
	case query.Has("delete"):
		f.deleteObjects(w, r, body)
	case r.Method == http.MethodDelete && key == f.undeletable:
		refuse(w, http.StatusForbidden, "AccessDenied", "")
	case r.Method == http.MethodDelete:
		delete(f.objects, key)
	case conditional && f.conditional == "rejects":
		refuse(w, http.StatusNotImplemented, "NotImplemented", "")
	case conditional && exists && f.conditional == "":
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
	case r.Method == http.MethodPut:
		f.objects[key] = stored{body, r.Header.Get("X-Amz-Meta-" + writerKey)}
	case !exists:
		refuse(w, http.StatusNotFound, "NoSuchKey", "")
	default:
		if !f.noMetadata {
			w.Header().Set("X-Amz-Meta-"+writerKey, object.writer)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(object.data))
	}
}

func (f *fakeS3) deleteObjects(w http.ResponseWriter, r *http.Request, body []byte) {
	var request struct{ Object []struct{ Key string } }
	sum := md5.Sum(body)
	switch {
	case f.noBatches:
		refuse(w, http.StatusNotImplemented, "NotImplemented", "")
	case r.Header.Get("Content-Md5") != base64.StdEncoding.EncodeToString(sum[:]):
		refuse(w, http.StatusBadRequest, "MissingContentMD5", "")
	case xml.Unmarshal(body, &request) != nil || len(request.Object) > 1000:
		refuse(w, http.StatusBadRequest, "MalformedXML", "")
	default:
		fmt.Fprint(w, "<DeleteResult>")
		for _, o := range request.Object {
			if o.Key == f.undeletable {
				fmt.Fprintf(w, "<Error><Key>%s</Key><Code>AccessDenied</Code></Error>", html.EscapeString(o.Key))
				continue
			}
			delete(f.objects, o.Key)
			fmt.Fprintf(w, "<Deleted><Key>%s</Key></Deleted>", html.EscapeString(o.Key))
		}
		fmt.Fprint(w, "</DeleteResult>")
	}
}

// list answers with two entries to a page.
func (f *fakeS3) list(w http.ResponseWriter, query url.Values) {
	entries := map[string]string{}
	for key, object := range f.objects {
		name, within := strings.CutPrefix(key, query.Get("prefix"))
		entry := fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>",
			url.QueryEscape(key), len(object.data))
		if dir, _, deeper := strings.Cut(name, "/"); deeper {
			key = query.Get("prefix") + dir + "/"
			entry = "<CommonPrefixes><Prefix>" + url.QueryEscape(key) + "</Prefix></CommonPrefixes>"
		}
		if position := url.QueryEscape(key); within && position > query.Get("continuation-token") {
			entries[position] = entry
		}
	}
	positions := slices.Sorted(maps.Keys(entries))
	fmt.Fprint(w, "<ListBucketResult><EncodingType>url</EncodingType>")
	if len(positions) > 2 {
		positions = positions[:2]
		fmt.Fprintf(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>", positions[1])
	}
	for _, position := range positions {
		fmt.Fprint(w, entries[position])
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func (f *fakeS3) upload(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	id := r.URL.Query().Get("uploadId")
	tag := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	switch parts := f.uploads[id]; {
	case parts == nil:
		refuse(w, http.StatusNotFound, "NoSuchUpload", "")
	case r.Method == http.MethodPut:
		number, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
		parts[number] = body
		w.Header().Set("ETag", tag(body))
	case r.Method == http.MethodDelete:
		delete(f.uploads, id)
	default:
		var request struct {
			Part []struct {
				PartNumber int
				ETag       string
			}
		}
		_ = xml.Unmarshal(body, &request)
		var whole []byte
		for i, part := range request.Part {
			if part.PartNumber != i+1 || part.ETag != tag(parts[i+1]) || len(whole) < i*testPartSize {
				refuse(w, http.StatusBadRequest, "InvalidPart", cmp.Or(part.ETag, "no tag"))
				return
			}
			whole = append(whole, parts[i+1]...)
		}
		f.objects[key] = stored{data: whole}
		delete(f.uploads, id)
		fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	}
}
