package distributed

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// samplesPerWriter keeps the writers of a range within about a tenth of their share.
const samplesPerWriter = 100

// appendPosition appends bytes that sort as a row of keys and row id does in its index.
// The id lets writers share one heavily repeated key.
func appendPosition(dst []byte, columns []*vec.Vector, row int) []byte {
	last := len(columns) - 1
	id := vec.Values[int64](columns[last])[row]
	return binary.BigEndian.AppendUint64(keys.AppendOrdered(dst, columns[:last], row), uint64(id))
}

func withRowID(fields []types.Field) []types.Field { return append(slices.Clip(fields), types.RowID) }

// cutter lays the live rows of ranges end to end, and gives each writer an equal stretch.
type cutter struct {
	view   *view.View
	fields []types.Field
	ranges []build.Range
	live   []int64
	total  int64
}

func newCutter(ctx context.Context, v *view.View, fields []types.Field, ranges []build.Range) (*cutter, error) {
	c := &cutter{view: v, fields: fields, ranges: ranges}
	for _, r := range ranges {
		live, err := v.Live(ctx, rowset.Set{r.Rows})
		if err != nil {
			return nil, err
		}
		c.live, c.total = append(c.live, live), c.total+live
	}
	return c, nil
}

func (c *cutter) cut(ctx context.Context, writers int) ([]slice, error) {
	// A cut near either end of a range moves there: a sliver is not worth a file.
	const sliver = 0.125
	share := float64(max(c.total, 1)) / float64(writers)
	var list []slice
	var before int64
	for i, r := range c.ranges {
		start, end := float64(before)/share, float64(before+c.live[i])/share
		before += c.live[i]
		first := min(int(start+sliver), writers-1)
		last := min(int(end-sliver), writers-1)
		ordinal := binary.BigEndian.AppendUint32(nil, uint32(i))
		list = append(list, slice{r.Rows, ordinal, int32(first)})
		if last <= first {
			continue
		}
		sample, err := c.sample(ctx, r.Rows, samplesPerWriter*(last-first+1))
		if err != nil {
			return nil, err
		}
		for writer := first + 1; writer <= last && len(sample) > 0; writer++ {
			at := int((float64(writer) - start) / (end - start) * float64(len(sample)))
			if from := slices.Concat(ordinal, sample[at]); !bytes.Equal(from, list[len(list)-1].From) {
				list = append(list, slice{r.Rows, from, int32(writer)})
			}
		}
	}
	return list, nil
}

// sample returns the positions of up to n rows of r, in order.
func (c *cutter) sample(ctx context.Context, r rowset.Range, n int) ([][]byte, error) {
	rows := rowset.Set{r}
	if stride := r.Len() / int64(n); stride > 1 {
		// At random within each stride, lest the keys repeat in step with it.
		random, ids := rand.New(rand.NewPCG(uint64(r.Start), uint64(r.End))), make([]int64, 0, 2*n)
		for start := r.Start; start < r.End; start += stride {
			ids = append(ids, start+random.Int64N(min(stride, r.End-start)))
		}
		rows = rowset.FromIDs(ids)
	}
	var positions [][]byte
	err := scan.Each(ctx, c.view, rows, withRowID(c.fields), func(chunk query.Chunk) error {
		for row := range chunk.Len {
			positions = append(positions, appendPosition(nil, chunk.Columns, row))
		}
		return nil
	})
	slices.SortFunc(positions, bytes.Compare)
	return positions, err
}
