package core

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"

	"paimonidx/core/internal/base/storage"
)

// overtaken runs a rival's write when the table makes its first file, and so has planned.
type overtaken struct {
	storage.FS
	once  sync.Once
	rival func()
}

func (fs *overtaken) Create(ctx context.Context, path string) (storage.Writer, error) {
	fs.once.Do(fs.rival)
	return fs.FS.Create(ctx, path)
}

// overtakenBy returns another handle on a table, whose next write is overtaken by steps.
func overtakenBy(t *testing.T, at place, steps ...step) *Table {
	table := at.open(t, OpenOptions{})
	return at.through(t, &overtaken{FS: at.store(), rival: func() {
		for _, s := range steps {
			if err := s.run(t, table); err != nil {
				t.Error(err)
			}
		}
	}})
}

func TestARivalDropsTheColumnBeingWritten(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for _, o := range []CreateOptions{{}, {PrimaryKey: []string{"id"}}} {
			at := in.another(t)
			startingTable(t, at, o)
			slow := overtakenBy(t, at, neutralStep(func(ctx context.Context, table *Table) error {
				return errors.Join(table.AddColumns(ctx, int64Batch([]string{"w"}).Schema()), table.DropColumn(ctx, "v"))
			}))
			if err := upsertStep("", 1, 7).run(t, slow); !errors.Is(err, ErrInvalidInput) || !strings.Contains(err.Error(), `"v"`) {
				t.Errorf("with the primary key %v: got %v", o.PrimaryKey, err)
			}
		}
	})
}

func TestAnOverwriteReplacesARivalsNewRows(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		at := in.another(t)
		table := startingTable(t, at, CreateOptions{})
		slow := at.through(t, &beforeSnapshot{FS: at.store(), n: 1, rival: func() { must(0, appendStep(70, 1).run(t, table)) }})
		must(0, overwriteStep.run(t, slow))
		if got := readPairs(t, table, ScanOptions{}); !maps.Equal(got, map[int64]int64{1: 7, 9: 10}) {
			t.Errorf("got %v", got)
		}
	})
}

// The restored file is a compaction's, with old sequence numbers: nothing in it shows that keys changed.
func TestARivalRestoresKeysBeingIndexed(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		ctx := t.Context()
		at := in.another(t)
		table := at.create(t, CreateOptions{})
		must(0, errors.Join(appendStep(1, 10, 2, 20).run(t, table), appendStep(3, 30).run(t, table)))
		compacted := must(table.Compact(ctx, CompactOptions{})).SnapshotID
		must(0, errors.Join(updateStep(20, 90).run(t, table), compactStep(false).run(t, table)))
		restore := neutralStep(func(ctx context.Context, table *Table) error { return discard(table.Restore(ctx, compacted)) })
		must(0, racingSteps["build"].run(t, overtakenBy(t, at, restore)))
		if got := readPairs(t, table, ScanOptions{Filter: Filter{Text: "v = 20"}, SearchMode: "fast"}); got[2] != 20 {
			t.Errorf("got %v", got)
		}
	})
}

func TestARivalOutdatesAPlannedBuild(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for mentions, rivals := range map[string][]step{
			"schema changed during the index build": {alterStep},
			"expired during the index build":        {appendStep(70, 1), expireStep},
		} {
			table := startingTable(t, in.another(t), CreateOptions{})
			err := buildInSteps(t.Context(), table, func() {
				for _, s := range rivals {
					must(0, s.run(t, table))
				}
			})
			if !errors.Is(err, ErrConflict) || !strings.Contains(err.Error(), mentions) {
				t.Errorf("got %v, want a conflict that says %q", err, mentions)
			}
		}
	})
}
