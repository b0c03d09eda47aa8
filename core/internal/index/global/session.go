package global

import (
	"context"
	"sync"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
)

// session keeps the files of one query open, so that no block is read twice.
type session struct {
	ctx    context.Context
	layout *view.Layout
	single bool // each file is searched once at most

	mu     sync.Mutex
	open   map[*meta.IndexFile]kinds.Reader
	blocks int64
}

// maxOpenFiles keeps a query over thousands of partitions within the process's descriptors.
const maxOpenFiles = 512

// with calls use on a reader of f. No two calls may overlap on one file.
func (s *session) with(d *Definition, f *meta.IndexFile, use func(kinds.Reader) error) error {
	s.mu.Lock()
	r := s.open[f]
	s.mu.Unlock()
	if r != nil {
		return use(r)
	}
	r, err := d.Open(s.ctx, s.layout, f)
	if err != nil {
		return err
	}
	if s.single {
		r.SinglePass()
	}
	defer s.keep(f, r)
	return use(r)
}

func (s *session) keep(f *meta.IndexFile, r kinds.Reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[*meta.IndexFile]kinds.Reader{}
	}
	if len(s.open) < maxOpenFiles {
		s.open[f] = r
		return
	}
	s.blocks += r.Blocks()
	r.Close()
}

// close returns the number of blocks read.
func (s *session) close() int64 {
	for _, r := range s.open {
		s.blocks += r.Blocks()
		r.Close()
	}
	return s.blocks
}

// eachTarget visits the files of targets, together where that pays.
func (s *session) eachTarget(d *Definition, targets []target, visit func(i int, t target, file kinds.Reader) error) error {
	const remoteRequests, manyProbes = 32, 512
	probes := 0
	for _, t := range targets {
		probes += len(t.intervals) - 1
	}
	workers := 1
	if s.layout.Store.FS.Capabilities().HighLatency {
		workers = remoteRequests
	} else if probes >= manyProbes {
		workers = par.Cores()
	}
	return d.explainFailure(par.EachOn(s.ctx, workers, len(targets), func(i int) error {
		t := targets[i]
		return s.with(d, t.Files[t.file], func(file kinds.Reader) error { return visit(i, t, file) })
	}))
}
