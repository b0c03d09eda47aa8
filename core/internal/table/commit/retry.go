package commit

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
)

// lockWait bounds the delay that a stuck holder of the lock can cause. After it, a writer goes on without the lock.
const lockWait = 30 * time.Second

// exclusiveKey marks a context that holds the exclusive lock of the table with this root.
type exclusiveKey struct{ root string }

// lock takes the table's lock, if it has one and ctx does not hold it.
func lock(ctx context.Context, store *meta.Store, exclusive bool) (unlock func()) {
	locker, ok := store.FS.(storage.Locker)
	if !ok || ctx.Value(exclusiveKey{store.Root}) != nil {
		return func() {}
	}
	return locker.Lock(ctx, store.Root, exclusive, lockWait)
}

// Exclusive holds off the commits of our other writers until unlock is called.
// Commits under the returned context go ahead.
func Exclusive(ctx context.Context, store *meta.Store) (held context.Context, unlock func()) {
	return context.WithValue(ctx, exclusiveKey{store.Root}, true), lock(ctx, store, true)
}

// Retry calls attempt until it returns something other than errs.ErrConflict, or the
// commit.* options allow no more tries. A writer that keeps losing gets the table to itself.
// A missing file counts as a conflict if the snapshot that the attempt began with has expired.
func Retry(ctx context.Context, store *meta.Store, options meta.Options, attempt func(context.Context) error) error {
	budget, err := newBudget(options)
	if err != nil {
		return err
	}
	try := func(ctx context.Context) error {
		if budget.starving() {
			var unlock func()
			ctx, unlock = Exclusive(ctx, store)
			defer unlock()
		}
		base := store.LatestKnownID()
		err := attempt(ctx)
		if errors.Is(err, errs.ErrNotFound) {
			if earliest, _ := store.EarliestID(ctx); earliest > max(base, 1) {
				return errs.Conflict("snapshot %d expired while this write was based on it", base)
			}
		}
		return err
	}
	for {
		err := try(ctx)
		if !errors.Is(err, errs.ErrConflict) || errors.Is(err, errSpent) {
			return err
		}
		if err := budget.spend(ctx, err, false); err != nil {
			return err
		}
	}
}

// errSpent marks the conflict that ends a budget, so that an outer loop does not start another.
var errSpent = errors.New("try again later, or raise commit.max-retries or commit.timeout")

// budget counts the lost tries of one operation.
type budget struct {
	lost, retries          int64
	wait, maxWait, timeout time.Duration
	started                time.Time
}

func newBudget(o meta.Options) (*budget, error) {
	b := &budget{started: time.Now()}
	var problems [4]error
	b.retries, problems[0] = o.Int("commit.max-retries", 10)
	b.wait, problems[1] = o.Duration("commit.min-retry-wait", 10*time.Millisecond)
	b.maxWait, problems[2] = o.Duration("commit.max-retry-wait", 10*time.Second)
	b.timeout, problems[3] = o.Duration("commit.timeout", math.MaxInt64)
	return b, errors.Join(problems[:]...)
}

// starving reports whether the next try should take the exclusive lock: after two losses, or if it is the last.
func (b *budget) starving() bool { return b.lost >= 2 || b.lost >= b.retries }

// spend counts a lost try and, unless atOnce, waits before the next. It returns an error if there is to be none.
func (b *budget) spend(ctx context.Context, cause error, atOnce bool) error {
	b.lost++
	left := b.timeout - time.Since(b.started)
	if b.lost > b.retries || left <= 0 {
		return errs.Conflict("gave up after %d tries: %w; %w", b.lost, cause, errSpent)
	}
	if atOnce {
		return ctx.Err()
	}
	wait := min(b.wait, b.maxWait, left)
	b.wait = 2 * min(wait, math.MaxInt64/2)
	select {
	case <-time.After(wait/2 + rand.N(wait/2+1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
