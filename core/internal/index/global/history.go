package global

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/freshness"
	"paimonidx/core/internal/table/view"
)

// history answers the prover's questions from the snapshots before a view's.
// One that has expired, even while we read it, counts as holding nothing.
type history struct {
	ctx  context.Context
	view *view.View
}

var historySeed = maphash.MakeSeed()

// addition is where an index file was first seen.
type addition struct {
	snapshot int64
	certain  bool
}

// Added implements freshness.History by bisection: a file, once added, stays until it is dropped, and never returns.
func (h *history) Added(name string) (int64, bool, error) {
	store := h.view.Meta
	key := cache.Key{File: maphash.Comparable(historySeed, [3]string{store.Root, store.Ref().Branch, name})}
	if known, ok := cache.Get[addition](key); ok {
		return known.snapshot, known.certain, nil
	}
	earliest, err := store.EarliestID(h.ctx)
	if err != nil {
		return 0, false, err
	}
	low, high := max(earliest, 1), h.view.State.ID()
	certain := false
	for low < high {
		middle := low + (high-low)/2
		held, err := h.holds(middle, name)
		if err != nil && !errors.Is(err, errs.ErrNotFound) {
			return 0, false, err
		}
		if held {
			high = middle
		} else {
			low, certain = middle+1, err == nil
		}
	}
	certain = certain || high == 1
	cache.Put(key, addition{high, certain}, 0)
	return high, certain, nil
}

func (h *history) holds(id int64, name string) (bool, error) {
	snapshot, err := h.view.Meta.Snapshot(h.ctx, id)
	if err != nil || snapshot.IndexManifest == "" {
		return false, err
	}
	files, err := h.view.Meta.IndexManifest(h.ctx, snapshot.IndexManifest)
	return slices.ContainsFunc(files, func(f *meta.IndexFile) bool { return f.Name == name }), err
}

// Updates implements freshness.History.
func (h *history) Updates(after, upTo int64) ([]freshness.File, error) {
	earliest, err := h.view.Meta.EarliestID(h.ctx)
	if err != nil {
		return nil, err
	}
	var files []freshness.File
	for id := max(after+1, earliest); id <= min(upTo, h.view.State.ID()); id++ {
		written, err := h.written(id)
		if err != nil && !errors.Is(err, errs.ErrNotFound) {
			return nil, err
		}
		for _, entry := range written {
			f, err := h.view.File(h.ctx, entry)
			if err != nil {
				return nil, err
			}
			files = append(files, describeFile(f))
		}
	}
	return files, nil
}

func (h *history) written(id int64) ([]*meta.DataFile, error) {
	snapshot, err := h.view.Meta.Snapshot(h.ctx, id)
	if err != nil || snapshot.CommitKind == meta.Compact {
		return nil, err
	}
	delta, err := h.view.Meta.Delta(h.ctx, snapshot)
	var files []*meta.DataFile
	for _, e := range delta {
		if !e.Delete && e.File.Source == meta.FromAppend && e.File.MaxSequence == id {
			files = append(files, e.File)
		}
	}
	return files, err
}
