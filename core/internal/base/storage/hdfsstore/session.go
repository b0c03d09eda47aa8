package hdfsstore

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

// idleLifetime is short, since a client renews its lease every second for as long as it is open.
const idleLifetime = 5 * time.Second

// cluster is all that a session is made from.
type cluster struct {
	nameNodes, user string
	useHostNames    bool
	protection      string
	connectTimeout  time.Duration
}

// pool lends sessions. A client makes one call at a time, so requests that go out together each need their own.
type pool struct {
	cluster
	mu   sync.Mutex
	idle []*session
}

var pools remote.Shared[cluster, *pool]

// session is a client for one caller at a time. The client takes no context, so a call is ended by closing its connections.
type session struct {
	*hdfs.Client
	life   context.Context
	end    context.CancelFunc
	broken atomic.Bool // it must not be lent again
	expiry *time.Timer
}

// connection is closed when its session ends.
type connection struct {
	net.Conn
	forget func() bool
}

func (c connection) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (p *pool) borrow(ctx context.Context) (*session, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		s := p.idle[last]
		p.idle = p.idle[:last]
		s.expiry.Stop()
		return s, nil
	}
	p.mu.Unlock()

	s := &session{}
	s.life, s.end = context.WithCancel(context.Background())
	var unreachable atomic.Pointer[net.OpError] // the client keeps only its text
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: p.connectTimeout}).DialContext(s.life, network, address)
		if err != nil {
			failure, _ := errors.AsType[*net.OpError](err)
			unreachable.Store(failure)
			return nil, err
		}
		return connection{conn, context.AfterFunc(s.life, func() { _ = conn.Close() })}, nil
	}
	err := s.run(ctx, func() (err error) {
		s.Client, err = hdfs.NewClient(hdfs.ClientOptions{
			Addresses: strings.Split(p.nameNodes, ","), User: p.user, NamenodeDialFunc: dial, DatanodeDialFunc: dial,
			UseDatanodeHostname: p.useHostNames, DataTransferProtection: p.protection,
		})
		if failure := unreachable.Load(); err != nil && failure != nil {
			return failure
		}
		return err
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (p *pool) release(s *session) {
	if s.broken.Load() {
		s.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	s.expiry = time.AfterFunc(idleLifetime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, s); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			s.close()
		}
	})
}

// with lends a session to call.
func (p *pool) with(ctx context.Context, call func(*session) error) error {
	s, err := p.borrow(ctx)
	if err != nil {
		return err
	}
	defer p.release(s)
	return s.run(ctx, func() error { return call(s) })
}

func (s *session) close() {
	if s.end(); s.Client != nil {
		_ = s.Close()
	}
}

// run gives call's error its cause, and ends the session if ctx ends first.
func (s *session) run(ctx context.Context, call func() error) error {
	stop := context.AfterFunc(ctx, s.end)
	err := explain(call())
	_, refused := errors.AsType[*remote.Failure](err)
	lost := err != nil && !refused && errs.Kind(err) == nil
	// After a network fault a client shuns its name node for seconds, where a new one would not.
	if interrupted := !stop(); interrupted || lost {
		s.broken.Store(true)
	}
	if lost {
		return cmp.Or(ctx.Err(), err)
	}
	return err
}

// exceptionOf returns the name, without its package, of the Java exception that a server has answered with, or "".
func exceptionOf(err error) string {
	if thrown, ok := errors.AsType[serverError](err); ok {
		return thrown.Exception()[strings.LastIndexByte(thrown.Exception(), '.')+1:]
	}
	return ""
}

type serverError interface {
	error
	hdfs.Error
}

// explain turns a server's refusal into a remote.Failure. The client has replaced some of them by errors of package os.
func explain(err error) error {
	if _, explained := errors.AsType[*remote.Failure](err); err == nil || explained || errs.Kind(err) != nil {
		return err
	}
	f, exception := &remote.Failure{Text: err.Error()}, exceptionOf(err)
	if thrown, ok := errors.AsType[serverError](err); ok {
		message, _, _ := strings.Cut(thrown.Message(), "\n") // a stack trace follows
		f.Text = exception + ": " + message
	}
	switch {
	case strings.Contains(f.Text, "SIMPLE authentication is not enabled"):
		return errKerberos
	case missing(err):
		f.Cause = remote.Missing
	case errors.Is(err, syscall.ENOTEMPTY), errors.Is(err, os.ErrInvalid):
	case errors.Is(err, os.ErrExist), exception == "FileAlreadyExistsException":
		f.Cause = remote.Exists
	case errors.Is(err, os.ErrPermission), exception == "AccessControlException":
		f.Cause = remote.Denied
	case exception == "RetriableException", exception == "NotReplicatedYetException":
		f.Cause = remote.Transient
	case exception == "":
		return err
	}
	return f
}
