package fileindex

import (
	"bytes"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/value/filter"
)

// bitmap is Java's BitmapFileIndex: the rows of each key.
//
//	u8 version | rows | keys | u8 has NULL
//	version 1   [place of NULL] | for each key, in no order: key, place
//	version 2   [place and length of NULL] | blocks | for each block: first key, offset | bytes of all blocks
//	            for each block: entries | for each, ascending: key, place, length
//	the sets
//
// A place is an offset among the sets or, if negative, the single row -1 - place.
type bitmap struct {
	dictionary
	rows      int
	hasNull   bool
	nullPlace int
	sets      int // where they start
}

func parseBitmap(body []byte, k keyType, rows int) (Index, error) {
	b, c := &bitmap{dictionary: dictionary{keyType: k, body: body}, rows: rows}, &cursor{data: body}
	version := c.byte()
	c.require((version == 1 || version == 2) && c.int() == rows)
	keys := c.count()
	if b.hasNull = c.byte() != 0; b.hasNull {
		b.nullPlace = c.int()
		c.bytes(4 * (version - 1))
	}
	if version == 2 {
		b.parseBlocks(c)
	}
	for i := 0; version == 1 && i < keys && !c.failed; i++ {
		b.add(c)
		c.int()
	}
	if c.failed || len(b.offsets) != keys {
		return nil, errLayout
	}
	if b.sets = c.at; version == 1 {
		slices.SortFunc(b.offsets, b.compare)
	}
	if !b.ascends() {
		return nil, errLayout
	}
	// Each row must be in one set.
	all, total, err := b.union(true, []span{{0, keys}})
	if err != nil || total != rows || int(all.GetCardinality()) != rows {
		return nil, errRows
	}
	return b, nil
}

func (b *bitmap) parseBlocks(c *cursor) {
	blocks := c.count()
	heads := *c
	for range blocks {
		b.cut(c)
		c.int()
	}
	size := c.int()
	start := c.at
	for range blocks {
		first := b.cut(&heads)
		c.require(heads.int() == c.at-start)
		for i, entries := 0, c.count(); i < entries && !c.failed; i++ {
			key := b.add(c)
			c.require(i > 0 || bytes.Equal(key, first))
			c.bytes(8)
		}
	}
	c.require(c.at-start == size)
}

// union returns the rows of some keys, and the sum of the sizes of their sets.
func (b *bitmap) union(null bool, spans []span) (_ *roaring.Bitmap, total int, _ error) {
	var positions []uint32
	var large []*roaring.Bitmap
	sets := cursor{data: b.body[b.sets:]}
	add := func(place int) {
		if place < 0 {
			sets.require(-1-place < b.rows)
			positions, total = append(positions, uint32(-1-place)), total+1
			return
		}
		// The sets of a sound index do not overlap, which bounds the work on any other.
		if sets.require(place <= len(sets.data) && total < b.rows); sets.failed {
			return
		}
		const small = 1 << 10
		sets.at = place
		set := sets.set(b.rows)
		size := int(set.GetCardinality())
		if total += size; size < small {
			positions = append(positions, set.ToArray()...)
		} else {
			large = append(large, set)
		}
	}
	if null && b.hasNull {
		add(b.nullPlace)
	}
	for _, s := range spans {
		for _, offset := range b.offsets[s.start:s.end] {
			entry := cursor{data: b.body, at: int(offset)}
			b.cut(&entry)
			add(entry.int())
		}
	}
	if sets.failed {
		return nil, 0, errRows
	}
	slices.Sort(positions)
	return roaring.FastOr(append(large, roaring.BitmapOf(positions...))...), total, nil
}

// Rows implements Index.
func (b *bitmap) Rows(d filter.Domain) (*roaring.Bitmap, error) {
	spans, keys := b.codes(d.Ranges), 0
	for _, s := range spans {
		keys += s.end - s.start
	}
	if !Narrows(int64(keys), int64(b.rows)) {
		return nil, nil
	}
	rows, _, err := b.union(d.Null, spans)
	return rows, err
}

// Narrows reports whether so many matches are few enough to be worth reading apart from the other rows of their file.
func Narrows(matches, rows int64) bool { return matches <= max(rows/4, 1<<12) }

// encodeBitmap takes a sorted coder.
func encodeBitmap(c *coder, version, blockSize int) []byte {
	// The rows are sorted by code, NULL first, by counting.
	ends := make([]int, len(c.keys)+2)
	for _, code := range c.codes {
		ends[code+2]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	positions := make([]uint32, len(c.codes))
	for row, code := range c.codes {
		positions[ends[code+1]] = uint32(row)
		ends[code+1]++
	}
	var sets []byte
	appendPlace := func(dst []byte, rows []uint32) []byte {
		place, length := -1-int(rows[0]), -1
		if len(rows) > 1 {
			place, sets = len(sets), appendSet(sets, roaring.BitmapOf(rows...))
			length = len(sets) - place
		}
		return appendInts(dst, place, length)[:len(dst)+4*version]
	}

	data := append(appendInts([]byte{byte(version)}, len(c.codes), len(c.keys)), byte(min(ends[0], 1)))
	if ends[0] > 0 {
		data = appendPlace(data, positions[:ends[0]])
	}
	var heads, entries []byte
	var blocks, block int
	for code, key := range c.keys {
		if version == 2 {
			if code == 0 || len(entries)-block+c.size(key)+8 > blockSize {
				blocks, block = blocks+1, len(entries)
				heads, entries = appendInts(c.append(heads, key), block), appendInts(entries, 0)
			}
			big.PutUint32(entries[block:], big.Uint32(entries[block:])+1)
		}
		entries = appendPlace(c.append(entries, key), positions[ends[code]:ends[code+1]])
	}
	if version == 2 {
		data = appendInts(append(appendInts(data, blocks), heads...), len(entries))
	}
	return slices.Concat(data, entries, sets)
}
