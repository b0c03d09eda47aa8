package keys

import "paimonidx/core/internal/value/types"

// Interval is a range of keys. Each bound is a tuple prefix, compared on its own
// length: a closed bound takes in every key with that prefix, an open one leaves them
// out, and an empty closed one is no bound. The NULL rows of a scalar index sort as
// the key {Null}.
type Interval struct {
	Lo, Hi         []types.Value
	LoOpen, HiOpen bool
}

// Overlaps reports whether iv may hold a key from min to max.
func (iv Interval) Overlaps(min, max []types.Value) bool {
	return !iv.endsBefore(min) && !iv.startsAfter(max)
}

// Contains reports whether iv holds a whole key.
func (iv Interval) Contains(key []types.Value) bool { return iv.Overlaps(key, key) }

// endsBefore reports whether iv lies below every key that starts with prefix.
func (iv Interval) endsBefore(prefix []types.Value) bool {
	order := comparePrefixes(iv.Hi, prefix)
	return order < 0 || order == 0 && iv.HiOpen && len(iv.Hi) <= len(prefix)
}

// startsAfter reports whether iv lies above every key that starts with prefix.
func (iv Interval) startsAfter(prefix []types.Value) bool {
	order := comparePrefixes(iv.Lo, prefix)
	return order > 0 || order == 0 && iv.LoOpen && len(iv.Lo) <= len(prefix)
}

func comparePrefixes(x, y []types.Value) int {
	for i := range min(len(x), len(y)) {
		if order := x[i].Compare(y[i]); order != 0 {
			return order
		}
	}
	return 0
}

var nullKey = []types.Value{types.Null}

// WantNulls reports whether sorted, disjoint intervals take in a scalar index's NULL rows.
func WantNulls(sorted []Interval) bool {
	for _, iv := range sorted {
		if iv.startsAfter(nullKey) {
			break
		}
		if !iv.endsBefore(nullKey) {
			return true
		}
	}
	return false
}
