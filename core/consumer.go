package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/feed"
)

// Consumer reads a table's changes from a position that is stored in the table, where it keeps every
// engine's expiry from removing what is yet to be read. It is safe for concurrent use.
type Consumer struct {
	table *Table
	name  string

	mu     sync.Mutex
	polled *meta.Snapshot // that the last poll ended on, until it is acknowledged
	stored time.Time      // when this handle last stored the position
}

// ConsumerOptions says where a new consumer starts. One that exists goes on from its position.
type ConsumerOptions struct {
	// Start is "full" (the default) for all rows as inserts and then the changes, or "latest" for only the changes.
	Start string
	// FirstSnapshot, in place of Start, is the first snapshot whose changes are read.
	FirstSnapshot int64
}

// Consumer opens the consumer of that name, and first stores it if it is new.
func (t *Table) Consumer(ctx context.Context, name string, o ConsumerOptions) (*Consumer, error) {
	switch {
	case o.Start != "" && o.Start != "full" && o.Start != "latest":
		return nil, errs.Invalid("unknown start %q; use full, latest or a snapshot's id", o.Start)
	case o.FirstSnapshot < 0 || o.FirstSnapshot > 0 && o.Start != "":
		return nil, errs.Invalid("a consumer starts either at full, at latest or at a snapshot, whose ids start at 1")
	}
	c := &Consumer{table: t, name: name}
	err := c.move(ctx, "create consumer", func(ctx context.Context, a *table.Attempt) (*catalog.Consumer, error) {
		if _, err := a.Meta.Consumer(ctx, name); !errors.Is(err, errs.ErrNotFound) {
			return nil, err
		}
		return o.position(ctx, a)
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (o ConsumerOptions) position(ctx context.Context, a *table.Attempt) (*catalog.Consumer, error) {
	latest, first := a.Snapshot.IDOrZero(), o.FirstSnapshot
	switch {
	case first > latest+1:
		return nil, errs.NotFound("snapshot %d does not exist; the table's latest is %d", first, latest)
	case latest == 0:
		return &catalog.Consumer{Next: 1}, nil
	case o.Start == "latest":
		return positionAfter(a.Snapshot), nil
	case first == 0:
		return &catalog.Consumer{Next: latest, Full: true}, nil
	}
	switch earliest, err := a.Meta.EarliestID(ctx); {
	case err != nil:
		return nil, err
	case first < earliest:
		return nil, feed.Expired(first)
	case first == earliest:
		return &catalog.Consumer{Next: first}, nil
	}
	before, err := a.Meta.Snapshot(ctx, first-1)
	if err != nil {
		return nil, err
	}
	return positionAfter(before), nil
}

// positionAfter returns the position of a consumer that has read a snapshot. It holds on to that one, for its rows are the next one's before images.
func positionAfter(snap *meta.Snapshot) *catalog.Consumer {
	return &catalog.Consumer{Next: snap.ID, Read: snap.DeltaManifestList}
}

// move stores the position that choose returns, unless that is nil.
func (c *Consumer) move(ctx context.Context, verb string, choose func(context.Context, *table.Attempt) (*catalog.Consumer, error)) error {
	return change(ctx, c.table.handle, verb, table.Metadata, func(ctx context.Context, a *table.Attempt) error {
		position, err := choose(ctx, a)
		if err != nil || position == nil {
			return err
		}
		err = a.Apply(ctx, func(ctx context.Context, to catalog.Committer) error { return to.StoreConsumer(ctx, c.name, *position) })
		if err == nil {
			c.stored = time.Now()
		}
		return err
	})
}

// Poll returns all the changes that have not been acknowledged, or nil if there are none. Until Commit is called,
// the next poll has them again. Overwrites and restores come as their net changes.
func (c *Consumer) Poll(ctx context.Context, o ChangeOptions) (*Scan, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.polled = nil
	// The position comes first: it can only name a snapshot that exists by then.
	position, err := c.table.handle.Meta.Consumer(ctx, c.name)
	if err == nil && position.Full && position.Read == "" {
		err = c.pinFullRead(ctx, &position)
	}
	if err != nil {
		return nil, err
	}
	q, err := c.table.changeQuery(ctx, o)
	if err != nil {
		return nil, err
	}
	steps, err := c.stepsFrom(ctx, q, position)
	if errors.Is(err, errs.ErrNotFound) {
		return nil, fmt.Errorf("consumer %q cannot go on without skipping changes, so delete it and read the table anew: %w", c.name, err)
	} else if err != nil {
		return nil, err
	}
	if len(steps) > 0 {
		scan, err := q.scan(ctx, steps, q.head.ID)
		if err == nil {
			c.polled = q.head
		}
		return scan, err
	}
	// With nothing to acknowledge, it moves past upkeep by itself, and shows that it is alive.
	lifetime := options.ConsumerExpiry.Get(q.layout.Schema.Options)
	if position.Unread() <= q.head.IDOrZero() || lifetime > 0 && time.Since(c.stored) > lifetime/4 {
		err = c.advance(ctx, q.head)
	}
	return nil, err
}

func (c *Consumer) stepsFrom(ctx context.Context, q changeQuery, position catalog.Consumer) (steps []feed.Step, err error) {
	r := feed.Range{From: position.LastRead(), To: q.head.IDOrZero(), Complete: true}
	replaced := errs.NotFound("snapshot %d, which it has read, was rolled back", r.From)
	if r.From > r.To {
		return nil, replaced
	}
	if position.Read != "" {
		switch read, err := q.layout.Meta.Snapshot(ctx, r.From); {
		case err == nil && read.DeltaManifestList != position.Read:
			return nil, replaced
		case err != nil && !errors.Is(err, errs.ErrNotFound): // the changes may not need it
			return nil, err
		}
	}
	if position.Full && r.From > 0 {
		steps, err = q.rowsAt(ctx, r.From)
	}
	if err != nil || r.From == r.To {
		return steps, err
	}
	changes, err := q.source.Changes(ctx, r)
	return append(steps, changes...), err
}

// pinFullRead stores which snapshot a new consumer reads whole. If a repeated poll gave the rows of a later
// one, a reader that had applied the first would never learn of the rows that were deleted in between.
func (c *Consumer) pinFullRead(ctx context.Context, position *catalog.Consumer) error {
	return c.move(ctx, "start consumer", func(ctx context.Context, a *table.Attempt) (_ *catalog.Consumer, err error) {
		if *position, err = a.Meta.Consumer(ctx, c.name); err != nil || !position.Full || position.Read != "" || a.Snapshot == nil {
			return nil, err
		}
		*position = *positionAfter(a.Snapshot)
		position.Full = true
		return position, nil
	})
}

// Commit acknowledges the last poll. If that had no changes, it does nothing.
func (c *Consumer) Commit(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.polled == nil {
		return nil
	}
	err := c.advance(ctx, c.polled)
	if err == nil {
		c.polled = nil
	}
	return err
}

// CommitThrough acknowledges the changes up to and including a snapshot that an earlier poll ended on.
// It serves after a crash between the use of a poll and its Commit. It never moves the consumer back.
func (c *Consumer) CommitThrough(ctx context.Context, snapshotID int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	branch := c.table.handle.Meta
	position, err := branch.Consumer(ctx, c.name)
	if err != nil || snapshotID < position.Unread() {
		return err
	}
	read, err := branch.Snapshot(ctx, snapshotID)
	if err != nil {
		return err
	}
	return c.advance(ctx, read)
}

// advance stores that a snapshot, which is nil in an empty table, has been read. It never moves back.
func (c *Consumer) advance(ctx context.Context, read *meta.Snapshot) error {
	return c.move(ctx, "commit consumer", func(ctx context.Context, a *table.Attempt) (*catalog.Consumer, error) {
		position, err := a.Meta.Consumer(ctx, c.name)
		if read == nil || position.Unread() > read.ID+1 {
			return &position, err
		}
		return positionAfter(read), err
	})
}

// ConsumerInfo describes a consumer, ours or another engine's.
type ConsumerInfo struct {
	Name          string `json:"name"`
	NextSnapshot  int64  `json:"next_snapshot"`  // the first that it has yet to read
	UpdatedMillis int64  `json:"updated_millis"` // when it last stored that, since the epoch
}

// Consumers returns the table's consumers, sorted by name.
func (t *Table) Consumers(ctx context.Context) ([]ConsumerInfo, error) {
	if _, err := t.handle.Layout(ctx); err != nil {
		return nil, err
	}
	stored, err := t.handle.Meta.Consumers(ctx)
	infos := []ConsumerInfo{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		infos = append(infos, ConsumerInfo{name, stored[name].Unread(), stored[name].Modified.UnixMilli()})
	}
	return infos, err
}

// DeleteConsumer removes a consumer, so that the snapshots which it holds can expire.
func (t *Table) DeleteConsumer(ctx context.Context, name string) error {
	return change(ctx, t.handle, "delete consumer", table.Metadata, func(ctx context.Context, a *table.Attempt) error {
		if _, err := a.Meta.Consumer(ctx, name); err != nil && !errors.Is(err, errs.ErrCorrupt) {
			return err
		}
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error { return c.RemoveConsumer(ctx, name) })
	})
}
