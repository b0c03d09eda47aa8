package core

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/faulty"
	"paimonidx/core/internal/format/meta"
)

// keyedLayouts has fixed and dynamic buckets, each way to make a changelog, and deletion vectors.
var keyedLayouts = map[string]map[string]string{
	"fixed":   {"bucket": "2", "changelog-producer": "input", "num-sorted-run.compaction-trigger": "3"},
	"dynamic": {"dynamic-bucket.target-row-num": "3", "changelog-producer": "lookup"},
	// Readers merge level 0 here, so that rows show at their APPEND snapshot as in the other layouts.
	"vectors": {
		"bucket": "1", "changelog-producer": "lookup", "compaction.size-ratio": "0",
		"deletion-vectors.enabled": "true", "deletion-vectors.merge-on-read": "true",
	},
}

func keyedTable(t *testing.T, at place, options map[string]string) *Table {
	table := startingTable(t, at, CreateOptions{PrimaryKey: []string{"id"}, Options: options})
	v := must(table.handle.Current(t.Context()))
	if v.Schema.DeletionVectors() && !slices.ContainsFunc(v.State.Indexes, func(f *meta.IndexFile) bool { return f.Deletions != nil }) {
		t.Fatal("the table was to start with a deletion vector")
	}
	return table
}

func keyedUpdateStep(from, to int64) step {
	return step{
		func(t *testing.T, table *Table) error {
			where := Filter{Text: "v = $from", Params: int64Batch([]string{"from"}, from)}
			return discard(table.Update(t.Context(), int64Batch([]string{"v"}, to), where, ""))
		},
		updateStep(from, to).model,
	}
}

var keyedSteps = map[string]step{
	"upsert":    upsertStep("", 1, 20, 50, 20),
	"update":    keyedUpdateStep(20, 10),
	"overwrite": overwriteStep,
}

func TestEveryFaultLeavesAKeyedTableTheOldRowsOrTheNew(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		steps := commonSteps()
		maps.Copy(steps, keyedSteps)
		for layout, options := range keyedLayouts {
			at := in.another(t)
			keyedTable(t, at, options)
			for name, s := range steps {
				t.Run(layout+" "+name, func(t *testing.T) { sweep(t, at, s) })
			}
		}
	})
}

// Where readers skip level 0, a write that fails after its APPEND snapshot has rows that
// nobody sees yet. Its error must say so, and the next compaction must show them.
func TestRowsCommittedBeforeAFaultShowAfterTheNextCompaction(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		ctx, original, upsert := t.Context(), in.another(t), keyedSteps["upsert"]
		options := map[string]string{"dynamic-bucket.target-row-num": "3", "deletion-vectors.enabled": "true"}
		before := readPairs(t, keyedTable(t, original, options), ScanOptions{})
		after := maps.Clone(before)
		upsert.model(after)
		stride, hidden := 7, 0
		if os.Getenv("PAIMONIDX_TORTURE") != "" {
			stride = 1
		}
		for call := 1; ; call += stride {
			at := original.copy(t)
			store := faulty.Wrap(at.store(), faulty.Fail, call)
			err := upsert.run(t, at.through(t, store))
			if store.Struck() == "" {
				break
			}
			table, want := at.open(t, OpenOptions{}), after
			if err != nil && errs.OutcomeOf(err) != errs.Committed {
				want = before
			} else if err != nil && maps.Equal(readPairs(t, table, ScanOptions{}), before) {
				hidden++
			}
			must(table.Compact(ctx, CompactOptions{}))
			if got := readPairs(t, table, ScanOptions{}); !maps.Equal(got, want) || err != nil && !errors.Is(err, ErrStorage) {
				t.Fatalf("call %d (%s) failed with %v: the rows are %v, want %v", call, store.Struck(), err, got, want)
			}
		}
		if hidden == 0 {
			t.Error("no fault struck the compaction")
		}
	})
}
