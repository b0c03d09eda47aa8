package index

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"paimonidx/core/internal/errs"
	"paimonidx/core/internal/rowset"
)

// Answer is what the indexes say about the rows in question.
type Answer struct {
	// Candidates holds every match, unless the search was limited to covered rows.
	Candidates rowset.Set
	// Uncovered is the candidates that some contributing index does not cover.
	Uncovered rowset.Set
	// Exact means that every candidate matches, if it is not deleted.
	Exact  bool
	Blocks int64 // read from index files
}

// Outcome is what became of one probe.
type Outcome struct {
	Matches int64
	Skipped string // why it did not contribute, if so
}

// Search says how to run a plan.
type Search struct {
	// CoveredOnly leaves out the rows that no index covers: Paimon's fast mode.
	CoveredOnly bool
	// MaxMatches is the estimate above which a probe gives way to a scan.
	MaxMatches int64
}

// Affordable returns how many matches an index may yield before scanning that many
// rows is cheaper. Small answers always are: estimates are no finer than a block.
func Affordable(rows int64) int64 { return max(rows/32, 16384) }

// matchesPerCandidate is how many index matches cost as much as checking one scattered row.
const matchesPerCandidate = 64

// result is the candidates of a node among the rows in question.
type result struct {
	rows, covered rowset.Set
	exact         bool
}

type runner struct {
	*Plan
	Search
	session
	outcomes map[*Node]Outcome
}

// Run probes the indexes. The answer is nil if none contributed; outcomes say why.
func (p *Plan) Run(ctx context.Context, search Search) (*Answer, map[*Node]Outcome, error) {
	if p.Root == nil {
		return nil, nil, nil
	}
	r := &runner{Plan: p, Search: search, outcomes: map[*Node]Outcome{}}
	r.ctx, r.layout, r.single = ctx, p.catalog.view.Layout, p.Root.Paths != nil
	found, err := r.node(p.Root, search.MaxMatches)
	blocks := r.close()
	if found == nil || err != nil {
		return nil, r.outcomes, err
	}
	a := &Answer{Candidates: found.rows, Uncovered: found.rows.Subtract(found.covered), Blocks: blocks}
	a.Exact = found.exact && len(a.Uncovered) == 0
	return a, r.outcomes, nil
}

// node returns nil if n leaves every row a candidate.
func (r *runner) node(n *Node, maxMatches int64) (*result, error) {
	if maxMatches < math.MaxInt64 {
		estimate, err := r.estimate(n)
		if err != nil {
			return nil, err
		}
		if estimate > maxMatches {
			r.skip(n, fmt.Sprintf("about %d rows match, so reading them is cheaper than the index", estimate))
			return nil, nil
		}
	}
	switch {
	case n.Paths != nil:
		return r.probe(n)
	case n.Or:
		return r.union(n)
	}
	return r.intersection(n, maxMatches)
}

func (r *runner) skip(n *Node, reason string) {
	n.EachProbe(func(probe *Node) { r.outcomes[probe] = Outcome{Skipped: reason} })
}

func (r *runner) union(n *Node) (*result, error) {
	out := &result{covered: r.scope, exact: n.exact}
	var rows []rowset.Range
	for _, child := range n.Children {
		found, err := r.node(child, r.MaxMatches)
		if found == nil {
			r.skip(n, "an OR branch is better scanned")
			return nil, err
		}
		rows = append(rows, found.rows...)
		out.covered, out.exact = out.covered.Intersect(found.covered), out.exact && found.exact
	}
	out.rows = rowset.Of(rows...)
	return out, nil
}

// intersection runs the narrowest child first; a later one must be cheaper than
// checking the candidates so far.
func (r *runner) intersection(n *Node, maxMatches int64) (*result, error) {
	estimates := make(map[*Node]int64, len(n.Children))
	for _, child := range n.Children {
		var err error
		if estimates[child], err = r.estimate(child); err != nil {
			return nil, err
		}
	}
	var out *result
	exact := n.exact
	for _, child := range slices.SortedStableFunc(slices.Values(n.Children), func(a, b *Node) int {
		return int(estimates[a] - estimates[b])
	}) {
		found, err := r.node(child, maxMatches)
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			exact = false
			continue
		case out == nil:
			out = found
		default:
			out.rows, out.covered = out.rows.Intersect(found.rows), out.covered.Intersect(found.covered)
		}
		exact = exact && found.exact
		maxMatches = min(maxMatches, max(Affordable(0), matchesPerCandidate*out.rows.Count()))
	}
	if out != nil {
		out.exact = exact
	}
	return out, nil
}

// estimate returns about how many row ids running n would decode.
func (r *runner) estimate(n *Node) (int64, error) {
	var total int64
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
	err := r.eachTarget(path.Definition, large, func(_ int, t target, file Reader) error {
		estimate, err := file.Estimate(t.intervals, t.Files[t.file].Rows)
		total.Add(max(estimate-int64(len(t.intervals)), 0))
		return err
	})
	return total.Load(), err
}

func (r *runner) probe(n *Node) (*result, error) {
	out := &result{covered: n.Covered(), exact: n.exact}
	for _, path := range n.Paths {
		found := make([][]int64, len(path.targets))
		err := r.eachTarget(path.Definition, path.targets, func(i int, t target, file Reader) (err error) {
			if found[i], err = file.Find(t.intervals, nil); err != nil {
				return err
			}
			return t.globalise(found[i])
		})
		if err != nil {
			return nil, err
		}
		out.exact = out.exact && !slices.ContainsFunc(path.targets, func(t target) bool { return t.coarse })
		out.rows = out.rows.Union(rowset.FromIDs(slices.Concat(found...)).Subtract(path.Coverage.Stale))
	}
	out.rows = out.rows.Intersect(r.scope)
	r.outcomes[n] = Outcome{Matches: out.rows.Count()}
	if !r.CoveredOnly {
		out.rows = out.rows.Union(r.scope.Subtract(out.covered))
	}
	return out, nil
}

// globalise turns a file's row ids into the table's.
func (t target) globalise(ids []int64) error {
	for i, id := range ids {
		if id < 0 || id >= t.Rows.Len() {
			return errs.Corrupt(t.Files[t.file].Name, "it names row %d of %d", id, t.Rows.Len())
		}
		ids[i] = id + t.Rows.Start
	}
	return nil
}
