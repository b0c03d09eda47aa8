package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/faulty"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/index/distributed"
)

// faultsTried is how many calls of an operation get each fault, unless PAIMONIDX_TORTURE asks for all.
const faultsTried = 2

var torture = os.Getenv("PAIMONIDX_TORTURE") != ""

func appendStep(pairs ...int64) step {
	return step{
		func(t *testing.T, table *Table) error {
			return discard(table.Append(t.Context(), pairRows(t, pairs...), AppendOptions{}))
		},
		upsertStep("", pairs...).model,
	}
}

func commonSteps() map[string]step {
	return map[string]step{
		"append":   appendStep(70, 1, 71, 2),
		"job":      jobStep,
		"delete":   deleteStep(10),
		"where":    overwriteWhereStep,
		"compact":  compactStep(false),
		"full":     compactStep(true),
		"alter":    alterStep,
		"expire":   expireStep,
		"orphans":  orphansStep,
		"purge":    purgeStep,
		"maintain": maintainStep,
		"restore":  restoreStep,
	}
}

var orphansStep = neutralStep(func(ctx context.Context, table *Table) error {
	_, err := table.RemoveOrphans(ctx, OrphanOptions{OlderThan: time.Now().Add(time.Minute)})
	return err
})

// unless lets the retry of a write find that the first try took effect.
func unless(done, err error) error {
	if errors.Is(err, done) {
		return nil
	}
	return err
}

var otherSteps = map[string]step{
	"bitmap": neutralStep(func(ctx context.Context, table *Table) error {
		return discard(table.BuildIndex(ctx, []string{"v"}, IndexOptions{Kind: "bitmap"}))
	}),
	"cluster": neutralStep(func(ctx context.Context, table *Table) error {
		return discard(table.Compact(ctx, CompactOptions{OrderBy: "v DESC"}))
	}),
	"add columns": neutralStep(func(ctx context.Context, table *Table) error {
		if schema, err := table.Schema(ctx); err != nil || schema.HasField("w") {
			return err
		}
		return table.AddColumns(ctx, int64Batch([]string{"w"}).Schema())
	}),
	"tag": neutralStep(func(ctx context.Context, table *Table) error {
		return unless(ErrAlreadyExists, table.CreateTag(ctx, "new", 2))
	}),
	"consumer": neutralStep(func(ctx context.Context, table *Table) error {
		_, err := table.Consumer(ctx, "new", ConsumerOptions{})
		return err
	}),
	"build in steps": neutralStep(func(ctx context.Context, table *Table) error { return buildInSteps(ctx, table, func() {}) }),
}

func buildInSteps(ctx context.Context, table *Table, beforeCommit func()) error {
	job, err := table.PlanIndex(ctx, []string{"v"}, IndexOptions{})
	if err != nil || len(job.Tasks) == 0 {
		return err
	}
	var blocks []arrow.RecordBatch
	for _, task := range job.Tasks {
		r, err := readIndexTask(ctx, task, onlyTable{table: table.handle.Meta.Table}, memory.DefaultAllocator)
		for err == nil {
			var batch arrow.RecordBatch
			if batch, err = r.Next(); err == nil {
				blocks = append(blocks, batch)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	rows := must(array.NewRecordReader(blocks[0].Schema(), blocks))
	message, err := must(distributed.ParsePlan(job.Plan)).Write(ctx, table.handle.Meta, rows)
	if err == nil {
		beforeCommit()
		err = discard(table.CommitIndex(ctx, job.Plan, []string{message}))
	}
	if err != nil {
		return errors.Join(err, table.AbortIndex(ctx, job.Plan))
	}
	return nil
}

func TestEveryFaultLeavesTheOldRowsOrTheNew(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		steps := commonSteps()
		maps.Copy(steps, racingSteps)
		maps.Copy(steps, otherSteps)
		at := in.another(t)
		startingTable(t, at, CreateOptions{})
		for name, s := range steps {
			t.Run(name, func(t *testing.T) { sweep(t, at, s) })
		}
		t.Run("upkeep", func(t *testing.T) {
			at := in.another(t)
			table := startingTable(t, at, CreateOptions{})
			for id := range int64(9) {
				must(table.Append(t.Context(), pairRows(t, 100+id, 0), AppendOptions{}))
			}
			sweep(t, at, steps["append"])
		})
		t.Run("partitions", func(t *testing.T) {
			at := in.another(t)
			startingTable(t, at, CreateOptions{PartitionBy: []string{"id"}})
			sweep(t, at, steps["move"])
			sweep(t, at, dropPartitionStep)
			sweep(t, at, step{
				func(t *testing.T, table *Table) error {
					return discard(table.Append(t.Context(), pairRows(t, 1, 7, 9, 7), AppendOptions{Mode: "overwrite_partitions"}))
				},
				upsertStep("", 1, 7, 9, 7).model,
			})
		})
		t.Run("changelogs", func(t *testing.T) {
			at := in.another(t)
			table := startingTable(t, at, CreateOptions{Options: map[string]string{
				"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "2", "changelog.num-retained.max": "3",
			}})
			must(0, expireStep.run(t, table))
			must(table.Compact(t.Context(), CompactOptions{Full: true}))
			sweep(t, at, expireStep)
		})
		t.Run("removals", func(t *testing.T) {
			ctx, at := t.Context(), in.another(t)
			table := startingTable(t, at, CreateOptions{})
			must(0, table.CreateTag(ctx, "old", 0))
			must(table.Compact(ctx, CompactOptions{Full: true}))
			sweep(t, at, expireStep)
			must(0, expireStep.run(t, table))
			sweep(t, at, neutralStep(func(ctx context.Context, table *Table) error {
				return unless(ErrNotFound, table.DeleteTag(ctx, "old"))
			}))
			must(0, table.DeleteTag(ctx, "old"))
			sweep(t, at, orphansStep)
		})
	})
}

func TestEveryFaultLeavesNoTableOrAnEmptyOne(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		ctx := t.Context()
		for _, fault := range faulty.Faults {
			for call, struck := 1, true; struck; call++ {
				at := in.another(t)
				store, ref := faulty.Wrap(at.store(), fault, call), catalog.Ref{Root: at.dir}
				_, err := create(ctx, at.catalog(store), ref, pairSchema, CreateOptions{})
				store.PowerOff()
				struck = store.Struck() != ""
				table, openErr := open(ctx, at.catalog(at.store()), ref, OpenOptions{})
				if errors.Is(err, ErrStorage) && errors.Is(openErr, ErrNotFound) {
					table, openErr = at.create(t, CreateOptions{}), nil
				} else if err != nil && errs.OutcomeOf(err) == errs.NotCommitted {
					t.Errorf("%s at call %d left a table, but was reported as %v", fault, call, err)
				}
				if unless(ErrStorage, err) != nil || openErr != nil {
					t.Fatalf("%s at call %d, reported as %v: %v", fault, call, err, openErr)
				}
				must(table.Append(ctx, pairRows(t, 1, 2), AppendOptions{}))
			}
		}
	})
}

// sweep runs a write on copies of a table, with each fault at each of its storage calls.
func sweep(t *testing.T, original place, s step) {
	before := readPairs(t, original.open(t, OpenOptions{}), ScanOptions{})
	after := maps.Clone(before)
	s.model(after)
	calls := trial(t, original, s, faulty.Crash, 0, before, after)
	random := rand.New(rand.NewPCG(uint64(calls), 0))
	for _, fault := range faulty.Faults {
		order := random.Perm(calls)
		if !torture {
			order = order[:min(calls, faultsTried)]
		}
		for _, call := range order {
			trial(t, original, s, fault, call+1, before, after)
		}
	}
}

// trial returns the number of storage calls that the write made.
func trial(t *testing.T, original place, s step, fault faulty.Fault, call int, before, after map[int64]int64) int {
	ctx, at := t.Context(), original.copy(t)
	defer at.drop()
	store := faulty.Wrap(at.store(), fault, call)
	err := s.run(t, at.through(t, store))
	reported := outline(t, at)
	store.PowerOff()
	fail := func(format string, args ...any) {
		t.Fatalf("%s at call %d (%s), reported as %v: %s", fault, call, store.Struck(), err, fmt.Sprintf(format, args...))
	}
	if err != nil && (call == 0 || !errors.Is(err, ErrStorage)) {
		fail("that is no storage error")
	}

	table := at.open(t, OpenOptions{})
	check := func(allowed ...map[int64]int64) map[int64]int64 {
		rows := readPairs(t, table, ScanOptions{Filter: Filter{Text: "id >= 0"}})
		if !slices.ContainsFunc(allowed, func(m map[int64]int64) bool { return maps.Equal(m, rows) }) {
			fail("the rows are %v, not any of %v", rows, allowed)
		}
		if problems := must(table.Verify(ctx)).Problems; len(problems) > 0 {
			fail("verify found %v", problems)
		}
		return rows
	}
	if err == nil {
		if kept := outline(t, at); kept != reported {
			fail("the power cut turned %s into %s", reported, kept)
		}
		check(after)
		return store.Calls()
	}
	rows, outcome := check(before, after), errs.OutcomeOf(err)
	if outcome == errs.NotCommitted && reported != outline(t, original) {
		fail("it says that nothing is committed, but the table has %s", reported)
	}
	if outcome == errs.Committed && !maps.Equal(rows, after) {
		fail("it says that the write is committed, but the rows are %v", rows)
	}
	if maps.Equal(rows, before) {
		// A crash cannot clean up, and nothing may be removed while a commit is in doubt.
		if fault == faulty.Fail && outcome == errs.NotCommitted && reported == outline(t, original) {
			if stray := filesOnlyIn(t, at.dir, original.dir); stray != nil {
				fail("it left %v", stray)
			}
		}
		if err = s.run(t, table); err != nil {
			fail("the retry failed")
		}
		check(after)
	}
	return store.Calls()
}

// outline lists the snapshots, newest schema and tags of a table.
func outline(t *testing.T, at place) string {
	table := at.open(t, OpenOptions{})
	var ids []int64
	for _, s := range must(table.Snapshots(t.Context())) {
		ids = append(ids, s.ID)
	}
	return fmt.Sprint("snapshots ", ids, ", schema ", must(table.Info(t.Context())).SchemaID, ", tags ", must(table.Tags(t.Context())))
}

// isListing reports whether name is in a side index, but no index file. Taking a segment back makes a newer listing.
func isListing(name string) bool {
	return strings.HasPrefix(name, "_paimonidx") && !strings.HasSuffix(name, ".index")
}

func filesOnlyIn(t *testing.T, dir, original string) (stray []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if _, missing := os.Stat(filepath.Join(original, name)); missing != nil && !isListing(name) {
			stray = append(stray, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return stray
}

// onlyTable is a catalog that finds one table.
type onlyTable struct {
	catalog.Catalog
	table catalog.Table
}

func (c onlyTable) Table(context.Context, catalog.Ref) (catalog.Table, error) { return c.table, nil }
