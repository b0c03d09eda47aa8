package table

import (
	"context"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// Follower keeps something outside the table's metadata in step with the commits of a write. It cannot make them fail.
type Follower interface {
	// BeforeCommit sees each change that is about to be tried on top of latest. Its files are written.
	BeforeCommit(ctx context.Context, l *view.Layout, latest *meta.State, change *commit.Change)
	// AfterCommit ends the tries of one commit. If that took effect, committed returns its view.
	AfterCommit(ctx context.Context, l *view.Layout, committed func() (*view.View, error), outcome errs.Outcome)
}

// run is commit.Run with the attempt's files. It tells the write's follower, if there is one.
func (a *Attempt) run(ctx context.Context, prepare func(latest *meta.State) (*commit.Change, error)) (*meta.State, bool, error) {
	follower, staged := a.start.Follower, []*commit.Staging{a.start.Staging, a.Staging}
	if follower == nil {
		return commit.Run(ctx, a.Meta, a.Schema, staged, prepare)
	}
	state, changed, err := commit.Run(ctx, a.Meta, a.Schema, staged, func(latest *meta.State) (*commit.Change, error) {
		change, err := prepare(latest)
		if err == nil && change != nil {
			follower.BeforeCommit(ctx, a.Layout, latest, change)
		}
		return change, err
	})
	outcome := errs.OutcomeOf(err)
	if changed {
		outcome = errs.Committed
	}
	follower.AfterCommit(ctx, a.Layout, func() (*view.View, error) { return a.ViewOf(ctx, state) }, outcome)
	return state, changed, err
}
