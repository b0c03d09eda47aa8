package filesystem

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/meta"
)

// Hints name the ends of the history. They are written after the fact, so any of them may be stale.
const latestHint, earliestHint = "LATEST", "EARLIEST"

func (t *table) Snapshot(ctx context.Context, id int64) (*meta.Snapshot, error) {
	data, err := readIfPresent(ctx, t.fs, t.snapshots.path(id))
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, errs.NotFound("the table at %s has no snapshot %d; it may have expired", t.dir, id)
	}
	return t.decodeSnapshot(id, data)
}

func (t *table) SnapshotName(id int64) string { return t.snapshots.path(id) }

func (t *table) decodeSnapshot(id int64, data []byte) (*meta.Snapshot, error) {
	if known := t.recall().latest; known != nil && known.ID == id && known.data == string(data) {
		return known.Snapshot, nil
	}
	snap, err := meta.ParseSnapshot(t.snapshots.path(id), data)
	if err == nil && snap.ID != id {
		return nil, errs.Corrupt(t.snapshots.path(id), "it holds snapshot %d", snap.ID)
	}
	return snap, err
}

// Latest mostly gets by with a look at the snapshot that it knows, and at the next id. Only the hint shows
// a fast-forward of Java's that has left a gap after that snapshot, so now and then it reads that too.
func (t *table) Latest(ctx context.Context) (*meta.Snapshot, error) {
	trusted := time.Second
	if t.fs.Capabilities().HighLatency {
		trusted = time.Minute
	}
	return t.latest(ctx, time.Since(t.recall().hintRead) > trusted)
}

func (t *table) latest(ctx context.Context, withHint bool) (*meta.Snapshot, error) {
	guess := int64(-1)
	if known := t.recall().latest; known != nil {
		hint := func() (int64, error) { return -1, nil }
		if withHint {
			hint = t.snapshots.hintSoon(ctx, latestHint)
		}
		data, followed, err := t.snapshots.probe(ctx, known.ID)
		hinted, hintErr := hint()
		switch {
		case err != nil || hintErr != nil:
			return nil, cmp.Or(err, hintErr)
		case string(data) != known.data: // expired, rolled back, or another table by now
			t.forget()
		case !followed && hinted <= known.ID:
			if withHint {
				t.noteHintRead()
			}
			return known.Snapshot, nil
		default:
			guess = known.ID + 1
		}
	}
	id, data, err := t.findLatest(ctx, guess)
	if err != nil || data == nil {
		return nil, err
	}
	snap, err := t.decodeSnapshot(id, data)
	if err != nil {
		return nil, err
	}
	t.noteHintRead()
	return t.learnLatest(snap, data), nil
}

func (t *table) noteHintRead() { t.update(func(m *memory) { m.hintRead = time.Now() }) }

// findLatest refuses a history that ends before its hint. That is written after a commit and
// before a rollback, so it can only lag, unless one of those or an expiry runs between our reads.
func (t *table) findLatest(ctx context.Context, guess int64) (int64, []byte, error) {
	const tries = 3
	for try := 1; ; try++ {
		hinted, err := t.snapshots.hint(ctx, latestHint)
		if err != nil {
			return 0, nil, err
		}
		id, data, err := t.snapshots.newest(ctx, max(guess, hinted))
		if err != nil || id >= hinted {
			return id, data, err
		}
		if try == tries {
			return 0, nil, errs.Corrupt(t.dir, "%s is missing, though %s/%s names it; put the snapshot back, or remove that hint",
				t.snapshots.path(hinted), t.snapshots.dir, latestHint)
		}
	}
}

// learnLatest remembers snap unless a newer snapshot is known, and returns the one pointer to use for it.
func (t *table) learnLatest(snap *meta.Snapshot, data []byte) *meta.Snapshot {
	t.update(func(m *memory) {
		switch {
		case m.latest != nil && m.latest.data == string(data):
			snap = m.latest.Snapshot
		case m.latest == nil || m.latest.ID <= snap.ID:
			m.latest = &snapshotFile{snap, string(data)}
		}
	})
	return snap
}

func (t *table) EarliestID(ctx context.Context) (int64, error) {
	hinted, err := t.snapshots.hint(ctx, earliestHint)
	if err != nil {
		return 0, err
	}
	if hinted > 0 {
		before, present, err := t.snapshots.probe(ctx, hinted-1)
		if err != nil || present && before == nil {
			return hinted, err
		}
	}
	ids, err := t.snapshots.ids(ctx)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return ids[0], nil
}

func (t *table) HiddenBefore(ctx context.Context) (int64, error) {
	hinted, err := t.snapshots.hint(ctx, earliestHint)
	if err != nil || hinted <= 0 {
		return 0, err
	}
	if exists, err := t.fs.Exists(ctx, t.snapshots.path(hinted)); !exists {
		return 0, err
	}
	return hinted, nil
}

func (t *table) Snapshots(ctx context.Context) ([]*meta.Snapshot, error) {
	return readSeries(ctx, t.snapshots, t.decodeSnapshot)
}

// readSeries returns a series oldest first, leaving out files that vanish while it reads.
func readSeries(ctx context.Context, files series, decode func(int64, []byte) (*meta.Snapshot, error)) ([]*meta.Snapshot, error) {
	contents, err := files.contents(ctx)
	if err != nil {
		return nil, err
	}
	return decodeAll(ctx, contents, decode)
}

func decodeAll(ctx context.Context, contents map[int64][]byte, decode func(int64, []byte) (*meta.Snapshot, error)) ([]*meta.Snapshot, error) {
	ids := slices.Sorted(maps.Keys(contents))
	all := make([]*meta.Snapshot, len(ids))
	err := par.Each(ctx, len(ids), func(i int) (err error) {
		all[i], err = decode(ids[i], contents[ids[i]])
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}
