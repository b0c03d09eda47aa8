package core

import (
	"context"
	"fmt"
	"maps"
	"testing"
)

// step is a write, with what it does to a model of the table: a map from id to v.
type step struct {
	run   func(*testing.T, *Table) error
	model func(map[int64]int64)
}

func discard(_ WriteResult, err error) error { return err }

func upsertStep(strategy string, pairs ...int64) step {
	return step{
		func(t *testing.T, table *Table) error {
			return discard(table.Upsert(t.Context(), pairRows(t, pairs...), UpsertOptions{On: []string{"id"}, Strategy: strategy}))
		},
		func(m map[int64]int64) {
			for i := 0; i < len(pairs); i += 2 {
				m[pairs[i]] = pairs[i+1]
			}
		},
	}
}

func deleteStep(v int64) step {
	return step{
		func(t *testing.T, table *Table) error {
			return discard(table.Delete(t.Context(), Filter{Text: fmt.Sprint("v = ", v)}))
		},
		func(m map[int64]int64) { maps.DeleteFunc(m, func(_, value int64) bool { return value == v }) },
	}
}

func updateStep(from, to int64) step {
	return step{
		func(t *testing.T, table *Table) error {
			row := int64Batch([]string{"v"}, to)
			return discard(table.Update(t.Context(), row, Filter{Text: fmt.Sprint("v = ", from)}, "patch"))
		},
		func(m map[int64]int64) {
			for id, v := range m {
				if v == from {
					m[id] = to
				}
			}
		},
	}
}

// mergeStep has a clause of each sort, and can be repeated to no effect.
var mergeStep = step{
	func(t *testing.T, table *Table) error {
		return discard(table.Merge(t.Context(), pairRows(t, 1, 20, 2, 0, 50, 30), MergeOptions{On: []string{"id"}, Clauses: []MergeClause{
			{When: "matched", Action: "delete", Predicate: "source.v = 0"},
			{When: "matched", Action: "update", Predicate: "source.v > target.v", All: true},
			{When: "not_matched", Action: "insert", Predicate: "v > 0", All: true},
			{When: "not_matched_by_source", Action: "update", Predicate: "v = 10", Assignments: Assignments{SQL: map[string]string{"v": "v * 4"}}},
		}}))
	},
	func(m map[int64]int64) {
		m[1], m[50] = max(m[1], 20), max(m[50], 30)
		delete(m, 2)
		for id, v := range m {
			if v == 10 {
				m[id] = 40
			}
		}
	},
}

var overwriteWhereStep = step{
	func(t *testing.T, table *Table) error {
		return discard(table.Append(t.Context(), pairRows(t, 80, 10), AppendOptions{Mode: "overwrite", Where: Filter{Text: "v = 10"}}))
	},
	func(m map[int64]int64) { deleteStep(10).model(m); m[80] = 10 },
}

func neutralStep(run func(context.Context, *Table) error) step {
	return step{func(t *testing.T, table *Table) error { return run(t.Context(), table) }, func(map[int64]int64) {}}
}

func compactStep(full bool) step {
	return neutralStep(func(ctx context.Context, table *Table) error {
		return discard(table.Compact(ctx, CompactOptions{Full: full}))
	})
}

var alterStep = neutralStep(func(ctx context.Context, table *Table) error {
	return table.SetOptions(ctx, map[string]string{"owner": "rival"}, nil)
})

var overwriteStep = step{
	func(t *testing.T, table *Table) error {
		return discard(table.Append(t.Context(), pairRows(t, 1, 7, 9, 10), AppendOptions{Mode: "overwrite"}))
	},
	func(m map[int64]int64) { clear(m); m[1], m[9] = 7, 10 },
}

var expireStep = neutralStep(func(ctx context.Context, table *Table) error {
	_, err := table.ExpireSnapshots(ctx, ExpireOptions{Keep: 1})
	return err
})

var restoreStep = step{
	func(t *testing.T, table *Table) error { return discard(table.Restore(t.Context(), 1)) },
	func(m map[int64]int64) { clear(m); m[1], m[2], m[3] = 10, 20, 99 },
}

var dropStep = neutralStep(func(ctx context.Context, table *Table) error {
	return unless(ErrNotFound, discard(table.DropIndex(ctx, []string{"id"}, IndexOptions{})))
})

var racingSteps = map[string]step{
	"patch":     upsertStep("patch", 1, 20, 50, 20),
	"move":      upsertStep("move", 1, 30, 2, 10, 50, 30),
	"elsewhere": upsertStep("patch", 5, 10, 60, 20),
	"delete":    deleteStep(10),
	"update":    updateStep(20, 10),
	"overwrite": overwriteStep,
	"merge":     mergeStep,
	"build": neutralStep(func(ctx context.Context, table *Table) error {
		return discard(table.BuildIndex(ctx, []string{"v"}, IndexOptions{}))
	}),
	"compact": compactStep(false),
	"full":    compactStep(true),
	"alter":   alterStep,
	"drop":    dropStep,
	"restore": restoreStep,
}

// startingTable has two groups of files, a deleted row and, without a primary key, an index.
func startingTable(t *testing.T, at place, o CreateOptions) *Table {
	ctx := t.Context()
	options := map[string]string{"commit.min-retry-wait": "1 ms"}
	maps.Copy(options, o.Options)
	o.Options = options
	table := at.create(t, o)
	must(table.Append(ctx, pairRows(t, 1, 10, 2, 20, 3, 99), AppendOptions{}))
	if o.PrimaryKey == nil {
		must(table.BuildIndex(ctx, []string{"id"}, IndexOptions{}))
	}
	must(table.Append(ctx, pairRows(t, 4, 10, 5, 40), AppendOptions{}))
	must(table.Delete(ctx, Filter{Text: "v = 99"}))
	return table
}

// Every pair of writes races, the second landing after the first has planned and
// written its files. The outcome must be that of the second, then the first.
func TestRacingWritesAreSerializable(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for slowName, slow := range racingSteps {
			for rivalName, rival := range racingSteps {
				if slowName != "alter" {
					t.Run(slowName+" after "+rivalName, func(t *testing.T) { race(t, in.another(t), slow, rival) })
				}
			}
		}
	})
}

func race(t *testing.T, at place, slow, rival step) {
	t.Parallel()
	ctx := t.Context()
	table := startingTable(t, at, CreateOptions{})
	raced := false
	interrupted := at.through(t, &beforeSnapshot{FS: at.store(), n: 1, rival: func() {
		raced = true
		if err := rival.run(t, table); err != nil {
			t.Error(err)
		}
	}})
	if err := slow.run(t, interrupted); err != nil || !raced {
		t.Fatalf("raced is %v, error is %v", raced, err)
	}

	want := map[int64]int64{1: 10, 2: 20, 4: 10, 5: 40}
	rival.model(want)
	slow.model(want)
	// The filters go through the indexes, and fast search shows any row that they lack.
	for _, filter := range []string{"", "id >= 0", "v IN (7, 10, 20, 30, 40, 99)"} {
		if got := readPairs(t, table, ScanOptions{Filter: Filter{Text: filter}, SearchMode: "fast"}); !maps.Equal(got, want) {
			t.Errorf("filter %q: got %v, want %v", filter, got, want)
		}
	}
	for id, v := range want {
		if _, found := readPairs(t, table, ScanOptions{Filter: Filter{Text: fmt.Sprint("v = ", v)}})[id]; !found {
			t.Errorf("v = %d does not find id %d", v, id)
		}
	}
	v := must(table.handle.Current(ctx))
	for _, f := range v.State.Indexes {
		if f.Global != nil && !v.Rows.Overlaps(f.Global.Rows) {
			t.Errorf("an index file covers the rows %v, which are gone", f.Global.Rows)
		}
	}
	for _, info := range must(table.Indexes(ctx)) {
		if info.UncoveredRows > 0 {
			t.Errorf("the index on %v lacks %d rows", info.Columns, info.UncoveredRows)
		}
	}
}
