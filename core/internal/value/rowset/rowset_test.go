package rowset

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// The model of a set of ids below 64 is a word with their bits set.

func maskOf(r Range) uint64 { return (1<<r.Len() - 1) << r.Start }

func randomRange(r *rand.Rand, longest int64) Range {
	start := r.Int64N(50)
	return Range{start, start + r.Int64N(longest)}
}

func randomSet(r *rand.Rand) (Set, uint64) {
	var ranges []Range
	var model uint64
	for range r.IntN(10) {
		next := randomRange(r, 8)
		ranges, model = append(ranges, next), model|maskOf(next)
	}
	return Of(ranges...), model
}

func expect(t *testing.T, operation string, s Set, want uint64) {
	t.Helper()
	var got uint64
	for i, r := range s {
		if r.Len() <= 0 || i > 0 && r.Start <= s[i-1].End {
			t.Fatalf("%s: %v is not in normal form", operation, s)
		}
		got |= maskOf(r)
	}
	if got != want || s.Count() != int64(bits.OnesCount64(want)) {
		t.Fatalf("%s: got %v, want %b", operation, s, want)
	}
}

func TestOperationsAgreeWithBitMasks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		s, sModel := randomSet(r)
		u, uModel := randomSet(r)
		window := randomRange(r, 12)
		mask := maskOf(window)
		expect(t, "Union", s.Union(u), sModel|uModel)
		expect(t, "Intersect", s.Intersect(u), sModel&uModel)
		expect(t, "Subtract", s.Subtract(u), sModel&^uModel)
		expect(t, "Clip", s.Clip(window), sModel&mask)
		expect(t, "Shift", s.Shift(3), sModel<<3)
		expect(t, "the left operand", s, sModel)
		expect(t, "the right operand", u, uModel)
		if mask != 0 && (s.Overlaps(window) != (sModel&mask != 0) || s.Covers(window) != (mask&^sModel == 0)) {
			t.Fatalf("%v and %v: overlaps %t, covers %t", s, window, s.Overlaps(window), s.Covers(window))
		}
	}
}

func TestFromIDsDenseAndSparse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, spread := range []int64{1, 50, 5000, math.MaxInt64 - 1000} {
		for n := range 60 {
			var ids []int64
			var singles []Range
			for range n {
				id := 999 + r.Int64N(spread)
				ids, singles = append(ids, id), append(singles, Range{id, id + 1})
			}
			if got, want := FromIDs(ids), Of(singles...); !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}
