package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/faulty"
	"paimonidx/core/internal/catalog"
)

func (p place) openBranch(t *testing.T, name string) *Table {
	return must(open(t.Context(), p.catalog(p.store()), catalog.Ref{Root: p.dir, Branch: name}, OpenOptions{}))
}

var fastForwardStep = neutralStep(func(ctx context.Context, table *Table) error { return table.FastForward(ctx, "b") })

// partedTable makes main and the branch b go their own ways, b for so many commits. It returns main, and the rows of b.
func partedTable(t *testing.T, at place, o CreateOptions, commits int64) (*Table, map[int64]int64) {
	main := startingTable(t, at, o)
	must(0, main.CreateTag(t.Context(), "fork", 0))
	must(0, main.CreateBranch(t.Context(), "b", "fork"))
	branch := at.openBranch(t, "b")
	must(0, upsertStep("", 2, 21, 6, 10).run(t, main))
	must(0, upsertStep("", 1, 11).run(t, main))
	for i := range commits {
		must(0, upsertStep("", 1+i, 20, 70+i, 10).run(t, branch))
	}
	return main, readPairs(t, branch, ScanOptions{})
}

// The branch ends before main, level with it, or beyond it.
func TestAWriteThatAFastForwardOvertakesLandsOnTheBranchsRows(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		uncompacted := map[string]string{"bucket": "1", "write-only": "true", "deletion-vectors.enabled": "false"}
		for kind, o := range map[string]CreateOptions{"append": {}, "keyed": {PrimaryKey: []string{"id"}, Options: uncompacted}} {
			for _, commits := range []int64{0, 2, 3} {
				original := in.another(t)
				_, theirs := partedTable(t, original, o, commits)
				for name, slow := range map[string]step{
					"upsert": upsertStep("", 1, 30, 6, 30), "delete": deleteStep(10), "full": compactStep(true), "build": racingSteps["build"],
				} {
					t.Run(fmt.Sprint(kind, commits, name), func(t *testing.T) {
						at, want := original.copy(t), maps.Clone(theirs)
						table, raced := at.open(t, OpenOptions{}), false
						rival := func() { raced = must(true, fastForwardStep.run(t, table)) }
						var fs storage.FS = &beforeSnapshot{at.store(), 1, rival}
						if kind == "keyed" && name == "build" { // a side index commits no snapshot
							fs = &overtaken{FS: at.store(), rival: rival}
						}
						if err := slow.run(t, at.through(t, fs)); err != nil || !raced {
							t.Fatalf("raced is %v, error is %v", raced, err)
						}
						slow.model(want)
						expectSound(t, table, want)
					})
				}
			}
		}
	})
}

// The branch has the newest row ids and a compacted file, both under numbers that the build has seen on main.
func TestAnIndexBuiltOnDiscardedRowsIsNotCommitted(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		ctx, at := t.Context(), in.another(t)
		main := at.create(t, CreateOptions{})
		must(0, appendStep(1, 10).run(t, main))
		must(0, main.CreateTag(ctx, "fork", 0))
		must(0, main.CreateBranch(ctx, "b", "fork"))
		branch := at.openBranch(t, "b")
		for _, s := range []step{appendStep(2, 20), compactStep(false)} {
			must(0, s.run(t, branch))
		}
		for _, s := range []step{appendStep(2, 99), compactStep(false)} {
			must(0, s.run(t, main))
		}
		must(0, racingSteps["build"].run(t, overtakenBy(t, at, fastForwardStep)))
		if got := readPairs(t, main, ScanOptions{Filter: Filter{Text: "v = 20"}}); !maps.Equal(got, map[int64]int64{2: 20}) {
			t.Errorf("the index finds %v", got)
		}
	})
}

// beforeChange runs a rival's write just before the table's lock is first taken, or a file first published.
type beforeChange struct {
	storage.FS
	rival func() // from sync.OnceFunc
}

func (fs beforeChange) Lock(context.Context, string, bool, time.Duration) func() {
	fs.rival()
	return func() {}
}

func (fs beforeChange) Publish(ctx context.Context, path string, data []byte) error {
	fs.rival()
	return fs.FS.Publish(ctx, path, data)
}

func TestAnExpiryThatAFastForwardOvertakesLeavesTheNewestSnapshot(t *testing.T) {
	at := place{}.another(t)
	main, want := partedTable(t, at, CreateOptions{}, 1)
	must(0, expireStep.run(t, at.through(t, beforeChange{at.store(), sync.OnceFunc(func() { must(0, fastForwardStep.run(t, main)) })})))
	expectSound(t, main, want)
}

// eachFault runs a change on copies of a table, with each fault at some of its calls, and then cuts the power.
func eachFault(t *testing.T, original place, s step, check func(at place, err error)) {
	try := func(fault faulty.Fault, call int) int {
		at := original.copy(t)
		defer at.drop()
		store := faulty.Wrap(at.store(), fault, call)
		err := s.run(t, at.through(t, store))
		if store.PowerOff(); unless(ErrStorage, err) != nil {
			t.Fatalf("%s at call %d (%s) is reported as %v", fault, call, store.Struck(), err)
		}
		if check(at, err); t.Failed() {
			t.Fatalf("after %s at call %d (%s), reported as %v", fault, call, store.Struck(), err)
		}
		return store.Calls()
	}
	calls := try(faulty.Crash, 0)
	random := rand.New(rand.NewPCG(uint64(calls), 0))
	for _, fault := range faulty.Faults {
		order := random.Perm(calls)
		if !torture {
			order = order[:min(calls, 2*faultsTried)]
		}
		for _, call := range order {
			try(fault, call+1)
		}
	}
}

func TestEveryFaultLeavesAFastForwardThatCanBeCompleted(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for _, expired := range []bool{false, true} {
			ctx, original := t.Context(), in.another(t)
			main, want := partedTable(t, original, CreateOptions{}, 3)
			branch := original.openBranch(t, "b")
			must(0, alterStep.run(t, main))
			must(0, main.CreateTag(ctx, "ours", 0))
			must(0, branch.SetOptions(ctx, map[string]string{"owner": "b"}, nil))
			must(0, branch.CreateTag(ctx, "theirs", 0))
			if expired {
				must(0, expireStep.run(t, branch))
			}
			before, done := outline(t, original), original.copy(t)
			must(0, fastForwardStep.run(t, done.open(t, OpenOptions{})))
			eachFault(t, original, fastForwardStep, func(at place, err error) {
				table := at.open(t, OpenOptions{})
				if now := outline(t, at); err != nil && errs.OutcomeOf(err) == errs.NotCommitted && now != before {
					t.Errorf("it says that nothing is committed, but the table has %s", now)
				}
				if problems := must(table.Verify(ctx)).Problems; len(problems) > 0 {
					t.Errorf("verify found %v", problems)
				}
				if err != nil {
					must(0, fastForwardStep.run(t, table))
				}
				expectSound(t, table, want)
				if got := outline(t, at); got != outline(t, done) || must(table.Info(ctx)).Options["owner"] != "b" {
					t.Errorf("the table has %s", got)
				}
			})
		}
	})
}

func TestEveryFaultLeavesAWholeBranchOrSaysSo(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		ctx, original := t.Context(), in.another(t)
		main, _ := partedTable(t, original, CreateOptions{}, 0)
		rows, atFork := readPairs(t, main, ScanOptions{}), readPairs(t, original.open(t, OpenOptions{Tag: "fork"}), ScanOptions{})
		for name, s := range map[string]step{
			"c": neutralStep(func(ctx context.Context, table *Table) error { return table.CreateBranch(ctx, "c", "fork") }),
			"b": neutralStep(func(ctx context.Context, table *Table) error { return table.DeleteBranch(ctx, "b") }),
		} {
			eachFault(t, original, s, func(at place, err error) {
				table := at.open(t, OpenOptions{})
				if errs.OutcomeOf(err) == errs.Unknown {
					must(0, unless(ErrNotFound, table.DeleteBranch(ctx, name)))
					must(0, table.CreateBranch(ctx, name, "fork"))
				} else if exists := slices.Contains(must(table.Branches(ctx)), name); exists != ((name == "c") == (err == nil)) {
					t.Errorf("that branch %s exists is %v", name, exists)
				} else if !exists {
					return
				}
				expectSound(t, at.openBranch(t, name), atFork)
				expectSound(t, table, rows)
			})
		}
	})
}

func TestRivalsOfANewBranch(t *testing.T) {
	ctx, at := t.Context(), place{}.another(t)
	main, _ := partedTable(t, at, CreateOptions{}, 0)
	slow := at.through(t, beforeChange{at.store(), sync.OnceFunc(func() { must(0, main.CreateBranch(ctx, "c", "")) })})
	if err := slow.CreateBranch(ctx, "c", "fork"); !errors.Is(err, ErrAlreadyExists) {
		t.Errorf("the second to make a branch got %v", err)
	}
	expectSound(t, at.openBranch(t, "c"), map[int64]int64{})

	slow = at.through(t, beforeChange{at.store(), sync.OnceFunc(func() { must(0, main.DeleteTag(ctx, "fork")) })})
	if err := slow.CreateBranch(ctx, "d", "fork"); !errors.Is(err, ErrNotFound) || slices.Contains(must(main.Branches(ctx)), "d") {
		t.Errorf("a branch from a tag that went meanwhile got %v", err)
	}
}

func TestACommitNeverLandsWhereItsTableWas(t *testing.T) {
	for _, written := range []bool{false, true} {
		ctx, at := t.Context(), place{}.another(t)
		moved := at.another(t)
		if table := at.create(t, CreateOptions{}); written {
			must(0, appendStep(1, 1).run(t, table))
		}
		before := outline(t, at)
		rename := func() { must(0, at.store().(storage.Tree).MoveTree(ctx, at.dir, moved.dir)) }
		err := appendStep(2, 2).run(t, at.through(t, &beforeSnapshot{at.store(), 1, rename}))
		if !errors.Is(err, ErrNotFound) || errs.OutcomeOf(err) != errs.NotCommitted || outline(t, moved) != before {
			t.Errorf("a write to a table that was renamed got %v", err)
		}
		expectSound(t, at.create(t, CreateOptions{}), map[int64]int64{})
	}
}
