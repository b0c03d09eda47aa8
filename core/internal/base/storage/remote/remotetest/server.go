// Package remotetest has a fake object store on loopback, and holds each protocol's driver to the promises of package remote.
package remotetest

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
	"paimonidx/core/internal/base/storage/storagetest"
)

const (
	// Secret starts every secret of the tests.
	Secret = "dummy-secret"
	// Dir is the key of the table, in the one bucket, which is called "bucket".
	Dir      = "db.db/t"
	PartSize = 256 << 10
)

// Protocol is a store's driver and the server's side of it.
type Protocol struct {
	Service remote.Service
	Table   string // the location of Dir
	// Options lead to a server, under the keys by which a catalog vends them.
	Options func(endpoint, token string) map[string]string
	// Serve answers a request, under the server's lock. It refuses any token but s.Token, and quotes that.
	Serve func(s *Server, w http.ResponseWriter, r *http.Request, body []byte)
}

// Fault is a way in which the server mishandles one request.
type Fault int

const (
	None      Fault = iota
	SlowDown        // answers 503
	Conflict        // answers 409
	Stall           // does nothing, and never answers
	LoseReply       // does the work, and drops the connection
	CutReply        // does the work, and sends half the answer
)

// Stored is an object.
type Stored struct {
	Data   []byte
	Writer string
}

// Serve answers a download, with or without a range.
func (o Stored) Serve(w http.ResponseWriter, r *http.Request) {
	if len(o.Data) == 0 && r.Header.Get("Range") != "" {
		Refuse(w, http.StatusRequestedRangeNotSatisfiable, "InvalidRange", "")
		return
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(o.Data))
}

// Server is a store with one bucket. Once it has had a request, use its fields within Locked.
type Server struct {
	*httptest.Server
	Protocol
	Requests, Connections atomic.Int32

	mu          sync.Mutex
	Objects     map[string]Stored
	Uploads     map[string]map[int][]byte
	Token       string
	Skew        time.Duration // how far its clock is ahead
	Conditional string        // "ignores" or "rejects"; by default it honours create-if-absent
	NoMetadata  bool
	NoBatches   bool
	Undeletable string // a key
	Inject      func(*http.Request) Fault
}

// Start starts a server, which stops with the test.
func Start(t *testing.T, p Protocol) *Server {
	p.Service.PartSize = PartSize
	s := &Server{Protocol: p, Objects: map[string]Stored{}, Uploads: map[string]map[int][]byte{}, Token: Secret + "+/0"}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.Connections.Add(1)
		}
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

// Access returns the way to the server, with further options given as keys and values.
func (s *Server) Access(more ...string) (access storage.Access) {
	s.Locked(func() { access.Options = s.Options(s.URL, s.Token) })
	for pair := range slices.Chunk(more, 2) {
		access.Options[pair[0]] = pair[1]
	}
	return access
}

// Open returns a store on the server; see Access.
func (s *Server) Open(t *testing.T, more ...string) storage.FS {
	return s.OpenWith(t, s.Access(more...))
}

// OpenWith returns a store for the table. Access must lead to a server of the test's.
func (s *Server) OpenWith(t *testing.T, access storage.Access) storage.FS {
	t.Helper()
	fs, _, err := s.Service.Open(t.Context(), s.Table, access)
	storagetest.Must(t, err)
	return fs
}

// Locked reads or changes the server between requests.
func (s *Server) Locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// FailNext gives the next requests that match these faults, in turn.
func (s *Server) FailNext(matches func(*http.Request) bool, faults ...Fault) {
	s.Locked(func() {
		s.Inject = func(r *http.Request) (next Fault) {
			if len(faults) > 0 && matches(r) {
				next, faults = faults[0], faults[1:]
			}
			return next
		}
	})
}

// Writes matches the requests that write an object whose name holds part.
func Writes(part string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return r.Method != http.MethodGet && strings.Contains(r.URL.String(), part)
	}
}

// IsSkewed reports whether a request's time is too far from the server's.
func (s *Server) IsSkewed(layout, signed string) bool {
	at, err := time.Parse(layout, signed)
	return err != nil || (time.Until(at)-s.Skew).Abs() > 15*time.Minute
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Requests.Add(1)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply, injected := httptest.NewRecorder(), None
	s.Locked(func() {
		if s.Inject != nil {
			injected = s.Inject(r)
		}
		reply.Header().Set("Date", time.Now().Add(s.Skew).UTC().Format(http.TimeFormat))
		switch injected {
		case SlowDown:
			Refuse(reply, http.StatusServiceUnavailable, "SlowDown", "")
		case Conflict:
			Refuse(reply, http.StatusConflict, "ConditionalRequestConflict", "")
		case Stall:
		default:
			s.Serve(s, reply, r, body)
		}
	})
	if injected == Stall {
		<-r.Context().Done()
	}
	if injected == Stall || injected == LoseReply {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.Header().Set("Content-Length", strconv.Itoa(reply.Body.Len()))
	w.WriteHeader(reply.Code)
	if injected == CutReply {
		reply.Body.Truncate(reply.Body.Len() / 2)
	}
	_, _ = reply.Body.WriteTo(w)
}

// Put stores an object. It returns false if the condition fails, which the caller has to answer.
func (s *Server) Put(w http.ResponseWriter, key string, object Stored, conditional bool) bool {
	if _, exists := s.Objects[key]; conditional && exists && s.Conditional == "" {
		return false
	}
	if s.NoMetadata {
		object.Writer = ""
	}
	if conditional && s.Conditional == "rejects" {
		Refuse(w, http.StatusNotImplemented, "NotImplemented", "")
	} else {
		s.Objects[key] = object
	}
	return true
}

// StartUpload returns the id of a new entry of Uploads.
func (s *Server) StartUpload() string {
	id := fmt.Sprint("upload-", s.Requests.Load(), "-", len(s.Uploads))
	s.Uploads[id] = map[int][]byte{}
	return id
}

// Page lists two entries of a directory, by their whole keys.
func (s *Server) Page(prefix, token string) (files, dirs []string, next string) {
	isDir := map[string]bool{}
	for key := range s.Objects {
		name, within := strings.CutPrefix(key, prefix)
		dir, _, deeper := strings.Cut(name, "/")
		if deeper {
			key = prefix + dir + "/"
		}
		if within && hex.EncodeToString([]byte(key)) > token {
			isDir[key] = deeper
		}
	}
	keys := slices.Sorted(maps.Keys(isDir))
	if len(keys) > 2 {
		keys, next = keys[:2], hex.EncodeToString([]byte(keys[1]))
	}
	for _, key := range keys {
		if isDir[key] {
			dirs = append(dirs, key)
		} else {
			files = append(files, key)
		}
	}
	return files, dirs, next
}
