package commit

import (
	"context"
	"errors"
	"maps"
	"math"
	"strconv"
	"sync/atomic"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
)

// BatchID is the commit identifier of every commit that belongs to no job. Those are told apart by their user.
const BatchID = math.MaxInt64

// ID is Paimon's commit user and commit identifier. The zero ID is that of no job.
type ID struct {
	Job    string
	Number int64
}

// LastIDs holds the number of each job's last commit. It is never modified.
//
// Paimon finds that number in the job's newest snapshot, which can lie far back or have expired. So a job's
// commit also lists the numbers of all jobs in its properties, and each commit of ours passes the list on.
type LastIDs map[string]int64

// A few commits of other engines copy the properties of another snapshot, so the list names its own.
const lastIDsProperty, listedAtProperty = "paimonidx.last-commit-ids", "paimonidx.last-commit-ids.snapshot"

// ListsIDs reports whether a snapshot, which may be nil, has the last id of every job.
func ListsIDs(snap *meta.Snapshot) bool {
	return snap != nil && snap.Properties[listedAtProperty] == strconv.FormatInt(snap.ID, 10)
}

// identify gives snap the change's id, and the list of last ids if the change or the previous snapshot has one.
func identify(snap, previous *meta.Snapshot, change *Change) error {
	var list string
	switch {
	case change.LastIDs != nil:
		last := maps.Clone(change.LastIDs)
		if id := change.ID; id.Job != "" {
			snap.CommitUser, snap.CommitIdentifier, last[id.Job] = id.Job, id.Number, id.Number
		}
		encoded, err := json.Marshal(last)
		if err != nil {
			return err
		}
		list = string(encoded)
	case ListsIDs(previous):
		list = previous.Properties[lastIDsProperty]
	default:
		return nil
	}
	snap.Properties = map[string]string{lastIDsProperty: list, listedAtProperty: strconv.FormatInt(snap.ID, 10)}
	maps.Copy(snap.Properties, change.Properties)
	return nil
}

// IDFinder finds the last ids in one branch, and remembers its latest answer. It is safe for concurrent use.
type IDFinder struct{ known atomic.Pointer[foundIDs] }

type foundIDs struct {
	at   *meta.Snapshot
	last LastIDs
}

// At returns the last ids as of a snapshot, which may be nil. It reads back only as far as one that lists them.
func (f *IDFinder) At(ctx context.Context, branch *metadata.Branch, at *meta.Snapshot) (LastIDs, error) {
	last, known := LastIDs{}, f.known.Load()
	note := func(job string, number int64) {
		if _, newer := last[job]; !newer && number != BatchID {
			last[job] = number
		}
	}
	var older LastIDs
	err := walkBack(ctx, branch, at, func(snap *meta.Snapshot) (done bool, err error) {
		switch {
		case known != nil && known.at.Same(snap):
			older = known.last
			return true, nil
		case !ListsIDs(snap):
			note(snap.CommitUser, snap.CommitIdentifier)
			return false, nil
		case json.Unmarshal([]byte(snap.Properties[lastIDsProperty]), &older) != nil:
			return true, errs.Corrupt(branch.SnapshotName(snap.ID), "its property %s is no list of jobs", lastIDsProperty)
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	for job, number := range older {
		note(job, number)
	}
	f.known.Store(&foundIDs{at, last})
	return last, nil
}

// Latest returns the last ids as of the newest snapshot.
func (f *IDFinder) Latest(ctx context.Context, branch *metadata.Branch) (LastIDs, error) {
	latest, err := branch.Latest(ctx)
	if err != nil {
		return nil, err
	}
	last, err := f.At(ctx, branch, latest)
	if err != nil || ListsIDs(latest) {
		return last, err
	}
	// An expiry may have cut the walk short, but it first commits the list.
	if latest, err = branch.Latest(ctx); err != nil {
		return nil, err
	}
	return f.At(ctx, branch, latest)
}

// walkBack visits a snapshot, which may be nil, and then those before it that have not expired.
// The further it gets, the more it reads at once.
func walkBack(ctx context.Context, branch *metadata.Branch, from *meta.Snapshot, visit func(*meta.Snapshot) (done bool, err error)) error {
	const mostAtOnce = 64
	for batch := []*meta.Snapshot{from}; len(batch) > 0; {
		for _, snap := range batch {
			if snap == nil {
				return nil
			}
			if done, err := visit(snap); done || err != nil {
				return err
			}
		}
		next := batch[len(batch)-1].ID - 1
		batch = make([]*meta.Snapshot, min(from.ID-next, next, mostAtOnce))
		err := par.EachOn(ctx, storage.Workers(branch.FS), len(batch), func(i int) (err error) {
			if batch[i], err = branch.Snapshot(ctx, next-int64(i)); errors.Is(err, errs.ErrNotFound) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
