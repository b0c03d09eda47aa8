package planner

import (
	"context"
	"errors"
	"slices"

	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// PlanTop chooses the index that lists the rows of scope in the order of key.
func (x Indexes) PlanTop(ctx context.Context, key filter.SortKey, scope rowset.Set) (*Plan, error) {
	p := chooser{&Plan{indexes: x, scope: scope, order: []filter.SortKey{key}}, ctx}
	d := x.ordered(key.Field.ID)
	if d == nil {
		return p.Plan, nil
	}
	path, err := p.open(d)
	if path == nil {
		return p.Plan, err
	}
	if slices.ContainsFunc(path.Coverage.Parts, func(p Part) bool { return p.Truncated }) {
		p.reject(d, "its keys may be cut to microseconds, so they give no exact order")
		return p.Plan, nil
	}
	p.Root = &Node{Paths: []*Path{path}, intervals: []keys.Interval{{}}}
	return p.Plan, p.selectFiles(p.Root)
}

// ranked is a live row with its sort key.
type ranked struct {
	key types.Value
	id  int64
}

// top collects the rows that can be among the first n.
type top struct {
	order []filter.SortKey
	n     int
}

// RunTop returns candidates for the first n live rows in the given order, whose
// first key is the one that PlanTop was given. Ties go to the lower row id.
func (p *Plan) RunTop(ctx context.Context, order []filter.SortKey, n int, coveredOnly bool) (*Answer, map[*Node]Outcome, error) {
	files := &openFiles{ctx: ctx, layout: p.indexes.View.Layout}
	path, best := p.Root.Paths[0], top{order, n}
	eligible := path.Coverage.Rows.Intersect(p.scope)
	found := make([][]ranked, len(path.targets))
	err := files.eachTarget(path.Definition, path.targets, func(i int, t target, file kinds.Reader) (err error) {
		found[i], err = best.fromFile(t, file, func(id int64) (bool, error) {
			row := rowset.Range{Start: id, End: id + 1}
			if !eligible.Covers(row) {
				return false, nil
			}
			live, err := p.indexes.View.Live(ctx, rowset.Set{row})
			return live > 0, err
		})
		return err
	})
	a := &Answer{Blocks: files.close()}
	if err != nil {
		return p.giveWay(ctx, err)
	}
	rows := best.cut(slices.Concat(found...))
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.id
	}
	if !coveredOnly {
		a.Uncovered = p.scope.Subtract(eligible)
	}
	a.Candidates = rowset.FromIDs(ids).Union(a.Uncovered)
	return a, map[*Node]Outcome{p.Root: {Matches: int64(len(ids))}}, nil
}

func (b top) fromFile(t target, file kinds.Reader, live func(id int64) (bool, error)) ([]ranked, error) {
	var rows []ranked
	add := func(key types.Value, local []int64) error {
		ids, err := t.rowsOf(slices.Clone(local))
		if err != nil {
			return err
		}
		slices.Sort(ids)
		if b.order[0].Field.Type.IsFloat() && !key.Null && key.Float() == 0 {
			key = types.FloatValue(0)
		}
		// With one sort key, ties go by row id, so n rows of a key are enough.
		for before := len(rows); len(ids) > 0 && (len(b.order) > 1 || len(rows)-before < b.n); ids = ids[1:] {
			ok, err := live(ids[0])
			if err != nil {
				return err
			}
			if ok {
				rows = append(rows, ranked{key, ids[0]})
			}
		}
		return nil
	}

	var failure error
	err := file.Walk(b.order[0].Descending, func(key []types.Value, ids []int64) bool {
		failure = add(key[0], ids)
		// Go one key past the n-th row's: the two zeros, and NaNs, take several entries.
		return failure == nil && (len(rows) <= b.n || rows[len(rows)-1].key == rows[b.n-1].key)
	})
	if err != nil || failure != nil {
		return nil, errors.Join(err, failure)
	}
	if b.order[0].NullsFirst || len(rows) < b.n {
		null := []types.Value{types.Null}
		ids, err := file.Find([]keys.Interval{{Lo: null, Hi: null}}, nil)
		if err == nil {
			err = add(types.Null, ids)
		}
		return rows, err
	}
	return rows, nil
}

// cut keeps the first n rows and those that tie with the last of them.
func (b top) cut(rows []ranked) []ranked {
	key := b.order[0]
	slices.SortFunc(rows, func(x, y ranked) int {
		order := x.key.Compare(y.key)
		if x.key.Null || y.key.Null {
			if !key.NullsFirst {
				return -order
			}
		} else if key.Descending {
			return -order
		}
		return order
	})
	end := min(b.n, len(rows))
	for end < len(rows) && rows[end].key == rows[end-1].key {
		end++
	}
	return rows[:end]
}
