package retention

import (
	"context"
	"maps"
	"slices"
	"sync"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
)

// prefetchWindow is how many snapshots have their metadata fetched together. It has to stay in the cache until it is used.
const prefetchWindow = 16

// together runs reads that do not depend on each other: at once where each is a round trip, and else in turn.
func together(ctx context.Context, branch *metadata.Branch, reads ...func() error) error {
	workers := 1
	if branch.FS.Capabilities().HighLatency {
		workers = 4 * prefetchWindow // a snapshot names up to four files
	}
	return par.EachOn(ctx, workers, len(reads), func(i int) error { return reads[i]() })
}

// prefetch brings what adding the snapshots will read into the cache, in two round trips
// where that takes four for each. Failures are left for the adding to meet, and to judge.
func (inv *Inventory) prefetch(ctx context.Context, branch *metadata.Branch, snapshots []*meta.Snapshot) {
	if !branch.FS.Capabilities().HighLatency {
		return
	}
	var mu sync.Mutex
	lists, manifests := map[string]func() error{}, map[string]func() error{}
	readList := func(name string) {
		refs, _ := branch.ManifestList(ctx, name)
		mu.Lock()
		defer mu.Unlock()
		for _, ref := range refs {
			inv.ifNew(manifests, ref.Name, func(string) { _, _ = branch.Manifest(ctx, ref) })
		}
	}
	for _, snap := range snapshots {
		for _, name := range []string{snap.BaseManifestList, snap.DeltaManifestList, snap.ChangelogManifestList} {
			inv.ifNew(lists, name, readList)
		}
		inv.ifNew(lists, snap.IndexManifest, func(name string) { _, _ = branch.IndexManifest(ctx, name) })
	}
	_ = together(ctx, branch, slices.Collect(maps.Values(lists))...)
	_ = together(ctx, branch, slices.Collect(maps.Values(manifests))...)
}

// ifNew notes the read of a file that the inventory has not met.
func (inv *Inventory) ifNew(reads map[string]func() error, name string, read func(name string)) {
	if name != "" && !inv.has(name) {
		reads[name] = func() error {
			read(name)
			return nil
		}
	}
}
