package planner

import (
	"sync/atomic"

	"paimonidx/core/internal/index/kinds"
)

// Affordable returns how many matches an index may yield before scanning that many
// rows is cheaper. Small answers always are: estimates are no finer than a block.
func Affordable(rows int64) int64 { return max(rows/32, 16384) }

// AffordableToCount is Affordable where an exact answer spares all reading.
func AffordableToCount(rows int64) int64 { return max(rows/8, 1<<20) }

// matchesPerCandidate is how many index matches cost as much as checking one scattered row.
const matchesPerCandidate = 64

// estimate returns about how many row ids running n would decode.
func (r *runner) estimate(n *Node) (int64, error) {
	total, known := r.estimates[n]
	if known {
		return total, nil
	}
	for i, child := range n.Children {
		estimate, err := r.estimate(child)
		if err != nil {
			return 0, err
		}
		if n.Or || i == 0 {
			total += estimate
		} else {
			total = min(total, estimate)
		}
	}
	for _, path := range n.Paths {
		estimate, err := r.estimatePath(path)
		if err != nil {
			return 0, err
		}
		total += estimate + int64(len(n.intervals))
	}
	if r.estimates != nil {
		r.estimates[n] = total
	}
	return total, nil
}

// estimatePath returns the matches beyond one for each key sought, which every
// file would otherwise count although most hold none.
func (r *runner) estimatePath(path *Path) (int64, error) {
	const fragmentRows = 4096 // probing so small a file costs no more than estimating it
	var large []target
	for _, t := range path.targets {
		if t.Files[t.file].Rows > fragmentRows || !isPoint(t.intervals[0]) {
			large = append(large, t)
		}
	}
	var total atomic.Int64
	err := r.eachTarget(path.Definition, large, func(_ int, t target, file kinds.Reader) error {
		estimate, err := file.Estimate(t.intervals, t.Files[t.file].Rows)
		total.Add(max(estimate-int64(len(t.intervals)), 0))
		return err
	})
	return total.Load(), err
}
