package aggregate

import (
	"errors"
	"math"
	"slices"
	"unicode/utf16"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

func (f *Function) defineCollect(element *types.Type, o fieldOptions) {
	distinct := o.flag(options.Distinct)
	f.appendsOlder, f.Associative = true, !distinct
	f.add = skippingNulls(func(acc, next Value) (Value, error) {
		if e := acc.entries(false); e != nil {
			e.addAll(element, next.items())
			return acc, nil
		}
		return acc.become(made{items: append(acc.items(), next.items()...)}), nil
	})
	if distinct {
		f.add = func(acc, next Value) (Value, error) {
			if acc.IsNull() && next.IsNull() {
				return acc, nil
			}
			e := distinctEntries(element, 1, acc)
			e.putAll(element, 1, next)
			return acc.holding(e), nil
		}
	}
	f.retract = unlessNull(func(acc, gone Value) (Value, error) {
		e := allEntries(element, acc)
		e.removeEach(element, 1, gone)
		return acc.holding(e), nil
	})
}

func (f *Function) defineMergeMap(key *types.Type) {
	f.add = skippingNulls(func(acc, next Value) (Value, error) {
		e := distinctEntries(key, 2, acc)
		e.putAll(key, 2, next)
		return acc.holding(e), nil
	})
	f.retract = unlessNull(func(acc, gone Value) (Value, error) {
		e := distinctEntries(key, 2, acc)
		e.removeEach(key, 2, gone)
		return acc.holding(e), nil
	})
}

func mergeMapByTime(t *types.Type, o fieldOptions) (fold, error) {
	keyType, row := t.Children[0].Type, t.Children[1].Type
	named, err := o.members(options.MapTimeField, row)
	if err != nil {
		return nil, err
	}
	at := append(named, len(row.Children)-1)[0]
	if row.Kind != types.Row || len(row.Children) < 2 || !row.Children[at].Type.IsText() {
		return nil, errs.Unsupported("the map's values must be rows of two or more members, with the time as text")
	}
	// Java compares the times in UTF-16.
	timeOf := func(row Value) []uint16 { return utf16.Encode([]rune(row.items()[at].Scalar().Bytes)) }
	timed := func(row Value) bool { return !row.IsNull() && !row.items()[at].IsNull() }
	return skippingNulls(func(acc, next Value) (Value, error) {
		e := distinctEntries(keyType, 2, acc)
		for entry := range slices.Chunk(next.items(), 2) {
			key, row := identity(keyType, entry[0]), entry[1]
			if old := e.get(key); row.IsNull() {
				e.remove(key)
			} else if timed(row) && (old == nil || !timed(old[1]) || slices.Compare(timeOf(row), timeOf(old[1])) > 0) {
				e.put(key, entry...)
			}
		}
		return acc.holding(e), nil
	}), nil
}

// nestedRows treats an array of rows as a small table.
type nestedRows struct {
	row           *types.Type
	key, sequence []int
	onNullKey     string
	limit         int64
	partial       bool
}

func (f *Function) defineNested(row *types.Type, o fieldOptions) error {
	n := &nestedRows{row: row, partial: f.name == "nested_partial_update", limit: math.MaxInt32}
	n.onNullKey = options.NestedNullKey.Of(o.column).Get(o.table)
	var problems [3]error
	n.key, problems[0] = o.members(options.NestedKey, row)
	if !n.partial {
		n.sequence, problems[1] = o.members(options.NestedSequence, row)
		n.limit = options.NestedCountLimit.Of(o.column).Get(o.table)
	}
	switch {
	case n.key == nil && n.partial:
		problems[2] = errs.Invalid("it needs the option %s", options.NestedKey.Of(o.column))
	case n.key == nil:
		f.add, f.retract = n.append, unlessNull(n.removeEqual)
	case n.partial:
		f.add = n.upsert
	default:
		f.add, f.retract = n.upsert, unlessNull(n.removeByKey)
	}
	f.Fallible = n.onNullKey == "error"
	return errors.Join(problems[:]...)
}

func rowsOf(array Value) []Value { return slices.DeleteFunc(array.items(), Value.IsNull) }

func (n *nestedRows) append(acc, next Value) (Value, error) {
	room := n.limit - int64(acc.length())
	if next.IsNull() || room <= 0 && !acc.IsNull() {
		return acc, nil
	}
	more := rowsOf(next)
	more = more[:min(int64(len(more)), max(room, 0))]
	if e := acc.entries(false); e != nil {
		e.addAll(n.row, more)
		return acc, nil
	}
	rows := acc.items()
	if acc.made == nil {
		rows = rowsOf(acc)
	}
	return acc.become(made{items: append(rows, more...)}), nil
}

func (n *nestedRows) removeEqual(acc, gone Value) (Value, error) {
	e := allEntries(n.row, acc)
	for _, row := range append(gone.items(), Value{}) { // NULL rows go too
		for key := identity(n.row, row); e.get(key) != nil; {
			e.remove(key)
		}
	}
	return acc.holding(e), nil
}

// each visits the rows of an array with their keys.
func (n *nestedRows) each(array Value, visit func(key string, row Value)) error {
	for _, row := range rowsOf(array) {
		var key []byte
		members, null := row.items(), false
		for _, at := range n.key {
			key, null = appendIdentity(key, n.row.Children[at].Type, members[at]), null || members[at].IsNull()
		}
		if null && n.onNullKey == "error" {
			return errors.New("a nested key is NULL")
		}
		if !null || n.onNullKey == "merge" {
			visit(string(key), row)
		}
	}
	return nil
}

func (n *nestedRows) upsert(acc, next Value) (Value, error) {
	if next.IsNull() {
		return acc, nil
	}
	e, kept := acc.entries(true), true
	if e == nil {
		e, kept = newEntries(), false
	}
	into := func(limit int64) func(string, Value) {
		return func(key string, row Value) {
			if old := e.get(key); old != nil {
				e.put(key, n.update(old[0], row))
			} else if int64(len(e.places)) < limit {
				e.put(key, row)
			}
		}
	}
	if !kept {
		if err := n.each(acc, into(math.MaxInt64)); err != nil {
			return acc, err
		}
	}
	return acc.holding(e), n.each(next, into(n.limit))
}

// update returns what becomes of a row when another with its key arrives.
func (n *nestedRows) update(old, row Value) Value {
	before, after := old.items(), slices.Clone(row.items())
	for _, at := range n.sequence {
		if order := after[at].Scalar().Compare(before[at].Scalar()); order < 0 {
			return old
		} else if order > 0 {
			break
		}
	}
	for i, member := range after {
		if n.partial && member.IsNull() {
			after[i] = before[i]
		}
	}
	return nested(after)
}

func (n *nestedRows) removeByKey(acc, gone Value) (Value, error) {
	e := acc.entries(true)
	if e == nil {
		e = newEntries()
		if err := n.each(acc, func(key string, row Value) { e.put(key, row) }); err != nil {
			return acc, err
		}
	}
	return acc.holding(e), n.each(gone, func(key string, _ Value) { e.remove(key) })
}
