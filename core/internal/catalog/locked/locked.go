// Package locked is what the Hive and JDBC catalogs share: a table that is committed as files, under
// Paimon's lock. Java checks that a snapshot is absent and then writes it unconditionally, so only the
// lock keeps it from replacing ours. We take the same lock, and keep create-if-absent where the store has it.
package locked

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/filesystem"
	"paimonidx/core/internal/format/meta"
)

// Claim is one writer's request for one lock. Its calls are never cancelled, since the lock could then be held unawares.
type Claim interface {
	// Try reports whether the lock is now held.
	Try(ctx context.Context) (bool, error)
	// Release gives up the lock, or the wait for it. It is called after a failed Try too.
	Release(ctx context.Context) error
}

// Locks are the locks of one catalog.
type Locks struct {
	Enabled bool

	claim               func(database, object string) Claim
	remedy              string
	timeout, longestNap time.Duration
}

// New reads the lock options. As in Paimon, the lock is on by default if the warehouse is an
// object store. Remedy says how to clear the lock of a writer that died.
func New(config catalog.Config, warehouse string, claim func(database, object string) Claim, remedy string) (*Locks, error) {
	l := &Locks{claim: claim, remedy: remedy}
	scheme := storage.Scheme(warehouse)
	var problems [3]error
	l.Enabled, problems[0] = config.Flag("lock.enabled", scheme != "" && scheme != "file" && scheme != "hdfs" && scheme != "viewfs")
	l.timeout, problems[1] = config.Duration("lock-acquire-timeout", 8*time.Minute)
	l.longestNap, problems[2] = config.Duration("lock-check-max-sleep", time.Second)
	return l, errors.Join(problems[:]...)
}

// Hold takes the lock of a table's branch, if locks are enabled.
func (l *Locks) Hold(ctx context.Context, ref catalog.Ref) (release func(), err error) {
	if !l.Enabled {
		return func() {}, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	claim := l.claim(ref.Database, ref.Object())
	release = func() {
		if err := claim.Release(context.WithoutCancel(ctx)); err != nil {
			events.Log().Warn("cannot release the catalog's lock; "+l.remedy, "table", ref.Name().String(), "error", err)
		}
	}
	if err := l.wait(ctx, claim, ref.Name()); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (l *Locks) wait(ctx context.Context, claim Claim, name catalog.Name) error {
	const patience = 5 * time.Second
	started, warned := time.Now(), false
	for nap := 10 * time.Millisecond; ; nap = min(2*nap, l.longestNap) {
		if held, err := claim.Try(context.WithoutCancel(ctx)); held || err != nil {
			return err
		}
		waited := time.Since(started)
		if waited >= l.timeout {
			return errs.Conflict("the catalog's lock on %s was not granted within %s (lock-acquire-timeout), so %w; "+
				"if no writer is at work, %s", name, l.timeout, catalog.ErrLocked, l.remedy)
		}
		if waited > patience && !warned {
			warned = true
			events.Log().Warn("waiting for the catalog's lock, which another writer holds", "table", name.String(), "lock-acquire-timeout", l.timeout)
		}
		select {
		case <-time.After(min(nap/2+rand.N(nap/2+1), l.timeout-waited)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Table is a table of the filesystem catalog whose commits take the lock.
type Table struct {
	catalog.Table
	fs    storage.FS
	locks *Locks
}

// Open returns the table at ref.Root in fs. It reads nothing.
func (l *Locks) Open(fs storage.FS, ref catalog.Ref) (*Table, error) {
	inner := fs
	if l.Enabled {
		inner = publisher{fs}
	}
	t, err := filesystem.Open(inner, ref)
	return &Table{t, fs, l}, err
}

// Store implements catalog.Table.
func (t *Table) Store() storage.FS { return t.fs }

// Duties implements catalog.Table.
func (t *Table) Duties() catalog.Duties { return t.locks.Duties() }

// Duties are those of a catalog that has these locks.
func (l *Locks) Duties() catalog.Duties {
	return catalog.Duties{Serializes: l.Enabled, Partitions: true}
}

// Hold implements catalog.Table.
func (t *Table) Hold(ctx context.Context) (func(), error) { return t.locks.Hold(ctx, t.Ref()) }

// SchemaOf returns the newest schema of another branch.
func (t *Table) SchemaOf(ctx context.Context, branch string) (*meta.Schema, error) {
	other, err := t.Reopen(t.fs, branch)
	if err != nil {
		return nil, err
	}
	return other.LatestSchema(ctx)
}

// publisher lets the lock stand in for a create-if-absent that the store lacks. Like Java's, our tags are made without the lock.
type publisher struct{ storage.FS }

func (p publisher) Publish(ctx context.Context, path string, data []byte) error {
	if p.Capabilities().CreateIfAbsent {
		if err := p.FS.Publish(ctx, path, data); !errors.Is(err, errs.ErrUnsupported) {
			return err
		}
	}
	if exists, err := p.Exists(ctx, path); err != nil {
		return storage.NotPublished(err)
	} else if exists {
		return errs.AlreadyExists("%s already exists", path)
	}
	if err := p.Replace(ctx, path, data); err != nil {
		return errs.Storage("it is unknown whether %s was written: %w", path, err)
	}
	return p.Sync(ctx, []string{path})
}

// Lock passes on the store's advisory lock.
func (p publisher) Lock(ctx context.Context, dir string, exclusive bool, wait time.Duration) func() {
	if locker, ok := p.FS.(storage.Locker); ok {
		return locker.Lock(ctx, dir, exclusive, wait)
	}
	return func() {}
}
