package core

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/faulty"
)

// mergeSchemaStep upserts a row that brings a column with it. It is not among the common
// steps, whose failures must leave the schema too.
var mergeSchemaStep = step{
	func(t *testing.T, table *Table) error {
		batch := int64Batch([]string{"id", "v", "more"}, 80, 7, 2)
		rows := must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))
		defer rows.Release()
		return discard(table.Upsert(t.Context(), rows, UpsertOptions{On: []string{"id"}, SchemaMode: "merge"}))
	},
	upsertStep("", 80, 7).model,
}

func TestAMergedSchemaRacesWithOtherWrites(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for _, name := range []string{"patch", "move", "overwrite", "build", "alter"} {
			t.Run("after "+name, func(t *testing.T) { race(t, in.another(t), mergeSchemaStep, racingSteps[name]) })
		}
		t.Run("before move", func(t *testing.T) { race(t, in.another(t), racingSteps["move"], mergeSchemaStep) })
	})
}

// The indexed key is widened and a row brings a column, in five commits of which any may be the last.
func TestAFaultInAChangeOfColumnsLosesNoRow(t *testing.T) {
	grow := func(t *testing.T, table *Table) (widening, writing error) {
		if err := table.AlterColumn(t.Context(), "id", "DECIMAL(20, 0)"); err != nil {
			return err, nil
		}
		return nil, mergeSchemaStep.run(t, table)
	}
	try := func(t *testing.T, original place, fault faulty.Fault, call int) (calls int) {
		at := original.copy(t)
		defer at.drop()
		store := faulty.Wrap(at.store(), fault, call)
		widening, writing := grow(t, at.through(t, store))
		store.PowerOff()
		table := at.open(t, OpenOptions{})
		count := func(filter string) int64 {
			return must(must(table.Scan(t.Context(), ScanOptions{Filter: Filter{Text: filter}})).Count(t.Context()))
		}
		err, added := errors.Join(widening, writing), count("id = 80")
		wrong := err == nil && added != 1 || err != nil && !errors.Is(err, ErrStorage) ||
			writing != nil && errs.OutcomeOf(writing) == errs.NotCommitted && added != 0
		if problems := must(table.Verify(t.Context())).Problems; wrong || count("id IN (1, 2, 3, 4, 5)") != 4 || len(problems) > 0 {
			t.Fatalf("%s at call %d, reported as %v: %d rows added, problems %v", fault, call, err, added, problems)
		}
		if err := errors.Join(grow(t, table)); err != nil || count("id = 80 AND more = 2") != 1 {
			t.Fatalf("%s at call %d: the retry gave %v", fault, call, err)
		}
		return store.Calls()
	}
	onEachCatalog(t, func(t *testing.T, in place) {
		at := in.another(t)
		startingTable(t, at, CreateOptions{})
		calls := try(t, at, faulty.Crash, 0)
		for _, fault := range faulty.Faults {
			order := rand.New(rand.NewPCG(uint64(calls), 0)).Perm(calls)
			if !torture {
				order = order[:faultsTried]
			}
			for _, call := range order {
				try(t, at, fault, call+1)
			}
		}
	})
}
