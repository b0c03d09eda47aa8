package verify

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// checkIndexes holds each group of each index that we can read against the data. Stale
// groups are no exception: we pass over them, but other engines trust them.
func (c *checker) checkIndexes(v *view.View) {
	for _, d := range global.Of(v).Definitions {
		if d.Unusable != "" {
			continue
		}
		coverage, err := d.Coverage(c.ctx)
		if !c.ok(err) {
			continue
		}
		c.ok(par.EachOn(c.ctx, storage.Workers(c.branch.FS), len(d.Groups), func(i int) error {
			g := d.Groups[i]
			if i > 0 && d.Groups[i-1].Rows.Overlaps(g.Rows) {
				c.damaged(g.Files[0].Name, "it and %s both index row %d", d.Groups[i-1].Files[0].Name, g.Rows.Start)
			}
			if !slices.ContainsFunc(g.Files, func(f *meta.IndexFile) bool { return !c.sound(f.Name) }) &&
				!slices.ContainsFunc(v.Overlapping(g.Rows), func(g *view.Group) bool { return !c.readable(g) }) {
				c.ok(c.checkIndexGroup(v, d, g, coverage.Stale))
			}
			return nil
		}))
	}
}

func (c *checker) checkIndexGroup(v *view.View, d *global.Definition, g *global.Group, stale rowset.Set) error {
	b := newBalance(d, g)
	if err := b.addData(c, v); err != nil {
		return err
	}
	names := make([]string, len(g.Files))
	for i, f := range g.Files {
		names[i] = f.Name
		if err := checkIndexFile(c.ctx, v.Layout, b, f); err != nil {
			return err
		}
	}
	wrong := b.disagreement()
	if len(wrong) == 0 {
		return nil
	}
	files, where := strings.Join(names, ", "), fmt.Sprintf("row ids %d to %d", wrong[0].Start, wrong[0].End-1)
	if stale.Overlaps(wrong[0]) {
		return errs.Invalid("%s is stale: keys of the index %s have changed at %s, so other engines miss rows there; "+
			"build the index again", files, d, where)
	}
	return errs.Corrupt(files, "the index %s does not hold each row once under its key, at %s; "+
		"drop it and build it again", d, where)
}

// balance compares the (key, row) pairs of an index group with those of the data, in one pass
// over each and without sorting: a pair's hash is added for the data and subtracted for the
// index. There is one sum for each blockRows of rows, to say where they differ.
type balance struct {
	definition *global.Definition
	rows       rowset.Range
	// microseconds marks nanosecond keys that pypaimon may have cut short.
	microseconds bool

	live      *roaring64.Bitmap // ids within rows; an index may hold the others too
	blockRows int64
	sums      []uint64
}

func newBalance(d *global.Definition, g *global.Group) *balance {
	const mostSums = 4096
	key, blockRows := d.Fields[0].Type, g.Rows.Len()/mostSums+1
	return &balance{
		definition: d, rows: g.Rows, live: roaring64.New(), blockRows: blockRows,
		sums:         make([]uint64, g.Rows.Len()/blockRows+1),
		microseconds: g.Source() == 0 && len(d.Fields) == 1 && key.IsTimestamp() && key.TicksPerSecond() == 1e9,
	}
}

func (b *balance) addData(c *checker, v *view.View) error {
	fields := b.definition.Fields
	key := make([]types.Value, len(fields))
	return scan.Each(c.ctx, v, rowset.Set{b.rows}, append(slices.Clip(fields), types.RowID), func(chunk query.Chunk) error {
		for row, id := range vec.Values[int64](chunk.Columns[len(fields)]) {
			for i := range key {
				key[i] = chunk.Columns[i].Value(row)
			}
			id -= b.rows.Start
			b.live.Add(uint64(id))
			b.sums[id/b.blockRows] += hashPair(b.hashKey(key), id)
		}
		return nil
	})
}

// subtract takes in an index entry, and reports whether its ids lie within the group.
func (b *balance) subtract(key []types.Value, ids []int64) bool {
	hash := b.hashKey(key)
	for _, id := range ids {
		if id < 0 || id >= b.rows.Len() {
			return false
		}
		if b.live.Contains(uint64(id)) {
			b.sums[id/b.blockRows] -= hashPair(hash, id)
		}
	}
	return true
}

// disagreement returns the stretches of row ids in which index and data differ.
func (b *balance) disagreement() rowset.Set {
	var wrong []rowset.Range
	for i, sum := range b.sums {
		if start := b.rows.Start + int64(i)*b.blockRows; sum != 0 {
			wrong = append(wrong, rowset.Range{Start: start, End: min(start+b.blockRows, b.rows.End)})
		}
	}
	return rowset.Of(wrong...)
}

var seed = maphash.MakeSeed()

func hashPair(key uint64, id int64) uint64 {
	return maphash.Comparable(seed, [2]uint64{key, uint64(id)})
}

func (b *balance) hashKey(key []types.Value) (hash uint64) {
	for i, value := range key {
		value = b.canonical(i, value)
		hash = maphash.Comparable(seed, [4]uint64{hash, uint64(value.Hi), value.Lo, maphash.String(seed, value.Bytes)})
		if value.Null {
			hash++
		}
	}
	return hash
}

// canonical returns one form for the values of key column i that some writer does not tell apart.
func (b *balance) canonical(i int, value types.Value) types.Value {
	switch {
	case value.Null:
		return types.Null
	case b.definition.Fields[i].Type.IsFloat() && value.Float() == 0:
		return types.FloatValue(0)
	case b.microseconds:
		const twoTo64Mod1000 = 616
		cut := uint64(((value.Hi%1000*twoTo64Mod1000+int64(value.Lo%1000))%1000 + 1000) % 1000)
		if value.Lo < cut {
			value.Hi--
		}
		value.Lo -= cut
	}
	return value
}
