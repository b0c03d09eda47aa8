package core

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"paimonidx/core/internal/storage/faulty"
)

// faultsTried is how many calls of an operation get each fault, unless PAIMONIDX_TORTURE asks for all.
const faultsTried = 3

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
		"expire": neutralStep(func(ctx context.Context, table *Table) error {
			_, err := table.ExpireSnapshots(ctx, ExpireOptions{Keep: 1})
			return err
		}),
		"orphans": neutralStep(func(ctx context.Context, table *Table) error {
			_, err := table.RemoveOrphans(ctx, OrphanOptions{OlderThan: time.Now()})
			return err
		}),
		"restore": {
			func(t *testing.T, table *Table) error { return discard(table.Restore(t.Context(), 1)) },
			func(m map[int64]int64) { clear(m); m[1], m[2], m[3] = 10, 20, 99 },
		},
	}
}

func TestEveryFaultLeavesTheOldRowsOrTheNew(t *testing.T) {
	steps := commonSteps()
	maps.Copy(steps, racingSteps)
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
		if os.Getenv("PAIMONIDX_TORTURE") == "" {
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
	if fault == faulty.Crash {
		store.PowerOff()
	}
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
		check(after)
		return store.Calls()
	}
	if rows := check(before, after); maps.Equal(rows, before) {
		// A crash cannot clean up, and nothing may be removed while a commit is in doubt.
		if fault == faulty.Fail && store.Struck() != "Publish" {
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
