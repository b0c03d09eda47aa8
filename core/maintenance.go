package core

import (
	"context"
	"time"

	"paimonidx/core/internal/errs"
)

// ExpireOptions says which snapshots to keep.
type ExpireOptions struct {
	Keep      int64
	OlderThan time.Time
}

// ExpireResult counts what was removed.
type ExpireResult struct {
	Snapshots int64 `json:"snapshots"`
	Files     int64 `json:"files"`
}

// ExpireSnapshots removes old snapshots.
func (t *Table) ExpireSnapshots(context.Context, ExpireOptions) (ExpireResult, error) {
	return ExpireResult{}, errs.Unsupported("expiring snapshots is not supported")
}

// OrphanOptions says which files to remove.
type OrphanOptions struct {
	OlderThan time.Time
	DryRun    bool
}

// OrphanResult lists the orphans.
type OrphanResult struct {
	Files []string `json:"files"`
	Bytes int64    `json:"bytes"`
}

// RemoveOrphans removes files that nothing refers to.
func (t *Table) RemoveOrphans(context.Context, OrphanOptions) (OrphanResult, error) {
	return OrphanResult{}, errs.Unsupported("removing orphans is not supported")
}

// Verification lists what is wrong with a table.
type Verification struct {
	Problems []string `json:"problems"`
}

// Verify checks the table.
func (t *Table) Verify(context.Context) (Verification, error) {
	return Verification{}, errs.Unsupported("verification is not supported")
}

// Restore makes an earlier snapshot's rows the current ones.
func (t *Table) Restore(context.Context, int64) (WriteResult, error) {
	return WriteResult{}, errs.Unsupported("restoring a snapshot is not supported")
}
