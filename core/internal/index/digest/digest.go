// Package digest holds index files against the data that they were built from.
package digest

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Digest compares the (key, row) pairs of an index group with those of the data, in one pass
// over each and without sorting: a pair's hash is added for the data and subtracted for the
// index. There is one sum for each blockRows of rows, to say where they differ.
type Digest struct {
	definition *planner.Definition
	rows       rowset.Range
	// microseconds marks nanosecond keys that pypaimon may have cut short.
	microseconds bool

	live      *roaring64.Bitmap // the ids that were read, from rows.Start; an index may hold others too
	blockRows int64
	sums      []uint64
}

// New returns the empty digest of index files that number rows from their start.
func New(d *planner.Definition, rows rowset.Range, microseconds bool) *Digest {
	const mostSums = 4096
	blockRows := rows.Len()/mostSums + 1
	return &Digest{
		definition: d, rows: rows, microseconds: microseconds, live: roaring64.New(),
		blockRows: blockRows, sums: make([]uint64, rows.Len()/blockRows+1),
	}
}

// AddData reads the keys of the live ones among some rows of v, whose row ids must lie within the digest's.
func (d *Digest) AddData(ctx context.Context, v *view.View, rows rowset.Set) error {
	return scan.Each(ctx, v, rows, append(slices.Clip(d.definition.Fields), types.RowID), d.add)
}

// add takes in key columns followed by row ids.
func (d *Digest) add(chunk query.Chunk) error {
	key := make([]types.Value, len(d.definition.Fields))
	ids := vec.Values[int64](chunk.Columns[len(key)])
	run := 0 // where the consecutive ids up to row begin
	for row, id := range ids {
		for i := range key {
			key[i] = chunk.Columns[i].Value(row)
		}
		local := id - d.rows.Start
		d.sums[local/d.blockRows] += hashPair(d.hashKey(key), local)
		if row+1 == len(ids) || ids[row+1] != id+1 {
			d.live.AddRange(uint64(ids[run]-d.rows.Start), uint64(local+1))
			run = row + 1
		}
	}
	return nil
}

// Subtract takes in an index entry, and reports whether its ids lie within the group.
func (d *Digest) Subtract(key []types.Value, ids []int64) bool {
	hash := d.hashKey(key)
	for _, id := range ids {
		if id < 0 || id >= d.rows.Len() {
			return false
		}
		if d.live.Contains(uint64(id)) {
			d.sums[id/d.blockRows] -= hashPair(hash, id)
		}
	}
	return true
}

// Disagreement returns the stretches of row ids in which index and data differ.
func (d *Digest) Disagreement() rowset.Set {
	var wrong []rowset.Range
	for i, sum := range d.sums {
		if start := d.rows.Start + int64(i)*d.blockRows; sum != 0 {
			wrong = append(wrong, rowset.Range{Start: start, End: min(start+d.blockRows, d.rows.End)})
		}
	}
	return rowset.Of(wrong...)
}

// NullEntry returns the entry that a walk over a file of d leaves out. It may have no ids.
func NullEntry(d *planner.Definition, file kinds.Reader) (key []types.Value, ids []int64, err error) {
	if len(d.Fields) == 1 {
		key = []types.Value{types.Null}
		ids, err = file.Find([]keys.Interval{{Lo: key, Hi: key}}, nil)
	}
	return key, ids, err
}

var seed = maphash.MakeSeed()

func hashPair(key uint64, id int64) uint64 {
	return maphash.Comparable(seed, [2]uint64{key, uint64(id)})
}

func (d *Digest) hashKey(key []types.Value) (hash uint64) {
	for i, value := range key {
		value = d.Canonical(i, value)
		hash = maphash.Comparable(seed, [4]uint64{hash, uint64(value.Hi), value.Lo, maphash.String(seed, value.Bytes)})
		if value.Null {
			hash++
		}
	}
	return hash
}

// Canonical returns one form for the values of key column i that some writer does not tell apart.
func (d *Digest) Canonical(i int, value types.Value) types.Value {
	switch {
	case value.Null:
		return types.Null
	case d.definition.Fields[i].Type.IsFloat() && value.Float() == 0:
		return types.FloatValue(0)
	case d.microseconds:
		const twoTo64Mod1000 = 616
		cut := uint64(((value.Hi%1000*twoTo64Mod1000+int64(value.Lo%1000))%1000 + 1000) % 1000)
		if value.Lo < cut {
			value.Hi--
		}
		value.Lo -= cut
	}
	return value
}
