package parquet

import (
	"errors"
	"math"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/datafile/parquet/internal/encoding"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// dictionary is the decoded dictionary page of a chunk.
type dictionary struct {
	vec.Vector     // the Data of strings has slack beyond its length
	longest    int // the size of its longest string
}

var errPosition = errors.New("a value is missing from its dictionary")

// loadDictionary returns the dictionary of a chunk, in the form that d.out collects.
func (d *decoder) loadDictionary(c chunk, dir *directory) (*dictionary, error) {
	key := d.chunkKey(c)
	if dict, ok := cache.Get[*dictionary](key); ok && sameForm(dict.Type, d.out.typ) {
		return dict, nil
	}
	data, err := d.fetch(dir.dictionary, 0)
	if err != nil {
		return nil, err
	}
	var p page
	if _, err := d.openPage(&p, c, data); err != nil {
		return nil, err
	}
	if p.kind != format.DictionaryPage || p.encoding != format.Plain && p.encoding != format.PlainDictionary ||
		p.count > 8*len(p.values) {
		return nil, errPage
	}
	p.encoding = format.Plain
	dict, err := d.decodeDictionary(&p)
	if err == nil {
		cache.Put(key, dict, int64(128+cap(dict.Data)+4*cap(dict.Offsets)))
	}
	return dict, err
}

// sameForm reports whether one stored value becomes the same bytes in memory for both types.
func sameForm(t, u *types.Type) bool {
	return t == u || t.Width() == u.Width() && t.TicksPerSecond() == u.TicksPerSecond()
}

func (d *decoder) decodeDictionary(p *page) (*dictionary, error) {
	column := d.out
	defer func() { d.out = column }()
	d.out = sink{conversion: column.conversion}
	d.out.text.reset()
	if err := d.decodeValues(p, selection{end: p.count}); err != nil {
		return nil, err
	}
	dict := &dictionary{Vector: vec.Vector{Type: column.typ, Len: p.count, Data: d.out.fixed}}
	if column.width == 0 {
		dict.Offsets, dict.Data = d.out.text.offsets, doubled(d.out.text.data, slack)
		for i := range dict.Len {
			dict.longest = max(dict.longest, len(dict.Bytes(i)))
		}
	}
	return dict, nil
}

// decodePositions adds values that are stored as a width byte and a hybrid stream of dictionary positions.
func (d *decoder) decodePositions(data []byte, s selection) error {
	if d.dictionary == nil {
		return errPosition
	}
	if len(data) == 0 || data[0] > 32 {
		return encoding.ErrDamaged
	}
	positions, err := d.readHybrid(encoding.Hybrid{Data: data[1:], Width: int(data[0])}, s)
	switch {
	case err != nil:
		return err
	case d.out.width == 0:
		return d.dictionary.gatherStrings(&d.out.text, positions, d.room)
	case !kernelsOf(d.out.width).gather(d.out.extend(len(positions)), d.dictionary.Data, positions):
		return errPosition
	}
	return nil
}

func (dict *dictionary) gatherStrings(out *text, positions []uint32, room int64) error {
	if dict.longest > blockSize || len(out.data)+len(positions)*dict.longest > math.MaxInt32 {
		return dict.gatherLong(out, positions, room)
	}
	ends, dst, err := out.extend(len(positions), len(positions)*dict.longest)
	if err != nil {
		return err
	}
	if !gatherShort(ends, dst, len(out.data), dict.Offsets, dict.Data, positions) {
		return errPosition
	}
	out.finishExtend()
	return nil
}

// gatherShort copies strings that fit a block to dst from end on, and reports whether
// every position was valid. Both dst and src have slack.
func gatherShort(ends []int32, dst []byte, end int, offsets []int32, src []byte, positions []uint32) bool {
	ends, starts := ends[:len(positions)], offsets[:len(offsets)-1]
	stops := offsets[1:][:len(starts)]
	for i, at := range positions {
		if uint(at) >= uint(len(starts)) {
			return false
		}
		from, to := int(starts[at]), int(stops[at])
		copyBlock(blockAt(dst, end), blockAt(src, from))
		end += to - from
		ends[i] = int32(end)
	}
	return true
}

// gatherLong checks the room first, since one small page can stand for any number of bytes.
func (dict *dictionary) gatherLong(out *text, positions []uint32, room int64) error {
	size := 0
	for _, at := range positions {
		if int(at) >= dict.Len {
			return errPosition
		}
		size += int(dict.Offsets[at+1] - dict.Offsets[at])
	}
	if int64(len(out.data)+size) > room {
		return vec.ErrTooLarge
	}
	ends, dst, err := out.extend(len(positions), size)
	if err != nil {
		return err
	}
	end := len(out.data)
	for i, at := range positions {
		end += copy(dst[end:], dict.Bytes(int(at)))
		ends[i] = int32(end)
	}
	out.finishExtend()
	return nil
}
