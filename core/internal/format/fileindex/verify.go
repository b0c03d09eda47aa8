package fileindex

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Column is the values of a data file's column, to hold indexes against.
type Column struct{ coder *coder }

// ReadColumn gathers the values, of type t, that read passes to add in order.
func ReadColumn(t *types.Type, read func(add func(*vec.Vector)) error) (Column, error) {
	c := newCoder(keyTypeOf(t))
	err := read(c.add)
	c.sort()
	return Column{c}, err
}

// Agrees implements Index.
func (b *bloom) Agrees(c Column) bool {
	byKey := *b
	byKey.nanos = false // keys are cut already
	return !slices.ContainsFunc(c.coder.keys, func(key types.Value) bool { return !byKey.has(key) })
}

func (d *dictionary) has(keys []types.Value) bool {
	for code, key := range keys {
		if d.search(key, true) != code || d.search(key, false) != code+1 {
			return false
		}
	}
	return len(keys) == len(d.offsets)
}

// Agrees implements Index.
func (b *bitmap) Agrees(c Column) bool {
	agrees := b.has(c.coder.keys) && len(c.coder.codes) == b.rows
	for code := nullCode; agrees && code < len(b.offsets); code++ {
		rows, _, err := b.union(code == nullCode, []span{{max(code, 0), code + 1}})
		agrees = err == nil && !slices.ContainsFunc(rows.ToArray(), func(row uint32) bool { return int(c.coder.codes[row]) != code })
	}
	return agrees
}

// Agrees implements Index.
func (b *rangeBitmap) Agrees(c Column) bool {
	if !b.has(c.coder.keys) {
		return false
	}
	present, bySlice := c.coder.slices(len(b.slices))
	return present.Equals(b.present) && slices.EqualFunc(bySlice, b.slices, func(x, y *roaring.Bitmap) bool { return x.Equals(y) })
}
