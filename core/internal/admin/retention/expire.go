package retention

import (
	"context"
	"errors"
	"math"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/view"
)

// Policy says which snapshots stay. The zero Policy leaves that to the table's options.
type Policy struct {
	Keep      int64     // the newest so many stay
	OlderThan time.Time // those from this time on stay
}

// Expired counts what Expire removed.
type Expired struct{ Snapshots, Files int64 }

// Expire removes the oldest snapshots of a branch, and then the files that only
// they needed. In that order, a crash leaves orphans but never a snapshot without its files.
func Expire(ctx context.Context, a *table.Attempt, p Policy) (Expired, error) {
	l, branch := a.Layout, a.Meta
	snapshots, err := history(ctx, branch)
	if err != nil {
		return Expired{}, err
	}
	n, err := p.expiring(ctx, l, snapshots)
	if err != nil || n == 0 {
		return Expired{}, err
	}
	first := snapshots[n].ID

	old, needed := NewInventory(l.Schema), NewInventory(l.Schema)
	for _, snap := range snapshots[:n] {
		// Paimon's own expiry takes the files first, so it may have left such a snapshot.
		err := old.AddNext(ctx, branch, snap)
		if err != nil && !errors.Is(err, errs.ErrNotFound) && !errors.Is(err, errs.ErrCorrupt) {
			return Expired{}, err
		}
	}
	if _, err := garbage(ctx, branch, first, old, needed); err != nil {
		return Expired{}, err
	}
	err = a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error {
		// Commits are held off, or one that stalled could take an id that has just become free again.
		defer commit.Lock(ctx, branch, true)()
		return c.RemoveSnapshots(ctx, snapshots[0].ID, first)
	})
	if err != nil {
		return Expired{}, err
	}
	// Until their files were gone, the snapshots could still be tagged.
	paths, err := garbage(ctx, branch, first, old, needed)
	if err != nil {
		return Expired{}, err
	}
	return Expired{int64(n), int64(len(paths))}, storage.RemoveAll(ctx, branch.FS, paths)
}

// garbage brings needed up to date, and returns the paths of the files of old that it lacks.
func garbage(ctx context.Context, branch *metadata.Branch, first int64, old, needed *Inventory) ([]string, error) {
	if err := needed.addRoots(ctx, branch, first); err != nil {
		return nil, err
	}
	var paths []string
	for name, f := range old.Files {
		if _, stays := needed.Files[name]; !stays {
			path, err := f.Path()
			if err != nil {
				return nil, err
			}
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// expiring returns how many of the snapshots go: never the latest, one that a
// consumer has yet to read, or one whose changelog the table still wants.
func (p Policy) expiring(ctx context.Context, l *view.Layout, snapshots []*meta.Snapshot) (int, error) {
	if p.Keep < 0 {
		return 0, errs.Invalid("keep must be at least 1, not %d", p.Keep)
	}
	o, n := l.Schema.Options, 0
	if p.Keep == 0 && p.OlderThan.IsZero() {
		aged := agedOut(snapshots, options.SnapshotsMin.Get(o), options.SnapshotsMax.Get(o), options.SnapshotsTime.Get(o))
		n = min(aged, int(options.ExpireLimit.Get(o)))
	} else {
		for int64(len(snapshots)-n) > max(p.Keep, 1) &&
			(p.OlderThan.IsZero() || time.UnixMilli(snapshots[n].TimeMillis).Before(p.OlderThan)) {
			n++
		}
	}
	// Paimon moves such a changelog out of its snapshot; we keep the snapshot.
	unwanted := agedOut(snapshots,
		options.ChangelogsMin.Or(o, 1), options.ChangelogsMax.Or(o, math.MaxInt64), options.ChangelogsTime.Or(o, 0))
	n = max(min(n, unwanted), 0)

	consumers, err := l.Meta.Consumers(ctx)
	for _, next := range consumers {
		for n > 0 && snapshots[n-1].ID >= next {
			n--
		}
	}
	return n, err
}

// agedOut returns how many snapshots the num-retained and time-retained options let go.
// A snapshot ages from the time when the next replaced it, since readers start on it until then.
func agedOut(snapshots []*meta.Snapshot, least, most int64, age time.Duration) int {
	n := 0
	for left := int64(len(snapshots)); left > max(min(least, most), 1); left-- {
		if left <= most && age > 0 && time.Since(time.UnixMilli(snapshots[n+1].TimeMillis)) < age {
			break
		}
		n++
	}
	return n
}
