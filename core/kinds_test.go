package core

import (
	"maps"
	"slices"
	"testing"
)

func keyedBy(options ...string) CreateOptions {
	o := CreateOptions{PrimaryKey: []string{"id"}, Options: map[string]string{}}
	for pair := range slices.Chunk(options, 2) {
		o.Options[pair[0]] = pair[1]
	}
	return o
}

// tableKinds has each kind of table on which a write must show whole.
var tableKinds = map[string]CreateOptions{
	"plain append":    {Options: map[string]string{"row-tracking.enabled": "false", "data-evolution.enabled": "false"}},
	"data evolution":  {},
	"partitioned":     {PartitionBy: []string{"id"}},
	"fixed buckets":   keyedBy("bucket", "4"),
	"dynamic buckets": keyedBy("dynamic-bucket.target-row-num", "3"),
	"vectors":         keyedBy("bucket", "4", "deletion-vectors.enabled", "true"),
	"dynamic vectors": keyedBy("dynamic-bucket.target-row-num", "3", "deletion-vectors.enabled", "true"),
	"first-row":       keyedBy("bucket", "4", "merge-engine", "first-row"),
	"input":           keyedBy("bucket", "4", "changelog-producer", "input"),
	"lookup":          keyedBy("bucket", "4", "changelog-producer", "lookup"),
	"full-compaction": keyedBy("bucket", "4", "changelog-producer", "full-compaction"),
}

// tableKind says which steps a table takes.
type tableKind struct {
	indexed  bool // it has row ids
	onlyAdds bool // its stored rows cannot change
}

func kindOf(t *testing.T, table *Table) tableKind {
	info := must(table.Info(t.Context()))
	indexed := info.Options["data-evolution.enabled"] == "true"
	return tableKind{indexed, info.Options["merge-engine"] == "first-row" || !indexed && len(info.PrimaryKey) == 0}
}

func kindTable(t *testing.T, at place, o CreateOptions) *Table {
	options := map[string]string{"commit.min-retry-wait": "1 ms"}
	maps.Copy(options, o.Options)
	o.Options = options
	table := at.create(t, o)
	must(table.Append(t.Context(), pairRows(t, 1, 10, 2, 20, 3, 30, 4, 40), AppendOptions{}))
	if kindOf(t, table).indexed && o.PartitionBy == nil {
		must(table.BuildIndex(t.Context(), []string{"id"}, IndexOptions{}))
	}
	return table
}

// wideWrite gives the value v to rows of several buckets or partitions: new ones and, where it can, stored ones.
func wideWrite(kind tableKind, v int64) step {
	var pairs []int64
	for i := range int64(6) {
		pairs = append(pairs, 100*v+i, v)
	}
	if kind.onlyAdds {
		return appendStep(pairs...)
	}
	return upsertStep("", append(pairs, 1, v, 2, v, 3, v)...)
}

// sampled returns the stride of a sweep, which is 1 under torture.
func sampled(stride int) int {
	if torture {
		return 1
	}
	return stride
}

// expectWhole returns the rows of a table, which must be one of states.
func expectWhole(t *testing.T, table *Table, states ...map[int64]int64) map[int64]int64 {
	t.Helper()
	rows := readPairs(t, table, ScanOptions{Filter: Filter{Text: "id >= 0 AND v >= 0"}})
	if !slices.ContainsFunc(states, func(state map[int64]int64) bool { return maps.Equal(state, rows) }) {
		t.Fatalf("the rows are %v, not any of %v", rows, states)
	}
	return rows
}
