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
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/faulty"
	"paimonidx/core/internal/format/meta"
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
		"append":  appendStep(70, 1, 71, 2),
		"delete":  deleteStep(10),
		"compact": compactStep(false),
		"full":    compactStep(true),
		"alter":   alterStep,
		"expire":  expireStep,
		"orphans": orphansStep,
		"restore": restoreStep,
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
	"add columns": neutralStep(func(ctx context.Context, table *Table) error {
		if schema, err := table.Schema(ctx); err != nil || schema.HasField("w") {
			return err
		}
		return table.AddColumns(ctx, int64Batch([]string{"w"}).Schema())
	}),
	"tag": neutralStep(func(ctx context.Context, table *Table) error {
		return unless(ErrAlreadyExists, table.CreateTag(ctx, "new", 2))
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
		r := must(ReadIndexTask(ctx, task, nil, memory.DefaultAllocator))
		for batch, err := r.Next(); !errors.Is(err, io.EOF); batch, err = r.Next() {
			blocks = append(blocks, must(batch, err))
		}
	}
	rows := must(array.NewRecordReader(blocks[0].Schema(), blocks))
	message, err := must(distributed.ParsePlan(job.Plan)).Write(ctx, table.views.Store.FS, rows)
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
	steps := commonSteps()
	maps.Copy(steps, racingSteps)
	maps.Copy(steps, otherSteps)
	dir := t.TempDir()
	startingTable(t, dir, CreateOptions{})
	for name, s := range steps {
		t.Run(name, func(t *testing.T) { sweep(t, dir, s) })
	}
	t.Run("upkeep", func(t *testing.T) {
		dir := t.TempDir()
		table := startingTable(t, dir, CreateOptions{})
		for id := range int64(9) {
			must(table.Append(t.Context(), pairRows(t, 100+id, 0), AppendOptions{}))
		}
		sweep(t, dir, steps["append"])
	})
	t.Run("partitions", func(t *testing.T) {
		dir := t.TempDir()
		startingTable(t, dir, CreateOptions{PartitionBy: []string{"id"}})
		sweep(t, dir, steps["move"])
		sweep(t, dir, step{
			func(t *testing.T, table *Table) error {
				return discard(table.Append(t.Context(), pairRows(t, 1, 7, 9, 7), AppendOptions{Mode: "overwrite_partitions"}))
			},
			upsertStep("", 1, 7, 9, 7).model,
		})
	})
	t.Run("removals", func(t *testing.T) {
		ctx, dir := t.Context(), t.TempDir()
		table := startingTable(t, dir, CreateOptions{})
		must(0, table.CreateTag(ctx, "old", 0))
		must(table.Compact(ctx, CompactOptions{Full: true}))
		sweep(t, dir, expireStep)
		must(0, expireStep.run(t, table))
		sweep(t, dir, neutralStep(func(ctx context.Context, table *Table) error {
			return unless(ErrNotFound, table.DeleteTag(ctx, "old"))
		}))
		must(0, table.DeleteTag(ctx, "old"))
		sweep(t, dir, orphansStep)
	})
}

func TestEveryFaultLeavesNoTableOrAnEmptyOne(t *testing.T) {
	ctx := t.Context()
	first := must(must(Create(ctx, t.TempDir(), pairSchema, CreateOptions{})).views.Store.LatestSchema(ctx))
	for _, fault := range faulty.Faults {
		for at, struck := 1, true; struck; at++ {
			dir := t.TempDir()
			store := faulty.Wrap(storage.NewLocal(), fault, at)
			_, err := createIn(ctx, must(meta.NewStore(store, dir, "")), first)
			store.PowerOff()
			struck = store.Struck() != ""
			table, openErr := Open(ctx, dir, OpenOptions{})
			if errors.Is(err, ErrStorage) && errors.Is(openErr, ErrNotFound) {
				table, openErr = Create(ctx, dir, pairSchema, CreateOptions{})
			}
			if unless(ErrStorage, err) != nil || openErr != nil {
				t.Fatalf("%s at call %d, reported as %v: %v", fault, at, err, openErr)
			}
			must(table.Append(ctx, pairRows(t, 1, 2), AppendOptions{}))
		}
	}
}

// sweep runs a write on copies of a table, with each fault at each of its storage calls.
func sweep(t *testing.T, original string, s step) {
	before := readPairs(t, must(Open(t.Context(), original, OpenOptions{})), ScanOptions{})
	after := maps.Clone(before)
	s.model(after)
	calls := trial(t, original, s, faulty.Crash, 0, before, after)
	random := rand.New(rand.NewPCG(uint64(calls), 0))
	for _, fault := range faulty.Faults {
		order := random.Perm(calls)
		if !torture {
			order = order[:min(calls, faultsTried)]
		}
		for _, at := range order {
			trial(t, original, s, fault, at+1, before, after)
		}
	}
}

// trial returns the number of storage calls that the write made.
func trial(t *testing.T, original string, s step, fault faulty.Fault, at int, before, after map[int64]int64) int {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "t")
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	table := must(Open(ctx, dir, OpenOptions{}))
	store := faulty.Wrap(table.views.Store.FS, fault, at)
	table.views.Store.FS = store
	err := s.run(t, table)
	reported := outline(t, dir)
	store.PowerOff()
	fail := func(format string, args ...any) {
		t.Fatalf("%s at call %d (%s), reported as %v: %s", fault, at, store.Struck(), err, fmt.Sprintf(format, args...))
	}
	if err != nil && (at == 0 || !errors.Is(err, ErrStorage)) {
		fail("that is no storage error")
	}

	table = must(Open(ctx, dir, OpenOptions{}))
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
		if kept := outline(t, dir); kept != reported {
			fail("the power cut turned %s into %s", reported, kept)
		}
		check(after)
		return store.Calls()
	}
	if rows := check(before, after); maps.Equal(rows, before) {
		// A crash cannot clean up, and nothing may be removed while a commit is in doubt.
		if fault == faulty.Fail && store.Struck() != "Publish" && reported == outline(t, original) {
			if stray := filesOnlyIn(t, dir, original); stray != nil {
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

// outline lists the snapshots, schemas and tags of a table.
func outline(t *testing.T, dir string) string {
	var names []string
	for _, kind := range []string{"snapshot", "schema", "tag"} {
		found, err := fs.Glob(os.DirFS(dir), kind+"/"+kind+"-*")
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, found...)
	}
	return fmt.Sprint(names)
}

func filesOnlyIn(t *testing.T, dir, original string) (stray []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if _, missing := os.Stat(filepath.Join(original, name)); missing != nil {
			stray = append(stray, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return stray
}
