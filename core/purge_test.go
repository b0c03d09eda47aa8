package core

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/table"
)

var purgeStep = neutralStep(func(ctx context.Context, table *Table) error {
	_, err := table.Purge(ctx, PurgeOptions{})
	return err
})

var maintainStep = neutralStep(func(ctx context.Context, table *Table) error {
	table.handle.Overrides = map[string]string{
		"tag.automatic-creation": "process-time", "snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1",
	}
	_, err := table.Maintain(ctx)
	return err
})

var dropPartitionStep = step{
	func(t *testing.T, table *Table) error {
		return discard(table.DropPartitions(t.Context(), []arrow.RecordBatch{int64Batch([]string{"id"}, 1)}))
	},
	func(m map[int64]int64) { delete(m, 1) },
}

// The purge stops after its last commit, so the write's files are still there but are about to go.
func TestAWriteNeverCommitsFilesThatAPurgeHasClaimed(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for _, expires := range []bool{false, true} {
			ctx, at := t.Context(), in.another(t)
			writer := startingTable(t, at, CreateOptions{})
			rival := at.open(t, OpenOptions{})
			before := readPairs(t, writer, ScanOptions{})
			_, err := writer.write(ctx, "append", func(e table.Engine, s *table.Start) (table.Mutation, error) {
				m, err := e.Append(ctx, s, pairRows(t, 70, 1), "append", nil)
				if expires {
					must(rival.Purge(ctx, PurgeOptions{}))
					must(rival.Purge(ctx, PurgeOptions{})) // so no snapshot tells of the first
				} else {
					must(0, change(ctx, rival.handle, "purge", table.Files, new(purge).past.Seal))
				}
				must(0, appendStep(71, 1).run(t, rival))
				return m, err
			})
			before[71] = 1
			if rows := readPairs(t, writer, ScanOptions{}); !errors.Is(err, ErrConflict) || !maps.Equal(rows, before) {
				t.Errorf("the write ended with %v, and the rows are %v", err, rows)
			}
		}
	})
}
