package feed

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Fill puts one part into a split: changes have neither an order nor a limit, which would ask for more.
func (p *plan) Fill(split *query.Split, part, _ int) {
	steps := p.steps
	for ; part >= steps[0].parts(); steps = steps[1:] {
		part -= steps[0].parts()
	}
	s, columns := steps[0], p.query.Columns
	if s.scan != nil {
		s.scan.Fill(split, part, part+1)
		if s.Logged && filter.IsConst(p.query.Filter, true) && columns[len(columns)-1].ID == types.RowKind.ID {
			split.Changes, split.Columns = true, types.Names(withoutKind(columns))
			return // every release can read this one
		}
		split.SetStep(&query.SplitStep{Logged: s.Logged, Inserts: !s.Logged})
		return
	}
	for _, g := range s.After.Groups {
		split.Add(g)
	}
	split.SetStep(&query.SplitStep{
		Before: query.FilesOf(s.Before), KeysIn: query.FilesOf(s.KeysIn),
		Removed: s.Removed, Added: s.Added, Updated: s.Updated, Compared: s.Compared,
		Cancels: s.Cancels, Pairs: s.Pairs, Key: types.Names(s.Key), Changed: types.Names(s.Changed),
	})
}

// OpenStep returns the step of a split whose own files are after.
func OpenStep(ctx context.Context, stored *query.SplitStep, after *view.View) (s Step, err error) {
	if stored.Inserts {
		return Inserts(after), nil
	}
	s = Step{After: after, Logged: stored.Logged, Cancels: stored.Cancels, Pairs: stored.Pairs}
	if s.Before, err = stored.Before.View(ctx, after.Layout); err != nil {
		return s, err
	}
	if stored.KeysIn != nil {
		if s.KeysIn, err = stored.KeysIn.View(ctx, after.Layout); err != nil {
			return s, err
		}
	}
	if s.Key, err = after.Select(stored.Key); err == nil {
		err = query.CheckKeyFields(s.Key)
	}
	if err == nil {
		s.Changed, err = after.Select(stored.Changed)
	}
	if err == nil && (s.Logged || s.KeysIn != nil) && len(after.Schema.PrimaryKeys) == 0 || s.KeysIn != nil && len(s.Key) == 0 {
		err = errs.Invalid("the split is damaged; plan the scan again")
	}
	within := func(rows, all rowset.Set) rowset.Set { return rowset.Of(slices.Clone(rows)...).Intersect(all) }
	both := s.Before.Rows.Intersect(after.Rows)
	s.Removed, s.Added = within(stored.Removed, s.Before.Rows), within(stored.Added, after.Rows)
	s.Updated, s.Compared = within(stored.Updated, both), within(stored.Compared, both)
	return s, err
}
