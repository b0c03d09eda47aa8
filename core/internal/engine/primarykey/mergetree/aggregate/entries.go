package aggregate

import (
	"slices"

	"paimonidx/core/internal/value/types"
)

// entries is the elements of an array, or the pairs of a map, by key and in the order that they came.
// Java's results come in hash order instead, so neither order means anything. An accumulator keeps
// its entries from record to record, so that a record costs its own size and not the accumulator's.
type entries struct {
	places  map[string]int   // of each key's first entry
	repeats map[string][]int // of its later ones
	items   [][]Value        // nil once removed
	removed int
}

func newEntries() *entries { return &entries{places: map[string]int{}} }

// entries returns the entries that v keeps, or nil. With distinct, they must not repeat a key.
func (v Value) entries(distinct bool) *entries {
	if v.made == nil || v.made.entries == nil || distinct && len(v.made.entries.repeats) > 0 {
		return nil
	}
	return v.made.entries
}

// length returns how many elements an array has.
func (v Value) length() int {
	if e := v.entries(false); e != nil {
		return len(e.items) - e.removed
	}
	return len(v.items())
}

// distinctEntries returns the entries of an array (width 1) or a map (width 2). Of equal keys, the last stays.
func distinctEntries(key *types.Type, width int, v Value) *entries {
	e := v.entries(true)
	if e == nil {
		e = newEntries()
		e.putAll(key, width, v)
	}
	return e
}

// allEntries returns the entries of an array whose elements may repeat.
func allEntries(element *types.Type, v Value) *entries {
	e := v.entries(false)
	if e == nil {
		e = newEntries()
		e.addAll(element, v.items())
	}
	return e
}

func (e *entries) get(key string) []Value {
	if i, ok := e.places[key]; ok {
		return e.items[i]
	}
	return nil
}

// put adds an entry, or replaces the one with its key.
func (e *entries) put(key string, items ...Value) {
	if i, ok := e.places[key]; ok {
		e.items[i] = items
		return
	}
	e.places[key], e.items = len(e.items), append(e.items, items)
}

func (e *entries) putAll(key *types.Type, width int, v Value) {
	for entry := range slices.Chunk(v.items(), width) {
		e.put(identity(key, entry[0]), entry...)
	}
}

// addAll adds elements, beside any equal ones.
func (e *entries) addAll(element *types.Type, items []Value) {
	for _, item := range items {
		key := identity(element, item)
		if e.get(key) == nil {
			e.put(key, item)
			continue
		}
		if e.repeats == nil {
			e.repeats = map[string][]int{}
		}
		e.repeats[key], e.items = append(e.repeats[key], len(e.items)), append(e.items, []Value{item})
	}
}

// remove takes out the first entry with a key.
func (e *entries) remove(key string) {
	i, ok := e.places[key]
	if !ok {
		return
	}
	e.items[i], e.removed = nil, e.removed+1
	delete(e.places, key)
	if later := e.repeats[key]; later != nil {
		if e.places[key], e.repeats[key] = later[0], later[1:]; len(later) == 1 {
			delete(e.repeats, key)
		}
	}
}

// removeEach takes out one entry for each of an array (width 1) or a map (width 2).
func (e *entries) removeEach(key *types.Type, width int, v Value) {
	for entry := range slices.Chunk(v.items(), width) {
		e.remove(identity(key, entry[0]))
	}
}

// holding returns the value that e makes, in v's memory if v has any.
func (v Value) holding(e *entries) Value { return v.become(made{entries: e}) }
