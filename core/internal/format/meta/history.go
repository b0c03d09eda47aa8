package meta

import (
	"context"
	"errors"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
)

// Hints name the ends of the history. They are written after the fact, so any of them may be stale.
const latestHint, earliestHint = "LATEST", "EARLIEST"

// Snapshot returns the snapshot with the given id.
func (s *Store) Snapshot(ctx context.Context, id int64) (*Snapshot, error) {
	data, err := readIfPresent(ctx, s.FS, s.SnapshotPath(id))
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, errs.NotFound("the table at %s has no snapshot %d; it may have expired", s.dir, id)
	}
	return s.decodeSnapshot(id, data)
}

func (s *Store) decodeSnapshot(id int64, data []byte) (*Snapshot, error) {
	if known := s.recall().latest; known != nil && known.ID == id && known.data == string(data) {
		return known, nil
	}
	snap, err := parseSnapshot(s.SnapshotPath(id), data)
	if err == nil && snap.ID != id {
		return nil, errs.Corrupt(s.SnapshotPath(id), "it holds snapshot %d", snap.ID)
	}
	return snap, err
}

// Latest returns the newest snapshot, or nil if there is none: the same pointer while that is unchanged.
func (s *Store) Latest(ctx context.Context) (*Snapshot, error) {
	guess := int64(-1)
	if known := s.recall().latest; known != nil {
		data, followed, err := s.snapshots.probe(ctx, known.ID)
		switch {
		case err != nil:
			return nil, err
		case string(data) != known.data: // expired, rolled back, or another table by now
			s.update(func(m *memory) { m.schemas, m.latestSchema, m.latest = nil, nil, nil })
		case !followed:
			return known, nil
		default:
			guess = known.ID + 1
		}
	}
	id, data, err := s.findLatest(ctx, guess)
	if err != nil || data == nil {
		return nil, err
	}
	snap, err := s.decodeSnapshot(id, data)
	if err != nil {
		return nil, err
	}
	return s.learnLatest(snap), nil
}

// LatestKnownID returns the id that Latest last found, or 0. It reads nothing.
func (s *Store) LatestKnownID() int64 { return (&State{Snapshot: s.recall().latest}).ID() }

// findLatest refuses a history that ends before its hint. That is written after a commit and
// before a rollback, so it can only lag, unless one of those or an expiry runs between our reads.
func (s *Store) findLatest(ctx context.Context, guess int64) (int64, []byte, error) {
	const tries = 3
	for try := 1; ; try++ {
		hinted, err := s.snapshots.hint(ctx, latestHint)
		if err != nil {
			return 0, nil, err
		}
		id, data, err := s.snapshots.newest(ctx, max(guess, hinted))
		if err != nil || id >= hinted {
			return id, data, err
		}
		if try == tries {
			return 0, nil, errs.Corrupt(s.dir, "%s is missing, though %s/%s names it; put the snapshot back, or remove that hint",
				s.SnapshotPath(hinted), s.snapshots.dir, latestHint)
		}
	}
}

// learnLatest remembers snap unless a newer snapshot is known, and returns the one pointer to use for it.
func (s *Store) learnLatest(snap *Snapshot) *Snapshot {
	s.update(func(m *memory) {
		switch {
		case m.latest != nil && m.latest.data == snap.data:
			snap = m.latest
		case m.latest == nil || m.latest.ID <= snap.ID:
			m.latest = snap
		}
	})
	return snap
}

// EarliestID returns the id of the oldest snapshot, or 0 if there is none.
func (s *Store) EarliestID(ctx context.Context) (int64, error) {
	hinted, err := s.snapshots.hint(ctx, earliestHint)
	if err != nil {
		return 0, err
	}
	if hinted > 0 {
		before, present, err := s.snapshots.probe(ctx, hinted-1)
		if err != nil || present && before == nil {
			return hinted, err
		}
	}
	ids, err := s.snapshots.ids(ctx)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return ids[0], nil
}

// SetEarliest updates the hint after the snapshots before id were removed.
func (s *Store) SetEarliest(ctx context.Context, id int64) error {
	return s.snapshots.setHint(ctx, earliestHint, id)
}

// Snapshots returns all snapshots, oldest first.
func (s *Store) Snapshots(ctx context.Context) ([]*Snapshot, error) {
	return readSeries(ctx, s.snapshots, s.decodeSnapshot)
}

// Changelogs returns the expired snapshots that are kept for their changelog files, oldest first.
func (s *Store) Changelogs(ctx context.Context) ([]*Snapshot, error) {
	files := newSeries(s.FS, s.dir, "changelog")
	return readSeries(ctx, files, func(id int64, data []byte) (*Snapshot, error) {
		return parseSnapshot(files.path(id), data)
	})
}

// readSeries leaves out files that vanish while it reads.
func readSeries(ctx context.Context, files series, decode func(int64, []byte) (*Snapshot, error)) ([]*Snapshot, error) {
	ids, err := files.ids(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]*Snapshot, len(ids))
	err = par.EachOn(ctx, workers(files.fs), len(ids), func(i int) error {
		data, err := readIfPresent(ctx, files.fs, files.path(ids[i]))
		if err == nil && data != nil {
			all[i], err = decode(ids[i], data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(snap *Snapshot) bool { return snap == nil }), nil
}

// AsOf returns the newest snapshot committed at or before a time in epoch milliseconds.
func (s *Store) AsOf(ctx context.Context, millis int64) (*Snapshot, error) {
	latest, err := s.Latest(ctx)
	if err != nil || latest != nil && latest.TimeMillis <= millis {
		return latest, err
	}
	var found *Snapshot
	low, err := s.EarliestID(ctx)
	if err != nil {
		return nil, err
	}
	for high := (&State{Snapshot: latest}).ID(); low < high; {
		middle := low + (high-low)/2
		snap, err := s.Snapshot(ctx, middle)
		switch {
		case errors.Is(err, errs.ErrNotFound): // it has just expired, with all before it
			found, low = nil, middle+1
		case err != nil:
			return nil, err
		case snap.TimeMillis <= millis:
			found, low = snap, middle+1
		default:
			high = middle
		}
	}
	if found == nil {
		return nil, errs.NotFound("the table at %s has no snapshot from %s or earlier",
			s.dir, time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
	}
	return found, nil
}

// PublishSnapshot is the commit point, with the outcomes of storage.FS.Publish. Only package commit calls it.
func (s *Store) PublishSnapshot(ctx context.Context, snap *Snapshot) error {
	data, err := snap.encode()
	if err != nil {
		return err
	}
	snap.data = string(data)
	return s.FS.Publish(ctx, s.SnapshotPath(snap.ID), data)
}

// Committed remembers the state of a snapshot that was just published, and updates the hints.
func (s *Store) Committed(ctx context.Context, state *State) {
	state.Snapshot = s.learnLatest(state.Snapshot)
	s.learnState(state)
	// The commit stands without its hints: readers check them.
	_ = s.snapshots.setHint(ctx, latestHint, state.ID())
	if state.ID() == 1 {
		_ = s.SetEarliest(ctx, 1)
	}
}
