package core

import (
	"errors"
	"maps"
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
	"merge":     mergeStep,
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

// Where readers skip level 0, a write that fails after its APPEND snapshot has rows that nobody
// sees yet. Its error must say so, and whatever comes next must show all of them or none.
func TestAWriteThatFailsShowsWholeOrNotAtAll(t *testing.T) {
	const unrelated = 900
	for name, o := range tableKinds {
		t.Run(name, func(t *testing.T) {
			original := place{}.another(t)
			table := kindTable(t, original, o)
			before := readPairs(t, table, ScanOptions{})
			write, after := wideWrite(kindOf(t, table), 1), maps.Clone(before)
			write.model(after)
			calls := trial(t, original, write, faulty.Crash, 0, before, after)
			for call := calls; call > 0; call -= sampled(calls/3 + 1) {
				at := original.copy(t)
				err := write.run(t, at.through(t, faulty.Wrap(at.store(), faulty.Fail, call)))
				if err != nil && !errors.Is(err, ErrStorage) {
					t.Fatalf("call %d failed with %v", call, err)
				}
				table, want := at.open(t, OpenOptions{}), maps.Clone(after)
				if err != nil && errs.OutcomeOf(err) != errs.Committed {
					want = maps.Clone(before)
				}
				expectWhole(t, table, before, want)
				must(0, appendStep(unrelated, 0).run(t, table))
				want[unrelated] = 0
				expectWhole(t, table, want)
			}
		})
	}
}
