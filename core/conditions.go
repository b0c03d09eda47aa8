package core

import (
	"context"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table"
)

// Conditions say when a write may commit. The zero value always lets it.
type Conditions struct {
	// Job names a writer whose commits have rising ids, from 0. If its last commit had CommitID
	// or a higher one, the write does nothing, and its result is Skipped.
	Job      string
	CommitID int64
	// IfSnapshot, if set, makes the write fail with ErrConflict if rows have changed since that
	// snapshot, which is 0 for a table that has none. Compactions and index builds change no row.
	IfSnapshot *int64
}

// If returns a handle on the same table whose writes of rows commit only under c. It costs nothing, so make one for each write.
func (t *Table) If(c Conditions) *Table {
	conditional := *t
	conditional.conditions = table.Conditions(c)
	return &conditional
}

// LastCommitID returns the id of a job's last commit, if it has one.
func (t *Table) LastCommitID(ctx context.Context, job string) (id int64, found bool, err error) {
	if job == "" {
		return 0, false, errs.Invalid("the name of the job is empty")
	}
	return t.handle.LastCommitID(ctx, job)
}

// finishReplay does what the first run of a skipped write may have left undone.
func (t *Table) finishReplay(ctx context.Context, verb string, skipped WriteResult) (WriteResult, error) {
	layout, err := t.handle.Layout(ctx)
	if err != nil {
		return WriteResult{}, err
	}
	e, err := engineOf(layout)
	if err != nil {
		return WriteResult{}, err
	}
	finisher, ok := e.(table.Finisher)
	if !ok {
		return skipped, nil
	}
	finish, needed := finisher.Finish()
	if !needed {
		return skipped, nil
	}
	result, err := t.If(Conditions{}).write(ctx, verb, func(table.Engine, *table.Start) (table.Mutation, error) { return finish, nil })
	skipped.SnapshotID = max(skipped.SnapshotID, result.SnapshotID)
	return skipped, err
}
