package remote

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"paimonidx/core/internal/base/par"
)

// A small file is uploaded in the background, from its Close to its Sync. So all the files of a
// commit travel together, and the commit reads them back without a request.
const (
	mostPendingBytes = 16 << 20
	mostPendingFiles = 64
)

// pendingFiles is the uploads that no Sync has yet waited for.
type pendingFiles struct {
	mu    sync.Mutex
	files map[Object]*pendingFile
	bytes int
}

type pendingFile struct {
	data []byte
	done chan struct{}
	err  error
}

// putSoon starts the upload of a file, unless too much is under way already.
func (s *Store) putSoon(ctx context.Context, o Object, data []byte) (started bool) {
	p := &s.pending
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes+len(data) > mostPendingBytes || len(p.files) >= mostPendingFiles {
		p.dropUploaded()
	}
	if p.bytes+len(data) > mostPendingBytes || len(p.files) >= mostPendingFiles || p.files[o] != nil {
		return false
	}
	if p.files == nil {
		p.files = map[Object]*pendingFile{}
	}
	f := &pendingFile{data: data, done: make(chan struct{})}
	p.files[o], p.bytes = f, p.bytes+len(data)
	par.Go(func() (struct{}, error) {
		defer close(f.done)
		f.err = par.Safely(func() error {
			_, err := s.put(ctx, o, data, "")
			return err
		})
		return struct{}{}, nil
	})
	return true
}

// dropUploaded forgets the files that have arrived. One that failed stays, for Sync to report.
func (p *pendingFiles) dropUploaded() {
	for o, f := range p.files {
		select {
		case <-f.done:
			if f.err == nil {
				p.drop(o)
			}
		default:
		}
	}
}

func (p *pendingFiles) drop(o Object) {
	if f := p.files[o]; f != nil {
		p.bytes -= len(f.data)
		delete(p.files, o)
	}
}

func (p *pendingFiles) of(o Object) *pendingFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.files[o]
}

// await returns how the upload of an object ended, if there is one.
func (p *pendingFiles) await(ctx context.Context, o Object) error {
	f := p.of(o)
	if f == nil {
		return nil
	}
	select {
	case <-f.done:
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitIn lets the listing of a directory show every file that was closed before it.
func (p *pendingFiles) awaitIn(ctx context.Context, dir Object) {
	p.mu.Lock()
	objects := slices.Collect(maps.Keys(p.files))
	p.mu.Unlock()
	for _, o := range objects {
		if strings.HasPrefix(o.Key, dir.Prefix()) {
			_ = p.await(ctx, o)
		}
	}
}

// discard forgets an upload once it can no longer bring its object into being.
func (p *pendingFiles) discard(ctx context.Context, o Object) {
	if _ = p.await(ctx, o); ctx.Err() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop(o)
	}
}

// Sync waits for the uploads that are under way. An object is durable once its upload has succeeded.
func (s *Store) Sync(ctx context.Context, locations []string) error {
	for _, location := range locations {
		o, err := s.Locate(location)
		if err == nil {
			err = s.pending.await(ctx, o)
		}
		if err != nil {
			return err
		}
		s.pending.discard(ctx, o)
	}
	return nil
}
