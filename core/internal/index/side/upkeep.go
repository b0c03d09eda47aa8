package side

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// Follow makes the commits of a write keep the side indexes current: each adds a segment for its new data
// files before it publishes its snapshot, and merges small segments afterwards. A failure is only logged.
func Follow(s *table.Start) {
	if s.HasSideIndexes() {
		s.Follower = new(follower)
	}
}

// follower implements table.Follower.
type follower struct {
	seen  map[DataFile]bool // the files of earlier tries of this commit
	added []*Segment
	due   bool // an index has enough segments for a merge
}

func (f *follower) BeforeCommit(ctx context.Context, l *view.Layout, latest *meta.State, change *commit.Change) {
	var files []*meta.DataFile
	for _, e := range change.Entries {
		if id := identify(e.File); !e.Delete && e.File.Rows > 0 && !e.File.IsSideFile() && !f.seen[id] {
			if f.seen == nil {
				f.seen = map[DataFile]bool{}
			}
			files, f.seen[id] = append(files, e.File), true
		}
	}
	if files != nil {
		report(ctx, l, "the write goes on without extending the side index; build it again", func() error { return f.extend(ctx, l, latest.ID(), files) })
	}
}

func (f *follower) AfterCommit(ctx context.Context, l *view.Layout, committed func() (*view.View, error), outcome errs.Outcome) {
	switch {
	case outcome == errs.NotCommitted && f.added != nil:
		report(ctx, l, "the side index keeps the segments of a write that failed", func() error {
			return StoreOf(l).update(context.WithoutCancel(ctx), nil, func(l *Listing) error {
				for i := range l.Indexes {
					l.Indexes[i].remove(f.added)
				}
				return nil
			})
		})
	case outcome == errs.Committed && f.due:
		report(ctx, l, "the write is committed, but the segments of the side index were not merged", func() error {
			v, err := committed()
			if err != nil {
				return err
			}
			return merge(ctx, v)
		})
	}
	*f = follower{}
}

func report(ctx context.Context, l *view.Layout, message string, work func() error) {
	if err := par.Safely(work); err != nil && ctx.Err() == nil {
		events.Log().WarnContext(ctx, message, "table", l.Meta.Root, "error", err)
	}
}

// extend gives every index a segment for those of some new files that it lacks. One that only changes its level is there already.
func (f *follower) extend(ctx context.Context, l *view.Layout, snapshot int64, files []*meta.DataFile) error {
	store := StoreOf(l)
	listing, err := store.Load(ctx)
	var works []Work
	var segments []*Segment
	for _, index := range listing.Indexes {
		d := planner.Define(l, index.Kind, index.FieldIDs)
		if d.Unusable != "" {
			continue
		}
		listed := index.listed(typeNames(d.Fields))
		lacking := slices.DeleteFunc(slices.Clone(files), func(f *meta.DataFile) bool {
			return listed[identify(f)] || l.Evolving && !holdsKey(f, d)
		})
		if len(lacking) == 0 {
			continue
		}
		w, failure := newWork(ctx, l, d, lacking, snapshot)
		if failure == nil {
			failure = w.write(ctx, table.IndexRequest{}, len(index.Segments) > 0)
		}
		if err = cmp.Or(err, failure); failure == nil {
			works, segments = append(works, w), append(segments, w.Segments...)
		}
	}
	if works == nil {
		return err
	}
	f.added = append(f.added, segments...)
	return errors.Join(err, store.update(ctx, filesOf(segments), func(next *Listing) error {
		for _, w := range works {
			if index := next.find(w.Definition); index != nil {
				index.add(w.Segments)
				f.due = f.due || len(index.Segments) >= fanout
			}
		}
		return nil
	}))
}

// holdsKey reports whether a file of a data-evolution table has all the key columns.
func holdsKey(f *meta.DataFile, d *planner.Definition) bool {
	return f.WriteColumns == nil || !slices.ContainsFunc(d.Fields, func(key types.Field) bool { return !slices.Contains(f.WriteColumns, key.Name) })
}
