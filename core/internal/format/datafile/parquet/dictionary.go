package parquet

import (
	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/encoding"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
)

// loadDictionary returns the dictionary of a chunk, in the form that d.out collects.
func (d *decoder) loadDictionary(c chunk, dir *directory) (*columnar.Dictionary, error) {
	key := d.chunkKey(c)
	if dict, ok := cache.Get[*columnar.Dictionary](key); ok && sameForm(dict.Type, d.out.typ) {
		return dict, nil
	}
	data, err := d.Fetch(dir.dictionary, 0)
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
		cache.Put(key, dict, dict.Memory())
	}
	return dict, err
}

// sameForm reports whether one stored value becomes the same bytes in memory for both types.
func sameForm(t, u *types.Type) bool {
	return t == u || t.Width() == u.Width() && t.TicksPerSecond() == u.TicksPerSecond()
}

func (d *decoder) decodeDictionary(p *page) (*columnar.Dictionary, error) {
	column := d.out
	defer func() { d.out = column }()
	d.out = sink{conversion: column.conversion}
	d.out.Start(column.width)
	if err := d.decodeValues(p, selection{end: p.count}); err != nil {
		return nil, err
	}
	return columnar.NewDictionary(column.typ, p.count, &d.out.Values), nil
}

// decodePositions adds values that are stored as a width byte and a hybrid stream of dictionary positions.
func (d *decoder) decodePositions(data []byte, s selection) error {
	if d.dictionary == nil {
		return columnar.ErrPosition
	}
	if len(data) == 0 || data[0] > 32 {
		return encoding.ErrDamaged
	}
	positions, err := d.readHybrid(encoding.Hybrid{Data: data[1:], Width: int(data[0])}, s)
	switch {
	case err != nil:
		return err
	case d.out.width == 0:
		return d.dictionary.GatherStrings(&d.out.Text, positions, d.room)
	case !columnar.Gather(d.out.width, d.out.Extend(len(positions)), d.dictionary.Data, positions):
		return columnar.ErrPosition
	}
	return nil
}
