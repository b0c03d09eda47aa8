package mergetree

import (
	"math/rand/v2"
	"slices"
	"testing"

	"paimonidx/core/internal/format/meta"
)

func policyOf(options meta.Options, needsLookup bool) Policy {
	return NewPolicy(options, &Rules{NeedsLookup: needsLookup})
}

func TestPick(t *testing.T) {
	small := func(n int, rest ...SortedRun) []SortedRun {
		return append(slices.Repeat([]SortedRun{{0, 1}}, n), rest...)
	}
	for name, c := range map[string]struct {
		runs         []SortedRun
		options      meta.Options
		lookup, full bool
		count        int
		level        int32
	}{
		"too few runs":            {runs: small(4)},
		"five alike":              {runs: small(5), count: 5, level: 5},
		"small over large":        {runs: small(4, SortedRun{5, 100}), count: 4, level: 4},
		"amplified":               {runs: []SortedRun{{0, 1}, {0, 10}, {0, 100}, {0, 1000}, {5, 500}}, count: 5, level: 5},
		"steep":                   {runs: []SortedRun{{0, 1}, {2, 10}, {3, 100}, {4, 1e3}, {5, 1e4}}},
		"steep and too many":      {runs: []SortedRun{{0, 1}, {0, 3}, {2, 10}, {3, 100}, {4, 1e3}, {5, 1e4}}, count: 2, level: 1},
		"level 1 is taken along":  {runs: small(2, SortedRun{1, 50}, SortedRun{4, 1e3}, SortedRun{5, 1e4}), count: 3, level: 3},
		"lookup empties level 0":  {runs: small(1, SortedRun{5, 100}), lookup: true, count: 1, level: 4},
		"lookup without level 0":  {runs: []SortedRun{{4, 1}, {5, 100}}, lookup: true},
		"full":                    {runs: small(1, SortedRun{5, 100}), full: true, count: 2, level: 5},
		"a level beyond the top":  {runs: small(1, SortedRun{9, 100}), full: true, count: 2, level: 9},
		"a small total":           {runs: small(2), options: meta.Options{"compaction.total-size-threshold": "3"}, count: 2, level: 5},
		"the trigger sets levels": {runs: small(2), options: meta.Options{"num-sorted-run.compaction-trigger": "2"}, count: 2, level: 2},
	} {
		count, level := policyOf(c.options, c.lookup).Pick(c.runs, c.full)
		if count != c.count || count > 0 && level != c.level {
			t.Errorf("%s: %d runs go to level %d, want %d to level %d", name, count, level, c.count, c.level)
		}
	}
}

func TestRunsStayFewAndLevelsAscend(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, lookup := range []bool{false, true} {
		var runs []SortedRun
		policy := policyOf(nil, lookup)
		for range 2000 {
			for range 1 + random.IntN(3) {
				runs = slices.Insert(runs, 0, SortedRun{Size: 1 << random.IntN(16)})
			}
			if count, level := policy.Pick(runs, false); count > 0 {
				if level < 1 || level < runs[count-1].Level || count < len(runs) && level >= runs[count].Level {
					t.Fatalf("%d of %v go to level %d", count, runs, level)
				}
				runs = slices.Replace(runs, 0, count, SortedRun{level, sizeOf(runs[:count])})
			}
			if len(runs) > 5 || lookup && runs[0].Level == 0 {
				t.Fatalf("with lookup %v, a compaction left %v", lookup, runs)
			}
		}
	}
}
