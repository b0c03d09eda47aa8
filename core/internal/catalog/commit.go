package catalog

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
)

// Commit is a snapshot to publish. Its manifests and files are durable.
type Commit struct {
	Base     *meta.Snapshot // nil for a table's first
	Snapshot *meta.Snapshot
	Entries  []meta.Entry // of its delta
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
