package storage

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"paimonidx/core/internal/base/events"
)

// Access is how to reach a store.
type Access struct {
	// Options are the user's. A store refuses one that it does not know.
	Options map[string]string
	// Credentials, unless nil, gives options that are laid over those. A store skips
	// the ones that it does not know, since a catalog vends them for any client.
	Credentials *CredentialSource
	// Serialized means that a catalog decides between writers, so that a store whose
	// create-if-absent proves missing refuses only Publish, and takes all other writes.
	Serialized bool
}

// Credentials are storage options that grant access for a time.
type Credentials struct {
	Options map[string]string
	Expires time.Time // zero if they never do
}

// Format keeps the secrets out of anything printed.
func (Credentials) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "storage credentials") }

// shortestUse spaces the fetches of credentials that are about to expire, or that our clock says already have.
const shortestUse = time.Second

// CredentialSource fetches credentials when they are first needed, and again after three quarters of their
// lifetime: a fixed margin would fetch a short-lived token for every request. It is safe for concurrent use.
type CredentialSource struct {
	fetch    func(context.Context) (Credentials, error)
	fetching chan struct{} // a lock that a waiter can give up on
	held     atomic.Pointer[lease]
}

type lease struct {
	*Credentials
	renew time.Time
}

func newLease(c *Credentials) *lease {
	// Round drops the monotonic clock, which stands still while the machine sleeps.
	return &lease{c, time.Now().Round(0).Add(max(time.Until(c.Expires)/4*3, shortestUse))}
}

func (l *lease) due() bool { return l == nil || !l.Expires.IsZero() && !time.Now().Before(l.renew) }

func (l *lease) valid() bool { return l != nil && (l.Expires.IsZero() || time.Now().Before(l.Expires)) }

// NewCredentialSource returns a source that calls fetch, one call at a time. The errors of fetch hold no secret.
func NewCredentialSource(fetch func(context.Context) (Credentials, error)) *CredentialSource {
	return &CredentialSource{fetch: fetch, fetching: make(chan struct{}, 1)}
}

// Get returns the credentials for a request, as the same pointer until they are replaced.
// While the old ones are valid, only one caller waits for new ones, and a failure to fetch them is only logged.
func (s *CredentialSource) Get(ctx context.Context) (*Credentials, error) {
	held := s.held.Load()
	if !held.due() || held.valid() && len(s.fetching) > 0 {
		return held.Credentials, nil
	}
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if held = s.held.Load(); !held.due() {
		return held.Credentials, nil
	}
	fetched, err := s.fetch(ctx)
	if err == nil {
		s.held.Store(newLease(&fetched))
		return &fetched, nil
	}
	if !held.valid() {
		return nil, err
	}
	events.Log().Warn("cannot refresh the storage credentials; using the old ones", "expires", held.Expires, "error", err)
	s.held.CompareAndSwap(held, newLease(held.Credentials))
	return held.Credentials, nil
}

// Reject says that the store no longer takes c, so that Get fetches others unless it has already.
func (s *CredentialSource) Reject(c *Credentials) {
	if held := s.held.Load(); held != nil && held.Credentials == c {
		s.held.CompareAndSwap(held, nil)
	}
}
