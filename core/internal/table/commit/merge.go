package commit

import (
	"context"
	"slices"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
)

const (
	// fanIn is how many manifests of one size merge into one of the next tier.
	fanIn = 4
	// deadAllowance is how many cancelled entries any table may keep.
	deadAllowance = 256
)

// baseManifests returns manifests that add up to latest: its own, the newest perhaps merged.
// They are the base of a commit of entries.
func (c *committer) baseManifests(
	ctx context.Context, w *meta.ManifestWriter, latest *meta.State, entries []meta.Entry, afresh bool,
) ([]*meta.ManifestRef, error) {
	refs := latest.Manifests
	start := mergeStart(refs, len(latest.Files), options.ManifestTargetSize.Get(c.schema.Options))
	revives, err := c.revives(ctx, refs, entries)
	switch {
	case err != nil:
		return nil, err
	case start == 0 || revives || afresh:
		return appendManifest(ctx, w, nil, asEntries(latest.Files, nil))
	case start == len(refs):
		return refs, nil
	}
	merging, err := c.branch.Entries(ctx, refs[start:])
	if err != nil {
		return nil, err
	}
	// No file is added twice here, or latest could not have been read.
	added, deleted, _ := meta.Apply(nil, merging)
	return appendManifest(ctx, w, refs[:start], asEntries(added, deleted))
}

func asEntries(added, deleted []*meta.DataFile) []meta.Entry {
	entries := make([]meta.Entry, 0, len(added)+len(deleted))
	for _, f := range deleted {
		entries = append(entries, meta.Entry{Delete: true, File: f})
	}
	for _, f := range added {
		entries = append(entries, meta.Entry{File: f})
	}
	return entries
}

// mergeStart returns the position from which manifests are due to merge, or len(refs) if none are.
//
// A manifest merges with all that follow it once they outweigh it by the fan-in.
// So sizes fall geometrically along the list, which keeps it short, and an entry is
// rewritten only as often as its manifest can multiply in size. Manifests of the
// target size stay until most entries are dead; then everything merges.
func mergeStart(refs []*meta.ManifestRef, liveFiles int, targetSize int64) int {
	start, newer, open := len(refs), int64(0), true
	for i, ref := range slices.Backward(refs) {
		entries := ref.Added + ref.Deleted
		open = open && ref.Size < targetSize
		if open && len(refs)-i >= fanIn && entries*(fanIn-1) <= newer {
			start = i
		}
		newer += entries
	}
	if newer > 2*int64(liveFiles)+deadAllowance {
		return 0
	}
	return start
}

// revives reports whether entries add a file that the manifests delete. The other Paimon
// readers let a DELETE hide every ADD of its file, even a later one, so it must be merged away.
func (c *committer) revives(ctx context.Context, refs []*meta.ManifestRef, entries []meta.Entry) (bool, error) {
	fresh, old := stagedNames(c.staged), meta.NewFileSet(0)
	suspect := false
	for _, e := range entries {
		if !e.Delete && !fresh[e.File.Name] {
			old.Insert(e.File)
			suspect = true
		}
	}
	if !suspect {
		return false, nil
	}
	deleting := slices.DeleteFunc(slices.Clone(refs), func(ref *meta.ManifestRef) bool { return ref.Deleted == 0 })
	earlier, err := c.branch.Entries(ctx, deleting)
	return slices.ContainsFunc(earlier, func(e meta.Entry) bool { return e.Delete && old.Find(e.File) >= 0 }), err
}
