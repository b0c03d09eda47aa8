package catalog

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/wallclock"
	"paimonidx/core/internal/format/meta"
)

// Commit is a snapshot to publish. Its manifests and files are durable.
type Commit struct {
	Base     *meta.Snapshot // nil for a table's first
	Snapshot *meta.Snapshot
	Entries  []meta.Entry // of its delta
	Schema   *meta.Schema
	Files    []*meta.DataFile // all that are live after it
}

// PartitionChange is what a commit adds to one partition, less what it deletes.
type PartitionChange struct {
	Partition          *meta.Partition
	Values             []string // see meta.Schema.PartitionTexts
	Rows, Bytes, Files int64
	LastCreatedMillis  int64 // since the epoch
	TotalBuckets       int32
}

// Partitions returns a change for each partition that has entries.
func (c Commit) Partitions() ([]*PartitionChange, error) {
	var changes []*PartitionChange
	byKey := map[string]*PartitionChange{}
	ahead := wallclock.Offset().Milliseconds()
	for _, e := range c.Entries {
		f, sign := e.File, int64(1)
		if e.Delete {
			sign = -1
		}
		p := byKey[f.Partition.Key]
		if p == nil {
			values, err := c.Schema.PartitionTexts(f.Partition)
			if err != nil {
				return nil, err
			}
			p = &PartitionChange{Partition: f.Partition, Values: values, TotalBuckets: f.TotalBuckets}
			changes, byKey[f.Partition.Key] = append(changes, p), p
		}
		p.Rows, p.Bytes, p.Files = p.Rows+sign*f.Rows, p.Bytes+sign*f.Size, p.Files+sign
		p.LastCreatedMillis = max(p.LastCreatedMillis, f.CreatedMillis-ahead)
		if !e.Delete {
			p.TotalBuckets = f.TotalBuckets
		}
	}
	return changes, nil
}

// OutcomeIn says whether a later snapshot of t builds on c. It serves when the snapshot with
// c's id has expired, and so cannot be asked. Names of new files are unique, so they are the proof.
func (c Commit) OutcomeIn(ctx context.Context, t Table, later *meta.Snapshot) errs.Outcome {
	ours := c.Snapshot.IndexManifest
	if ours != "" && later.IndexManifest == ours && (c.Base == nil || c.Base.IndexManifest != ours) {
		return errs.Committed
	}
	added := map[string]bool{}
	for _, e := range c.Entries {
		added[e.File.Name] = true
	}
	for _, e := range c.Entries {
		if e.Delete {
			delete(added, e.File.Name) // a file that only changes its level keeps its name
		}
	}
	dir := meta.NewDirectory(t.Store(), t.Ref().Root, t)
	refs, err := dir.ManifestList(ctx, later.BaseManifestList)
	if err != nil {
		return errs.Unknown
	}
	before, err := dir.Entries(ctx, refs)
	switch {
	case err != nil:
	case slices.ContainsFunc(before, func(e meta.Entry) bool { return added[e.File.Name] }):
		return errs.Committed
	case len(added) > 0 && later.ID == c.Snapshot.ID+1:
		return errs.NotCommitted // its base is all of the snapshot before it
	}
	return errs.Unknown
}
