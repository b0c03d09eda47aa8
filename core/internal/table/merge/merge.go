package merge

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
)

// Merge is a checked request with its source rows. It can run on any number of snapshots.
type Merge struct {
	Key     []types.Field // the table's columns that rows are matched by; nil without a source
	Updated []types.Field // by any clause

	clauses map[When][]*clause
	used    []types.Field // every column of the table that it names
	named   []types.Field // identify a stored row in a message
	source  *source       // nil if there is none
	added   int64         // the bytes that constants add to a row
	batch   int64         // the most bytes to hand a Target at once
}

// clause is a Clause that was bound to the table and the source.
type clause struct {
	name      string
	action    Action
	predicate filter.Expr
	fields    []types.Field
	values    []*filter.Value // of fields
}

// Upsert returns the merge that updates each row whose key is in rows, and inserts the other keys.
func Upsert(ctx context.Context, l *view.Layout, rows array.RecordReader, o input.UpsertOptions) (*Merge, error) {
	in, err := input.New(l, rows.Schema())
	if err != nil {
		return nil, err
	}
	u, err := o.Check(l, in.Fields)
	if err != nil {
		return nil, err
	}
	given := slices.Clone(in.Fields)
	for i := range given {
		given[i].ID = sourceID(i)
	}
	copying := func(action Action, fields []types.Field) []*clause {
		c := &clause{action: action, predicate: filter.Everything, fields: fields}
		for i, at := range types.Places(in.Fields, fields) {
			c.values = append(c.values, filter.ColumnValue(given[at], fields[i].Type))
		}
		return []*clause{c}
	}
	m := &Merge{
		Key: u.Key, Updated: u.Update, used: in.Fields, batch: l.Memory.Batch(),
		clauses: map[When][]*clause{Matched: copying(Update, u.Update), NotMatched: copying(Insert, in.Fields)},
	}
	m.source = newSource(l, given, u.Key, u.Strict, nil)
	return m, m.source.read(ctx, in, rows)
}

// DeletingAll returns the merge that deletes the rows that pass a condition.
func DeletingAll(l *view.Layout, condition filter.Expr) *Merge {
	return &Merge{
		used: filter.Fields(condition), batch: l.Memory.Batch(),
		clauses: map[When][]*clause{NotMatchedBySource: {{action: Delete, predicate: condition}}},
	}
}

// Close frees the source rows.
func (m *Merge) Close() {
	if m.source != nil {
		m.source.Close()
	}
}

// CheckUnchanged makes sure that the columns which the merge names still mean what they did.
func (m *Merge) CheckUnchanged(l *view.Layout) error { return input.CheckUnchanged(m.used, l) }

// Does reports whether any clause has an action.
func (m *Merge) Does(action Action) bool {
	for _, clauses := range m.clauses {
		if slices.ContainsFunc(clauses, func(c *clause) bool { return c.action == action }) {
			return true
		}
	}
	return false
}

// OnlyDeletes returns the filter of a merge that is no more than a delete by that filter, and else nil.
func (m *Merge) OnlyDeletes() filter.Expr {
	if clauses := m.clauses[NotMatchedBySource]; m.source == nil && len(clauses) == 1 && clauses[0].action == Delete {
		return clauses[0].predicate
	}
	return nil
}

// InsertsOnlyNew reports whether each row that the merge inserts is sure to be the only one with its values of unique.
func (m *Merge) InsertsOnlyNew(unique []types.Field) bool {
	for _, c := range m.clauses[NotMatched] {
		for i, f := range m.Key {
			at := types.IndexOf(c.fields, f.ID)
			if types.IndexOf(unique, f.ID) < 0 || at < 0 || !m.source.isKey(i, c.values[at]) {
				return false
			}
		}
	}
	return true
}
