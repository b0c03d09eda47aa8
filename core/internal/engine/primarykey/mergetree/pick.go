package mergetree

import (
	"math"

	"paimonidx/core/internal/format/options"
)

// SortedRun is a level-0 file, or all the files of a higher level.
type SortedRun struct {
	Level int32
	Size  int64
}

// Policy is universal compaction. It must keep the level rules of Java's
// UniversalCompaction, and makes the same choices for the same sizes.
type Policy struct {
	// Top is the highest level, unless a tree has a file above it.
	Top int32

	trigger                  int
	amplification, sizeRatio float64
	smallTotal, largeNewer   int64
	emptiesLevelZero         bool
}

// NewPolicy reads the options of compaction.
func NewPolicy(o options.Map, rules *Rules) Policy {
	trigger := min(options.CompactionTrigger.Get(o), math.MaxInt32-1)
	return Policy{
		Top: int32(max(options.NumLevels.Or(o, trigger+1)-1, 1)), trigger: int(trigger),
		amplification:    float64(options.MaxSizeAmplification.Get(o)) / 100,
		sizeRatio:        1 + float64(options.SizeRatio.Get(o))/100,
		smallTotal:       options.TotalSizeThreshold.Get(o),
		largeNewer:       options.NewerSizeThreshold.Get(o),
		emptiesLevelZero: rules.NeedsLookup || options.ForceUpLevelZero.Get(o),
	}
}

// Pick returns how many of runs, which come newest first, are due to merge, and into which level.
func (p Policy) Pick(runs []SortedRun, full bool) (count int, level int32) {
	if len(runs) == 0 {
		return 0, 0
	}
	top := max(p.Top, runs[len(runs)-1].Level)
	if count = len(runs); !full {
		count = p.count(runs, top)
	}
	if count == len(runs) {
		return count, top
	}
	return count, runs[count].Level - 1
}

func (p Policy) count(runs []SortedRun, top int32) int {
	oldest := runs[len(runs)-1]
	total, newer := sizeOf(runs), sizeOf(runs)
	if oldest.Level == top {
		newer -= oldest.Size
	}
	crowded := len(runs) >= p.trigger
	switch {
	case len(runs) > 1 && (total < p.smallTotal || newer > p.largeNewer),
		crowded && float64(total-oldest.Size) > p.amplification*float64(oldest.Size):
		return len(runs)
	case crowded && len(runs) > 1 && p.takes(runs[0].Size, runs[1]):
		return p.grow(runs, 2)
	case len(runs) > p.trigger:
		return p.grow(runs, len(runs)-p.trigger+1)
	case p.emptiesLevelZero && runs[0].Level == 0:
		return p.grow(runs, 1)
	}
	return 0
}

func (p Policy) takes(picked int64, next SortedRun) bool {
	return float64(next.Size) <= float64(picked)*p.sizeRatio
}

// grow takes in runs of a like size. It also takes levels 0 and 1, which would leave no level for the result.
func (p Policy) grow(runs []SortedRun, count int) int {
	for size := sizeOf(runs[:count]); count < len(runs) && (runs[count].Level <= 1 || p.takes(size, runs[count])); count++ {
		size += runs[count].Size
	}
	return count
}

func sizeOf(runs []SortedRun) (size int64) {
	for _, run := range runs {
		size += run.Size
	}
	return size
}
