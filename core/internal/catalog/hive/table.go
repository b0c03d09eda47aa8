package hive

import (
	"context"
	"maps"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/locked"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
)

type table struct {
	*locked.Table
	server   *metastore
	location string // as the metastore spells it
}

func (m *metastore) open(fs storage.FS, ref catalog.Ref, location string) (*table, error) {
	t, err := m.locks.Open(fs, ref)
	if err != nil {
		return nil, err
	}
	return &table{t, m, location}, nil
}

func (t *table) Reopen(fs storage.FS, branch string) (catalog.Table, error) {
	return t.server.open(fs, t.Ref().Name().At(t.Ref().Root, branch), t.location)
}

// record returns Hive's Table, if the name still stands for this directory.
func (t *table) record(ctx context.Context) (record, error) {
	found, err := t.server.findPaimon(ctx, t.Ref().Name())
	if err == nil && locationOf(found) != t.location {
		return nil, errs.NotFound("the table %s was dropped or renamed, and its name now stands for another; open it again", t.Ref().Name())
	}
	return found, err
}

// Hold makes sure that the lock is still this table's. A rename need not move the
// directory, and the other writers then take the lock of the new name.
func (t *table) Hold(ctx context.Context) (func(), error) {
	release, err := t.Table.Hold(ctx)
	if err != nil || !t.server.locks.Enabled {
		return release, err
	}
	if _, err := t.record(ctx); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (t *table) CommitSchema(ctx context.Context, next *meta.Schema) error {
	before, err := t.LatestSchema(ctx)
	switch {
	case err != nil:
		return err
	case before.ID != next.ID-1:
		return catalog.ErrStale
	}
	return t.changeSchema(ctx, before, next, func(ctx context.Context) error { return t.Table.CommitSchema(ctx, next) })
}

func (t *table) FastForward(ctx context.Context, name string) error {
	before, err := t.LatestSchema(ctx)
	if err != nil {
		return err
	}
	next, err := t.SchemaOf(ctx, name)
	if err != nil {
		return err
	}
	return t.changeSchema(ctx, before, next, func(ctx context.Context) error { return t.Table.FastForward(ctx, name) })
}

// changeSchema changes the metastore's copy before the files, so that a change which Hive refuses leaves nothing to undo.
func (t *table) changeSchema(ctx context.Context, before, next *meta.Schema, changeFiles func(context.Context) error) error {
	switch {
	case t.Ref().Branch != catalog.MainBranch, before.Same(next):
		return changeFiles(ctx)
	case registersPartitions(before) != registersPartitions(next):
		return errs.Invalid("option %s cannot change, since Hive cannot change a table's partition keys", options.MetastorePartitions)
	}
	err := t.copySchema(ctx, before, next)
	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil:
		if err = changeFiles(ctx); err == nil {
			return nil
		}
	case errs.OutcomeOf(err) == errs.NotCommitted:
		return err
	default:
		err = errs.WithOutcome(errs.NotCommitted, err) // only the copy is in doubt
	}
	latest, undoErr := t.LatestSchema(ctx)
	if undoErr == nil {
		undoErr = t.copySchema(ctx, next, latest)
	}
	if undoErr != nil {
		events.Log().Warn("the metastore's copy of the schema may be wrong until the table is next altered", "table", t.Ref().Name().String(), "error", undoErr)
	}
	return err
}

func (t *table) copySchema(ctx context.Context, before, s *meta.Schema) error {
	found, err := t.record(ctx)
	if err != nil {
		return err
	}
	describe(found, before, s)
	return t.server.alter(ctx, t.Ref().Name(), found)
}

// Commit registers partitions before it publishes, so that Hive never misses rows. At worst it lists an empty partition.
func (t *table) Commit(ctx context.Context, c catalog.Commit) error {
	if !registersPartitions(c.Schema) || len(c.Entries) == 0 {
		return t.Table.Commit(ctx, c)
	}
	changes, err := c.Partitions()
	if err != nil {
		return err
	}
	live := map[string]bool{}
	for _, f := range c.Files {
		live[f.Partition.Key] = true
	}
	var written, emptied []*catalog.PartitionChange
	for _, p := range changes {
		if live[p.Partition.Key] {
			written = append(written, p)
		} else if c.Snapshot.CommitKind == meta.Overwrite {
			emptied = append(emptied, p)
		}
	}
	if err := t.addPartitions(ctx, c.Schema, written); err != nil {
		return errs.WithOutcome(errs.NotCommitted, err)
	}
	if err := t.Table.Commit(ctx, c); err != nil {
		return err
	}
	if err := t.dropPartitions(ctx, emptied); err != nil {
		events.Log().Warn("the write is committed, but the metastore still lists partitions that it emptied", "table", t.Ref().Name().String(), "error", err)
	}
	return nil
}

func (t *table) addPartitions(ctx context.Context, s *meta.Schema, written []*catalog.PartitionChange) error {
	if len(written) == 0 {
		return nil
	}
	found, err := t.record(ctx)
	if err != nil {
		return err
	}
	name, descriptor := t.Ref().Name(), get[record](found, tableStorage)
	var partitions []record
	for _, p := range written {
		dir, err := s.PartitionDir(p.Partition)
		if err != nil {
			return err
		}
		own := maps.Clone(descriptor)
		own[storageLocation] = get[string](descriptor, storageLocation) + dir
		partitions = append(partitions, record{1: listOf(p.Values...), 2: name.Database, 3: name.Table, 6: own, 7: textMap(nil)})
	}
	const ifNotExists, needResult = 4, 5
	request := record{1: name.Database, 2: name.Table, 3: listOf(partitions...), ifNotExists: true, needResult: false}
	if _, err = t.server.change(ctx, "add_partitions_req", record{1: request}); err != nil {
		// Two writers that add one partition at once can trip over each other.
		_, err = t.server.change(ctx, "add_partitions_req", record{1: request})
	}
	return err
}

// dropPartitions leaves the files, which older snapshots still have. All branches share the list, so with any it stays.
func (t *table) dropPartitions(ctx context.Context, emptied []*catalog.PartitionChange) error {
	if len(emptied) == 0 {
		return nil
	}
	if branches, err := t.Branches(ctx); err != nil || len(branches) > 0 {
		return err
	}
	name := t.Ref().Name()
	for _, p := range emptied {
		const noSuchPartition = 1
		_, err := t.server.change(ctx, "drop_partition", record{1: name.Database, 2: name.Table, 3: listOf(p.Values...), 4: false})
		if err != nil && !threw(err, noSuchPartition) {
			return err
		}
	}
	return nil
}
