package commit

import (
	"context"
	"errors"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
)

const (
	publishTimeout = 2 * time.Minute
	publishTries   = 3
)

// publish asks the catalog to commit, and settles a try whose reply was lost. It returns
// catalog.ErrStale if another writer came first, and an unknown outcome if nothing can tell.
func (c *committer) publish(ctx context.Context, request catalog.Commit) error {
	first := c.branch.Commit(ctx, request)
	if errs.OutcomeOf(first) != errs.Unknown {
		return first
	}
	for range publishTries - 1 {
		err := c.branch.Commit(ctx, request)
		if err == nil {
			return nil
		}
		if errors.Is(err, catalog.ErrStale) {
			// The writer that came first may be our own earlier try.
			switch c.outcome(ctx, request) {
			case errs.Committed:
				return nil
			case errs.NotCommitted:
				return catalog.ErrStale
			}
		}
	}
	// The cause is flattened, so that no caller takes this for a conflict and writes its rows again.
	return errs.WithOutcome(errs.Unknown, errs.Storage("snapshot %d may or may not be committed, so its files are kept; "+
		"look at the table before you write again: %s", request.Snapshot.ID, first.Error()))
}

// outcome looks for a commit in a history that has moved past its base.
func (c *committer) outcome(ctx context.Context, request catalog.Commit) errs.Outcome {
	found, err := c.branch.Snapshot(ctx, request.Snapshot.ID)
	if errors.Is(err, errs.ErrNotFound) {
		return c.outcomeOfExpired(ctx, request)
	}
	switch {
	case err != nil:
		return errs.Unknown
	case !found.Same(request.Snapshot):
		return errs.NotCommitted
	}
	return errs.Committed
}

func (c *committer) outcomeOfExpired(ctx context.Context, request catalog.Commit) errs.Outcome {
	id, err := c.branch.EarliestID(ctx)
	if err != nil || id <= request.Snapshot.ID {
		return errs.Unknown
	}
	earliest, err := c.branch.Snapshot(ctx, id)
	if err != nil {
		return errs.Unknown
	}
	return request.OutcomeIn(ctx, c.branch.Table, earliest)
}
