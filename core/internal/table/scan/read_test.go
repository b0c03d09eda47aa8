package scan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/value/rowset"
)

func TestSelectionLeavesOutExactlyTheDeletedRows(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		ids, deleted := []int64{random.Int64N(100)}, roaring.New()
		for range random.IntN(200) {
			ids = append(ids, random.Int64N(100))
		}
		for range random.IntN(1 << random.IntN(8)) {
			deleted.Add(random.Uint32N(100))
		}
		slices.Sort(ids)
		want := slices.DeleteFunc(slices.Compact(slices.Clone(ids)), func(id int64) bool { return deleted.Contains(uint32(id)) })

		rows := Selection(rowset.FromIDs(ids), deleted)
		got := make([]int64, rows.Len())
		for i := range got {
			if got[i] = rows.Start + int64(i); rows.Picks != nil {
				got[i] = rows.Start + int64(rows.Picks[i])
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("of %v less %v: got %v", ids, deleted, got)
		}
	}
}
