package merge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/value/expr"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// pairs is stored rows, each beside its source row. One side may be missing.
type pairs struct {
	expr.Rows
	stored    vec.Batch
	hasSource bool
}

// pair puts the rows from of a source beside a batch of stored rows. It copies a source column only if it is asked for.
func (r *run) pair(stored vec.Batch, columns []types.Field, source vec.Batch, from []int32) pairs {
	storedAt, taken := types.PositionsOf(columns), map[int]*vec.Vector{}
	whole := columns == nil && len(from) == source.Len
	return pairs{stored: stored, hasSource: from != nil, Rows: expr.Rows{Len: stored.Len, Column: func(id int) *vec.Vector {
		if at := storedAt.Of(id); at >= 0 {
			return stored.Columns[at]
		}
		if taken[id] == nil {
			if taken[id] = source.Columns[r.source.places.Of(id)]; !whole {
				taken[id], _ = vec.Take(nil, taken[id], from) // the caller has bounded the bytes
			}
		}
		return taken[id]
	}}}
}

// decide gives each row to the first clause whose predicate holds, and passes take the rows of each.
func (r *run) decide(clauses []*clause, p pairs, take func(c *clause, rows []int32) error) error {
	rest := expr.AllRows(p.Len)
	for _, c := range clauses {
		rows, others := rest, []int32(nil)
		if !filter.IsConst(c.predicate, true) {
			passed, err := expr.On(p.Rows, rest, func(some expr.Rows) ([]int32, error) { return filter.Select(c.predicate, some.Len, some.Column) })
			if err != nil {
				return r.explain(err, c, "", p)
			}
			rows, others = divide(rest, passed)
		}
		if len(rows) > 0 {
			if err := take(c, rows); err != nil {
				return err
			}
		}
		if rest = others; len(rest) == 0 {
			break
		}
	}
	return nil
}

// divide returns the rows at some ascending places, and the others.
func divide(rows, places []int32) (chosen, others []int32) {
	for at, row := range rows {
		if len(chosen) < len(places) && int(places[len(chosen)]) == at {
			chosen = append(chosen, row)
		} else {
			others = append(others, row)
		}
	}
	return chosen, others
}

// evaluate returns a clause's values of fields for some rows. A column that it does not set keeps its stored value.
func (r *run) evaluate(c *clause, fields []types.Field, p pairs, rows []int32) (vec.Batch, error) {
	failed := ""
	b, err := expr.On(p.Rows, rows, func(some expr.Rows) (b vec.Batch, err error) {
		b = vec.Batch{Len: some.Len, Columns: make([]*vec.Vector, len(fields))}
		for i, at := range types.Places(c.fields, fields) {
			if at < 0 {
				b.Columns[i] = some.Column(fields[i].ID)
			} else if b.Columns[i], err = c.values[at].Eval(some); err != nil {
				failed = fields[i].Name
				return b, err
			}
		}
		return b, nil
	})
	return b, r.explain(err, c, failed, p)
}

// explain adds the clause, the column and the row to the failure of an expression.
func (r *run) explain(err error, c *clause, column string, p pairs) error {
	failed, ok := errors.AsType[*vec.RowError](err)
	if !ok {
		return err
	}
	var place []string
	if c.name != "" {
		place = append(place, c.name)
	}
	if column != "" {
		place = append(place, fmt.Sprintf("column %q", column))
	}
	key, read := r.Key, r.Key
	switch {
	case p.hasSource:
		read = r.source.key
		place = append(place, fmt.Sprintf("row %d of the data", p.Column(sourceRow.ID).Value(failed.Row).Int()))
	case key == nil:
		key, read = r.named, r.named
	}
	if len(key) > 0 {
		columns := make([]*vec.Vector, len(read))
		for i, f := range read {
			columns[i] = p.Column(f.ID)
		}
		place = append(place, "key "+input.FormatKey(key, columns, failed.Row))
	}
	if place == nil {
		return err
	}
	return fmt.Errorf("%s: %w", strings.Join(place, ", "), err)
}

// change updates and deletes stored rows.
func (r *run) change(clauses []*clause, p pairs) error {
	var updated, deleted []int32
	var values []vec.Batch
	var from []vec.Ref // of each updated row, in values
	err := r.decide(clauses, p, func(c *clause, rows []int32) error {
		if c.action == Delete {
			deleted = append(deleted, rows...)
			return nil
		}
		b, err := r.evaluate(c, r.Updated, p, rows)
		for i := range rows {
			from = append(from, vec.Ref{Part: int32(len(values)), Row: int32(i)})
		}
		updated, values = append(updated, rows...), append(values, b)
		return err
	})
	if err != nil {
		return err
	}
	r.counts.Updated += int64(len(updated))
	r.counts.Deleted += int64(len(deleted))
	if deleted != nil {
		slices.Sort(deleted)
		if err := r.target.Delete(r.ctx, r.carried(p, deleted)); err != nil {
			return err
		}
	}
	if updated == nil {
		return nil
	}
	if len(values) > 1 {
		byRow := slices.SortedFunc(slices.Values(expr.AllRows(len(updated))), func(i, j int32) int { return int(updated[i] - updated[j]) })
		refs := make([]vec.Ref, len(byRow))
		for i, at := range byRow {
			refs[i] = from[at]
		}
		slices.Sort(updated)
		if values[0], err = vec.GatherBatch(nil, values, refs); err != nil {
			return err
		}
	}
	return r.target.Update(r.ctx, r.carried(p, updated), values[0])
}

// carried returns the target's own columns of some rows.
func (r *run) carried(p pairs, rows []int32) vec.Batch {
	b := vec.Batch{Len: p.Len, Columns: slices.Clone(p.stored.Columns[:len(r.target.Carried())])}
	if len(rows) < b.Len {
		b, _ = vec.TakeBatch(nil, b, rows) // a part of a batch is never too large
	}
	return b
}

func (r *run) insert(p pairs) error {
	return r.decide(r.clauses[NotMatched], p, func(c *clause, rows []int32) error {
		b, err := r.evaluate(c, c.fields, p, rows)
		if err != nil {
			return err
		}
		r.counts.Inserted += int64(b.Len)
		return r.target.Insert(b, c.fields)
	})
}
