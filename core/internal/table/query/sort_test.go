package query

import (
	"cmp"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

type listed []vec.Batch

func (l *listed) Next() (c Chunk, err error) {
	if len(*l) == 0 {
		return c, io.EOF
	}
	c.Batch, *l = (*l)[0], (*l)[1:]
	return c, nil
}

func (*listed) Close() {}

// The lowest limits make more runs than one merge takes.
func TestSortIsStableUnderAnyMemoryLimit(t *testing.T) {
	text := types.Field{ID: 1, Name: "text", Type: &types.Type{Kind: types.VarChar, Length: types.MaxLength}}
	columns := []types.Field{types.RowID, text}
	for seed := range uint64(60) {
		draw := rand.New(rand.NewPCG(seed, 0))
		keys, distinct := make([]string, draw.IntN(2000)), 1+draw.IntN(300)
		for i := range keys {
			n := draw.IntN(distinct)
			keys[i] = string(rune('0'+n)) + strings.Repeat("x", n%50/49*5000)
		}
		if seed%4 == 0 {
			slices.Sort(keys)
		}
		var input listed
		want := make([]int64, len(keys))
		for start := 0; start < len(keys); {
			var values []types.Value
			end := min(start+1+draw.IntN(60), len(keys))
			for i := start; i < end; i++ {
				want[i], values = int64(i), append(values, types.BytesValue(keys[i]))
			}
			ids := vec.Of(types.RowID.Type, slices.Clone(want[start:end]))
			input, start = append(input, vec.Batch{Len: end - start, Columns: []*vec.Vector{ids, vec.FromValues(text.Type, values)}}), end
		}
		slices.SortStableFunc(want, func(a, b int64) int { return cmp.Compare(keys[a], keys[b]) })

		q := Query{Columns: columns[:1], Order: []filter.SortKey{{Field: text}}, Memory: budget.Limit(16 << 10 << draw.IntN(8))}
		if limit := draw.Int64N(1 << draw.IntN(12)); seed%3 == 0 {
			q.Limit, want = &limit, want[:min(int(limit), len(want))]
		}
		var got []int64
		err := Drain(Sort(t.Context(), &input, columns, q, vec.Scratch), func(c Chunk) error {
			got = append(got, vec.Values[int64](c.Columns[0])...)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %d rows that are not the %d wanted; error %v", seed, len(got), len(want), err)
		}
	}
}
