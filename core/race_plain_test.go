package core

import "testing"

// Every pair of writes races on the tables that have no row ids, as TestRacingWritesAreSerializable has them do.
func TestRacingWritesWithoutRowIDsAreSerializable(t *testing.T) {
	steps := map[string]step{
		"upsert": upsertStep("", 1, 20, 50, 20), "elsewhere": upsertStep("", 5, 10, 50, 30),
		"delete": deleteStep(10), "full": compactStep(true), "merge": mergeStep, "where": overwriteWhereStep,
	}
	plain := map[string]string{"row-tracking.enabled": "false"}
	bucketed := map[string]string{"bucket": "1", "bucket-key": "id", "deletion-vectors.enabled": "true"}
	onEachCatalog(t, func(t *testing.T, in place) {
		for kind, o := range map[string]CreateOptions{
			"plain": {Options: plain}, "bucketed": {Options: bucketed},
			"cross-partition": {PrimaryKey: []string{"id"}, PartitionBy: []string{"v"}},
		} {
			original := in.another(t)
			startingTable(t, original, o)
			for slowName, slow := range steps {
				for rivalName, rival := range steps {
					t.Run(kind+" "+slowName+" after "+rivalName, func(t *testing.T) { raceKeyed(t, original, 1, slow, rival, false) })
				}
			}
		}
	})
}
