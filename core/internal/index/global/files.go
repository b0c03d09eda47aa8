package global

import (
	"context"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/bitmapindex"
	"paimonidx/core/internal/format/btree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// Reader reads one index file of either type. Row ids are local to its group.
type Reader interface {
	Find(sorted []keys.Interval, ids []int64) ([]int64, error)
	Estimate(sorted []keys.Interval, fileRows int64) (int64, error)
	Walk(descending bool, visit func(key []types.Value, ids []int64) bool) error
	Blocks() int64
	Close()
}

// Open opens a file of d, which must be usable.
func (d *Definition) Open(ctx context.Context, l *view.Layout, f *meta.IndexFile) (Reader, error) {
	path, err := l.Store.IndexPath(l.Schema, f)
	if err != nil {
		return nil, err
	}
	if d.Kind == Bitmap {
		return bitmapindex.Open(ctx, l.Store.FS, path, f.Size, d.Codec)
	}
	return btree.Open(ctx, l.Store.FS, path, f.Size, d.Codec)
}

// Writer writes sorted keys as the files of one group, at the paths that newPath gives.
type Writer func(ctx context.Context, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error)

// NewWriter checks the options for files of d, which must be usable.
func (d *Definition) NewWriter(l *view.Layout, options meta.Options) (Writer, error) {
	perFile, err := RowsPerFile(options)
	if err != nil {
		return nil, err
	}
	if d.Kind == Bitmap {
		o, err := bitmapindex.ParseOptions(options)
		return func(ctx context.Context, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error) {
			return bitmapindex.Write(ctx, l.Store.FS, newPath, d.Codec, rows, perFile, o)
		}, err
	}
	o, err := btree.ParseOptions(options)
	return func(ctx context.Context, newPath func() string, rows *keys.Sorted) ([]keys.IndexFile, error) {
		return btree.Write(ctx, l.Store.FS, newPath, d.Codec, rows, perFile, o)
	}, err
}

// RowsPerFile returns the records-per-range option, under any of its names.
func RowsPerFile(options meta.Options) (int64, error) {
	for _, name := range []string{
		"sorted-index.records-per-file", "sorted-index.records-per-range", "btree-index.records-per-range",
	} {
		if _, set := options[name]; !set {
			continue
		}
		rows, err := options.Int(name, 0)
		if err == nil && rows <= 0 {
			err = errs.Invalid("option %s must be at least 1, not %d", name, rows)
		}
		return rows, err
	}
	return 25_000_000, nil
}

// session keeps the files of one query open, so that no block is read twice.
type session struct {
	ctx    context.Context
	layout *view.Layout
	single bool // each file is searched once at most

	mu     sync.Mutex
	open   map[*meta.IndexFile]Reader
	blocks int64
}

// maxOpenFiles keeps a query over thousands of partitions within the process's descriptors.
const maxOpenFiles = 512

// with calls use on a reader of f. No two calls may overlap on one file.
func (s *session) with(d *Definition, f *meta.IndexFile, use func(Reader) error) error {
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
	if tree, ok := r.(*btree.Reader); ok && s.single {
		tree.SinglePass()
	}
	defer s.keep(f, r)
	return use(r)
}

func (s *session) keep(f *meta.IndexFile, r Reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[*meta.IndexFile]Reader{}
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
func (s *session) eachTarget(d *Definition, targets []target, visit func(i int, t target, file Reader) error) error {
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
		return s.with(d, t.Files[t.file], func(file Reader) error { return visit(i, t, file) })
	}))
}
