package planner

import (
	"fmt"

	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
)

// Plan is the indexes chosen for one query. Making it opens no index file.
type Plan struct {
	Root *Node // nil if no index serves the query

	rejected []rejected
	indexes  Indexes
	scope    rowset.Set       // the rows in question
	order    []filter.SortKey // that the index gives, if it gives that rather than filters
}

// rejected is an index that the planner looked at and did not take. The reason is formatted only on request.
type rejected struct {
	definition *Definition
	format     string
	args       []any
}

// Chosen returns the coverage of d if the plan, which may be nil, probes it.
func (p *Plan) Chosen(d *Definition) (coverage *Coverage) {
	if p == nil {
		return nil
	}
	p.Root.EachProbe(func(probe *Node) {
		for _, path := range probe.Paths {
			if path.Definition == d {
				coverage = path.Coverage
			}
		}
	})
	return coverage
}

// whyNot says why the plan does not use d.
func (p *Plan) whyNot(d *Definition) string {
	for _, x := range p.rejected {
		if x.definition == d {
			return fmt.Sprintf(x.format, x.args...)
		}
	}
	if d.Unusable != "" {
		return d.Unusable
	}
	return "no usable condition on " + d.Fields[0].Name
}

// Node is a probe, or the AND or OR of other nodes.
type Node struct {
	Children []*Node
	Or       bool

	Paths      []*Path       // of a probe: the definitions that answer it, each for its own rows
	Conditions []filter.Expr // what a probe answers; empty for a list of keys

	intervals []keys.Interval
	// byPartition, if set, divides intervals among the partitions that they are sought in.
	byPartition map[string][]keys.Interval
	exact       bool // its answer is the whole of the expression it was made for
}

// EachProbe visits the probes at and below n, which may be nil.
func (n *Node) EachProbe(visit func(*Node)) {
	if n == nil {
		return
	}
	if n.Paths != nil {
		visit(n)
	}
	for _, child := range n.Children {
		child.EachProbe(visit)
	}
}

// Covered returns the rows for which a probe answers.
func (n *Node) Covered() rowset.Set {
	var rows rowset.Set
	for _, path := range n.Paths {
		rows = rows.Union(path.Coverage.Rows)
	}
	return rows
}

// Path is one definition's share of a probe.
type Path struct {
	Definition *Definition
	Coverage   *Coverage
	Files      int // that record rows in question
	Pruned     int // of those, ruled out by their smallest and largest key

	targets []target
}

// target is a file that may hold some of the keys sought.
type target struct {
	*Part
	file      int
	intervals []keys.Interval
}

// selectFiles finds the files that may hold the keys of a probe among the rows of scope.
func (path *Path) selectFiles(probe *Node, scope rowset.Set) {
	path.targets, path.Files = path.targets[:0], 0
	for _, b := range path.Coverage.blocks() {
		// Keys that are divided by partition are not in one order.
		if b.bounds != nil && probe.byPartition == nil && len(b.bounds.Select(probe.intervals)) == 0 {
			path.Files += b.filesIn(scope)
			continue
		}
		for i := range b.parts {
			if b.parts[i].Overlaps(scope) {
				path.selectIn(&b.parts[i], probe)
			}
		}
	}
	path.Pruned = path.Files - len(path.targets)
}

func (path *Path) selectIn(p *Part, probe *Node) {
	sought := probe.intervals
	if probe.byPartition != nil && p.Partition != nil {
		sought = probe.byPartition[p.Partition.Key]
	}
	if p.Truncated {
		sought = toMicroseconds(sought)
	}
	for file, bounds := range p.Bounds {
		t := target{p, file, sought}
		if bounds != nil {
			t.intervals = bounds.Select(sought)
		}
		if len(t.intervals) > 0 {
			path.targets = append(path.targets, t)
		}
	}
	path.Files += len(p.Bounds)
}
