package jdbc

import (
	"context"
	"errors"
	"time"

	"paimonidx/core/internal/base/errs"
)

// lease is how long a lock holds before any other writer may break it. It is Paimon's default, and far more than a commit may take.
const lease = 8 * time.Minute

const lockRemedy = "wait 8 minutes for it to expire, or delete its row from paimon_distributed_locks"

// claim is a row of paimon_distributed_locks. The row names no owner, and is never renewed.
type claim struct {
	db    *database
	id    string
	taken time.Time // zero unless the row is ours
}

func (c *claim) Try(ctx context.Context) (bool, error) {
	now := time.Now().Round(0) // by the wall clock, which runs on while the machine sleeps
	_, err := c.db.change(ctx,
		stmt("DELETE FROM paimon_distributed_locks WHERE lock_id = ? AND "+c.db.lockAge+" > expire_time_seconds", c.id),
		stmt("INSERT INTO paimon_distributed_locks (lock_id, expire_time_seconds) VALUES (?, ?)", c.id, int64(lease/time.Second)))
	switch {
	case err == nil:
		c.taken = now
		return true, nil
	case errors.Is(err, errs.ErrAlreadyExists), errors.Is(err, errs.ErrConflict):
		return false, nil
	case errs.OutcomeOf(err) == errs.Unknown:
		// A row that is there now may be another writer's, so it has to stay.
		return false, errs.Storage("nothing was committed, but the catalog's lock may have been taken; %s: %s", lockRemedy, err.Error())
	}
	return false, err
}

func (c *claim) Release(ctx context.Context) error {
	// Near the end of the lease, the row may already be a successor's.
	if c.taken.IsZero() || time.Since(c.taken) > lease-c.db.timeout && time.Since(c.taken) > lease/2 {
		return nil
	}
	release := stmt("DELETE FROM paimon_distributed_locks WHERE lock_id = ?", c.id)
	_, err := c.db.change(ctx, release)
	if err != nil && errs.OutcomeOf(err) == errs.NotCommitted {
		_, err = c.db.change(ctx, release) // on another connection
	}
	return err
}
