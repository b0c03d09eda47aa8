package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
)

// chooser chooses the definitions that serve a query, from metadata alone.
type chooser struct {
	*Plan
	ctx context.Context
}

// Plan chooses the indexes for e among the rows of scope, all of which are known to meet given.
func (x Indexes) Plan(ctx context.Context, e, given filter.Expr, scope rowset.Set) (*Plan, error) {
	p := chooser{&Plan{indexes: x, scope: scope}, ctx}
	if len(x.Definitions) == 0 {
		return p.Plan, nil
	}
	var err error
	if p.Root, err = p.expression(e, conditionsOf(given)); err != nil {
		return nil, err
	}
	return p.Plan, p.selectFiles(p.Root)
}

func (p chooser) reject(d *Definition, format string, args ...any) {
	if !slices.ContainsFunc(p.rejected, func(x rejected) bool { return x.definition == d }) {
		p.rejected = append(p.rejected, rejected{d, format, args})
	}
}

// expression plans e, or returns nil if every row stays a candidate. The outer
// conditions hold wherever e matters, so they may complete a composite key.
func (p chooser) expression(e filter.Expr, outer map[int]*filter.In) (*Node, error) {
	if branches, ok := e.(filter.Or); ok {
		return p.disjunction(branches, outer)
	}
	own := conditionsOf(e)
	known := own
	if len(outer) > 0 {
		known = maps.Clone(outer)
		maps.Copy(known, own)
	}

	and := &Node{exact: true}
	unserved := maps.Clone(own)
	for {
		probe, err := p.composite(known, unserved)
		if err != nil {
			return nil, err
		}
		if probe == nil {
			break
		}
		and.Children = append(and.Children, probe)
	}
	for _, conjunct := range filter.Conjuncts(e) {
		var child *Node
		var err error
		switch conjunct := conjunct.(type) {
		case *filter.In:
			if unserved[conjunct.Field.ID] == nil {
				if d := p.indexes.ordered(conjunct.Field.ID); d != nil {
					p.reject(d, "a composite index serves its condition")
				}
				continue
			}
			child, err = p.scalar(conjunct)
		case filter.Or:
			child, err = p.disjunction(conjunct, known)
		}
		if err != nil {
			return nil, err
		}
		if child == nil {
			and.exact = false
		} else {
			and.Children = append(and.Children, child)
		}
	}
	return and.simplified(), nil
}

// conditionsOf returns the conjuncts of e that compare a column with literals, by field id.
func conditionsOf(e filter.Expr) map[int]*filter.In {
	conditions := map[int]*filter.In{}
	for _, conjunct := range filter.Conjuncts(e) {
		if in, ok := conjunct.(*filter.In); ok {
			conditions[in.Field.ID] = in
		}
	}
	return conditions
}

func (n *Node) simplified() *Node {
	switch len(n.Children) {
	case 0:
		return nil
	case 1:
		n.Children[0].exact = n.Children[0].exact && n.exact
		return n.Children[0]
	}
	return n
}

// disjunction needs an index for every branch. Branches that probe single keys of
// one definition become one sorted batch.
func (p chooser) disjunction(branches filter.Or, outer map[int]*filter.In) (*Node, error) {
	type batchKey struct {
		definition *Definition
		width      int
	}
	batches := map[batchKey]*Node{}
	or := &Node{Or: true, exact: true}
	for _, branch := range branches {
		child, err := p.expression(branch, outer)
		if err != nil {
			return nil, err
		}
		if child == nil {
			or.EachProbe(func(probe *Node) {
				for _, path := range probe.Paths {
					p.reject(path.Definition, "no index serves the OR branch %s", branch)
				}
			})
			return nil, nil
		}
		if len(child.Paths) != 1 || slices.ContainsFunc(child.intervals, func(iv keys.Interval) bool { return !isPoint(iv) }) {
			or.Children = append(or.Children, child)
			continue
		}
		key := batchKey{child.Paths[0].Definition, len(child.intervals[0].Lo)}
		if batch := batches[key]; batch != nil {
			batch.intervals, batch.exact = append(batch.intervals, child.intervals...), batch.exact && child.exact
			batch.Conditions = nil
			continue
		}
		batches[key] = child
		or.Children = append(or.Children, child)
	}
	for _, batch := range batches {
		batch.intervals = sortIntervals(batch.intervals)
	}
	return or.simplified(), nil
}

// composite returns a probe of the best multi-field definition for some unserved
// condition, and removes the conditions that it answers from unserved.
func (p chooser) composite(known, unserved map[int]*filter.In) (*Node, error) {
	var best *Path
	var chosen access
	for _, d := range p.indexes.Definitions {
		if len(d.FieldIDs) == 1 || known[d.FieldIDs[0]] == nil || len(unserved) == 0 {
			continue
		}
		path, err := p.open(d)
		if path == nil {
			if err != nil {
				return nil, err
			}
			continue
		}
		a := bind(d.Fields, known)
		if !slices.ContainsFunc(d.FieldIDs[:a.bound], func(id int) bool { return unserved[id] != nil }) {
			continue
		}
		if ok, err := p.acceptComposite(path, a); !ok {
			if err != nil {
				return nil, err
			}
			continue
		}
		if best == nil || prefer(path, a, best, chosen) {
			best, path, chosen = path, best, a
		}
		if path != nil {
			p.reject(path.Definition, "%s fits the conditions better", best.Definition)
		}
	}
	if best == nil {
		return nil, nil
	}
	probe := &Node{Paths: []*Path{best}, intervals: chosen.intervals, exact: true}
	for _, id := range best.Definition.FieldIDs[:chosen.bound] {
		probe.Conditions = append(probe.Conditions, known[id])
		delete(unserved, id)
	}
	return probe, nil
}

// prefer ranks by bound fields, then fields bound to single values, then the shorter key.
func prefer(x *Path, a access, y *Path, b access) bool {
	return cmp.Or(a.bound-b.bound, a.equal-b.equal, len(y.Definition.Fields)-len(x.Definition.Fields)) > 0
}

// acceptComposite rejects a composite that is over its scan budget, or that binds
// only a first field which scalar indexes cover as well.
func (p chooser) acceptComposite(path *Path, a access) (bool, error) {
	d := path.Definition
	if a.bound == 1 {
		var scalar rowset.Set
		for _, other := range p.indexes.Definitions {
			if other.Unusable == "" && slices.Equal(other.FieldIDs, d.FieldIDs[:1]) {
				coverage, err := other.Cover(p.ctx)
				if err != nil {
					return false, err
				}
				scalar = scalar.Union(coverage.Rows)
			}
		}
		if len(path.Coverage.Rows.Intersect(p.scope).Subtract(scalar)) == 0 {
			p.reject(d, "only %s is bound, and its own index covers the same rows", d.Fields[0].Name)
			return false, nil
		}
	}
	if a.equal == len(d.Fields) {
		return true, nil
	}
	return p.withinBudget(path, a.intervals), nil
}

// scalar probes the single-field definitions on a column, as many as add rows.
func (p chooser) scalar(in *filter.In) (*Node, error) {
	var probe *Node
	var covered rowset.Set
	for _, d := range p.indexes.Definitions {
		if len(d.FieldIDs) > 1 || d.FieldIDs[0] != in.Field.ID {
			continue
		}
		path, err := p.open(d)
		if path == nil {
			if err != nil {
				return nil, err
			}
			continue
		}
		if probe == nil {
			a := bind(d.Fields, map[int]*filter.In{in.Field.ID: in})
			probe = &Node{Conditions: []filter.Expr{in}, intervals: a.intervals, exact: true}
		}
		if len(covered) > 0 && len(path.Coverage.Rows.Intersect(p.scope).Subtract(covered)) == 0 {
			p.reject(d, "%s covers the same rows", probe.Paths[0].Definition)
			continue
		}
		if needsBudget(in.Field.Type, in.Domain) && !p.withinBudget(path, probe.intervals) {
			continue
		}
		probe.Paths, covered = append(probe.Paths, path), covered.Union(path.Coverage.Rows)
	}
	if probe == nil || len(probe.Paths) == 0 {
		return nil, nil
	}
	return probe, nil
}

// open returns a path through d, or nil if d can answer for none of the rows in question.
func (p chooser) open(d *Definition) (*Path, error) {
	if d.Unusable != "" {
		return nil, nil
	}
	if unfit := p.indexes.Unfit; unfit != nil && unfit(d) != "" {
		p.reject(d, "%s", unfit(d))
		return nil, nil
	}
	coverage, err := d.Cover(p.ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(coverage.Rows, p.scope.Overlaps) {
		return &Path{Definition: d, Coverage: coverage}, nil
	}
	if len(coverage.Stale) > 0 {
		p.reject(d, "it is stale: its keys, or their type, changed after it was built")
	} else {
		p.reject(d, "it covers none of these rows")
	}
	return nil, nil
}

// withinBudget applies Paimon's limit on the index bytes that a range may scan in
// one group. Unless the table sets it, the estimate made at run time decides instead.
func (p chooser) withinBudget(path *Path, intervals []keys.Interval) bool {
	option := path.Definition.Format.ScanLimit
	budget := option.Or(p.indexes.View.Schema.Options, -1)
	if budget < 0 {
		return true
	}
	path.selectFiles(&Node{intervals: intervals}, p.scope)
	sizes := map[*Part]int64{}
	over := budget == 0 && len(path.Definition.Fields) == 1
	for _, t := range path.targets {
		sizes[t.Part] += t.Files[t.file].Size
		over = over || sizes[t.Part] > budget
	}
	if over {
		p.reject(path.Definition, "the range would scan more than %s allows", option)
	}
	return !over
}

// selectFiles finds the files that each probe must open.
func (p chooser) selectFiles(root *Node) error {
	root.EachProbe(func(probe *Node) {
		for _, path := range probe.Paths {
			path.selectFiles(probe, p.scope)
		}
	})
	return p.ctx.Err()
}
