package commit

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"paimonidx/core/internal/format/meta"
)

// write checks a change, writes its manifests, and returns the state that its snapshot will have, and its delta.
func (c *committer) write(
	ctx context.Context, latest *meta.State, change *Change, manifests *Staging,
) (next *meta.State, entries []meta.Entry, err error) {
	entries, err = checkEntries(latest, change.Entries)
	if err != nil {
		return nil, nil, err
	}
	next = &meta.State{Snapshot: newSnapshot(latest, c.schema.ID, change)}
	next.Files, _, _ = meta.Apply(latest.Files, entries)
	if next.Indexes, err = applyIndexes(latest.Indexes, change); err != nil {
		return nil, nil, err
	}
	snap := next.Snapshot
	if err := identify(snap, latest.Snapshot, change); err != nil {
		return nil, nil, err
	}
	snap.NextRowID = next.NextRowID()
	for _, f := range next.Files {
		snap.TotalRecordCount += f.Rows
	}

	w, err := c.branch.NewManifestWriter(ctx, c.schema.Options, manifests.Add)
	if err != nil {
		return nil, nil, err
	}
	base, err := c.baseManifests(ctx, w, latest, entries, change.Afresh)
	if err != nil {
		return nil, nil, err
	}
	if snap.BaseManifestList, snap.BaseManifestListSize, err = w.List(ctx, base); err != nil {
		return nil, nil, err
	}
	delta, err := appendManifest(ctx, w, nil, entries)
	if err != nil {
		return nil, nil, err
	}
	if snap.DeltaManifestList, snap.DeltaManifestListSize, err = w.List(ctx, delta); err != nil {
		return nil, nil, err
	}
	next.Manifests = slices.Concat(base, delta)
	if err := writeChangelog(ctx, w, snap, change.Changelog); err != nil {
		return nil, nil, err
	}
	if len(next.Indexes) == 0 {
		snap.IndexManifest = ""
	} else if len(change.AddIndexes)+len(change.RemoveIndexes) > 0 {
		snap.IndexManifest, err = w.Indexes(ctx, next.Indexes)
	}
	return next, entries, err
}

// newSnapshot returns the successor of latest, without its manifests and totals.
func newSnapshot(latest *meta.State, schemaID int64, change *Change) *meta.Snapshot {
	id := uuid.NewString()
	snap := &meta.Snapshot{
		Version: meta.SnapshotVersion, UUID: id, ID: latest.ID() + 1, SchemaID: schemaID,
		CommitUser: id, CommitIdentifier: BatchID,
		CommitKind: change.Kind, TimeMillis: time.Now().UnixMilli(), Properties: change.Properties,
		DeltaRecordCount: netRows(change.Entries), NextRowID: max(change.NextRowID, latest.NextRowID()),
	}
	if previous := latest.Snapshot; previous != nil {
		snap.SchemaID = max(snap.SchemaID, previous.SchemaID)
		snap.TimeMillis = max(snap.TimeMillis, previous.TimeMillis) // time travel searches by halves
		snap.IndexManifest, snap.Watermark = previous.IndexManifest, previous.Watermark
		if snap.SchemaID == previous.SchemaID && !change.Afresh {
			snap.Statistics = previous.Statistics
		}
	}
	return snap
}

func netRows(entries []meta.Entry) (rows int64) {
	for _, e := range entries {
		if e.Delete {
			rows -= e.File.Rows
		} else {
			rows += e.File.Rows
		}
	}
	return rows
}

func writeChangelog(ctx context.Context, w *meta.ManifestWriter, snap *meta.Snapshot, entries []meta.Entry) error {
	refs, err := appendManifest(ctx, w, nil, slices.Clone(entries))
	if err != nil || len(refs) == 0 {
		return err
	}
	snap.ChangelogRecordCount = netRows(entries)
	snap.ChangelogManifestList, snap.ChangelogManifestListSize, err = w.List(ctx, refs)
	return err
}

// appendManifest returns refs and a new manifest of entries, if there are any. It leaves refs as they are.
func appendManifest(
	ctx context.Context, w *meta.ManifestWriter, refs []*meta.ManifestRef, entries []meta.Entry,
) ([]*meta.ManifestRef, error) {
	if len(entries) == 0 {
		return refs, nil
	}
	ref, err := w.Manifest(ctx, entries)
	return append(slices.Clip(refs), ref), err
}
