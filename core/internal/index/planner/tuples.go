package planner

import (
	"context"
	"slices"

	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// PlanKeys chooses the index for a list of key tuples, given as one column for
// each of fields. Each tuple is probed as it is, so no cross product arises.
func (x Indexes) PlanKeys(ctx context.Context, fields []types.Field, columns []*vec.Vector, scope rowset.Set) (*Plan, error) {
	p := chooser{&Plan{indexes: x, scope: scope}, ctx}
	var best *Path
	var bestBound int
	var bestRows int64
	for _, d := range x.Definitions {
		bound := slices.IndexFunc(d.FieldIDs, func(id int) bool { return types.IndexOf(fields, id) < 0 })
		if bound < 0 {
			bound = len(d.FieldIDs)
		}
		if bound == 0 {
			continue
		}
		path, err := p.open(d)
		if path == nil {
			if err != nil {
				return nil, err
			}
			continue
		}
		// Scanning an uncovered row costs more than a less selective probe does.
		rows := path.Coverage.Rows.Intersect(scope).Count()
		if best == nil || rows > 2*bestRows || 2*rows >= bestRows &&
			prefer(path, access{bound: bound}, best, access{bound: bestBound}) {
			best, path, bestBound, bestRows = path, best, bound, rows
		}
		if path != nil {
			p.reject(path.Definition, "%s fits the keys better", best.Definition)
		}
	}
	if best == nil {
		return p.Plan, nil
	}
	if n := int64(columns[0].Len); n > Affordable(bestRows) {
		p.reject(best.Definition, "scanning is cheaper than probing %d keys", n)
		return p.Plan, nil
	}
	prefix := make([]*vec.Vector, bestBound)
	for i, id := range best.Definition.FieldIDs[:bestBound] {
		prefix[i] = columns[types.IndexOf(fields, id)]
	}
	p.Root = &Node{Paths: []*Path{best}}
	if err := p.Root.seekTuples(x.View.PartitionFields, fields, columns, prefix); err != nil {
		return nil, err
	}
	return p.Plan, p.selectFiles(p.Root)
}

// seekTuples sets the intervals of a probe. Tuples that name their partition are sought in that one only.
func (n *Node) seekTuples(partitionFields, fields []types.Field, columns, prefix []*vec.Vector) error {
	// The two zeros match each other, but are two partitions.
	undecided := func(f types.Field) bool { return types.IndexOf(fields, f.ID) < 0 || f.Type.IsFloat() }
	if len(partitionFields) == 0 || slices.ContainsFunc(partitionFields, undecided) {
		n.intervals = tupleIntervals(prefix)
		return nil
	}
	partitions, rows := view.SplitByPartition(partitionFields, fields, vec.Batch{Len: columns[0].Len, Columns: columns})
	n.byPartition = make(map[string][]keys.Interval, len(partitions))
	for i, partition := range partitions {
		own, err := vec.TakeBatch(nil, vec.Batch{Len: columns[0].Len, Columns: prefix}, rows[i])
		if err != nil {
			return err
		}
		n.byPartition[partition.Key] = tupleIntervals(own.Columns)
		n.intervals = append(n.intervals, n.byPartition[partition.Key]...)
	}
	if slices.ContainsFunc(n.Paths[0].Coverage.Parts, func(p Part) bool { return p.Partition == nil }) {
		n.intervals = sortIntervals(n.intervals)
	}
	return nil
}

// tupleIntervals returns the keys that start with a row of columns. A float zero
// stands for both zeros, which some writers interleave, so its tuple ends there.
func tupleIntervals(columns []*vec.Vector) []keys.Interval {
	order := keys.SortRows(columns, nil)
	intervals := make([]keys.Interval, len(order))
	values := make([]types.Value, 0, len(order)*len(columns))
	for i, row := range order {
		start, zero := len(values), false
		for _, column := range columns {
			v := column.Value(int(row))
			values = append(values, v)
			if zero = column.Type.IsFloat() && !v.Null && v.Float() == 0; zero {
				break
			}
		}
		key := values[start:len(values):len(values)]
		intervals[i] = keys.Interval{Lo: key, Hi: key}
		if zero {
			intervals[i].Hi = slices.Clone(key)
			intervals[i].Lo[len(key)-1], intervals[i].Hi[len(key)-1] = types.IntValue(-1), types.IntValue(0)
		}
	}
	return sortIntervals(intervals)
}
