// Package commit turns a change into a snapshot. Every write ends in Run, which
// owns the retries and the cleaning up.
//
// A commit writes its files under fresh names, syncs them, and then creates
// snapshot-<latest+1> unless that exists. Creating that file is the commit point,
// and alone decides between writers. The table's lock only keeps a fast writer
// from starving a slow one.
package commit

import (
	"context"
	"errors"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
)

// Change is what one snapshot does to the one before. Nothing in it may be modified once it is handed over.
type Change struct {
	Kind                      meta.CommitKind
	SchemaID                  int64             // the newest schema
	Entries, Changelog        []meta.Entry      // with their row ids and sequence numbers
	AddIndexes, RemoveIndexes []*meta.IndexFile // by name; removals come first
	NextRowID                 int64             // 0 carries the counter forward
	Properties                map[string]string // of this snapshot alone
}

// errLost means that another writer took the snapshot's id.
var errLost = errors.New("another writer committed first")

// Run commits what prepare makes of the latest state, and returns the new state.
// If prepare returns nil, there is nothing to commit and Run returns the latest state.
//
// Whenever another writer gets in first, prepare is called again, so it holds the
// operation's conflict check. A file that it stages for one attempt only, it must drop
// in the next. The caller discards staging, which may be nil, whatever Run returns.
func Run(
	ctx context.Context, store *meta.Store, options meta.Options, staging *Staging,
	prepare func(latest *meta.State) (*Change, error),
) (*meta.State, error) {
	budget, err := newBudget(options)
	if err != nil {
		return nil, err
	}
	if staging == nil {
		staging = NewStaging(store.FS)
	}
	c := &committer{store, options, staging, prepare}
	for {
		state, err := c.attempt(ctx, budget.starving())
		if !errors.Is(err, errLost) {
			return state, err
		}
		// Among local writers, the lock does the waiting.
		if err := budget.spend(ctx, err, !store.FS.Capabilities().HighLatency && !budget.starving()); err != nil {
			return nil, err
		}
	}
}

type committer struct {
	store   *meta.Store
	options meta.Options
	staging *Staging
	prepare func(latest *meta.State) (*Change, error)
}

func (c *committer) attempt(ctx context.Context, exclusive bool) (*meta.State, error) {
	defer lock(ctx, c.store, exclusive)()
	latest, err := c.store.LatestState(ctx)
	if err != nil {
		return nil, err
	}
	change, err := c.prepare(latest)
	if err != nil {
		return nil, err
	}
	if change == nil {
		return latest, nil
	}
	manifests := NewStaging(c.store.FS)
	defer manifests.Discard(ctx)
	next, err := c.write(ctx, latest, change, manifests)
	if errors.Is(err, errs.ErrNotFound) && errors.Is(c.checkLatest(ctx, latest), errLost) {
		return nil, errLost // and the manifests that we build on have expired since
	}
	if err != nil {
		return nil, err
	}
	if err := c.staging.syncWith(ctx, manifests); err != nil {
		return nil, err
	}
	if err := c.checkLatest(ctx, latest); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// From here on a cancellation could only leave the outcome in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), publishTimeout)
	defer cancel()
	staged, written := c.staging.take(), manifests.take() // first, so that not even a panic deletes them
	if err = c.publish(ctx, latest, next.Snapshot); errors.Is(err, errLost) {
		c.staging.restore(staged)
		manifests.restore(written)
	}
	if err != nil {
		return nil, err
	}
	c.store.Committed(ctx, next)
	return next, nil
}

// checkLatest returns errLost if the table has moved on. A free id does not prove
// that it has not: the snapshot with that id may have come and expired.
func (c *committer) checkLatest(ctx context.Context, base *meta.State) error {
	latest, err := c.store.Latest(ctx)
	if err == nil && !latest.Same(base.Snapshot) {
		return errLost
	}
	return err
}

const (
	publishTimeout = 2 * time.Minute
	publishTries   = 3
)

// publish returns nil if snap is committed, errLost if it never will be, and otherwise
// does not know. Sending the same snapshot again is safe even if the first request lands late.
func (c *committer) publish(ctx context.Context, base *meta.State, snap *meta.Snapshot) error {
	for try := 1; ; try++ {
		err := c.store.PublishSnapshot(ctx, snap)
		if err == nil {
			return nil
		}
		// Even "already exists" can be the echo of our own request, repeated by the store's client.
		found, lookErr := c.store.Snapshot(ctx, snap.ID)
		switch {
		case lookErr == nil && found.Same(snap):
			if err = c.store.FS.Sync(ctx, []string{c.store.SnapshotPath(snap.ID)}); err == nil {
				return nil
			}
		case lookErr == nil, try == 1 && errors.Is(err, errs.ErrAlreadyExists) && !c.store.FS.Capabilities().HighLatency:
			return errLost
		case try < publishTries && c.checkLatest(ctx, base) == nil:
			continue
		}
		// The cause is flattened, so that no caller takes this for a conflict and writes its rows again.
		return errs.Storage("snapshot %d may or may not be committed, so its files are kept; "+
			"look at the table before you write again: %s", snap.ID, err.Error())
	}
}
