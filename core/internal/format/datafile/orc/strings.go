package orc

import (
	"bytes"
	"math"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/value/vec"
)

// byteStrings are text or binary: lengths and bytes, or positions in the stripe's dictionary.
type byteStrings struct {
	numbers    pickable[uint32]
	dictionary *columnar.Dictionary // nil without one
	of         *stripe              // the stripe that the dictionary is of
}

func (v *byteStrings) start(c *column) (err error) {
	if !c.stored.usesDictionary {
		v.dictionary = nil
		return v.numbers.start(&c.streams[lengthStream], c.encoding(), false)
	}
	if v.of != c.stripe {
		if v.dictionary, err = c.loadDictionary(); err != nil {
			return err
		}
		v.of = c.stripe
	}
	return v.numbers.start(&c.streams[dataStream], c.encoding(), false)
}

func (v *byteStrings) read(c *column, n int, picks []int32) error {
	out := &c.out.Text
	if v.dictionary != nil {
		positions, err := v.numbers.next(c, n, picks)
		if err != nil {
			return err
		}
		before := int64(len(out.Data))
		if err := v.dictionary.GatherStrings(out, positions, before+min(c.room, math.MaxInt32)); err != nil {
			return err
		}
		return c.spend(int64(len(out.Data)) - before)
	}
	lengths, err := v.numbers.next(c, n, nil)
	if err != nil {
		return err
	}
	data := &c.streams[dataStream]
	return eachRun(lengths, picks, func(lengths []uint32, total int64, wanted bool) error {
		if !wanted {
			return data.discard(total)
		}
		return c.addStrings(out, data, lengths, total, &c.room)
	})
}

// addStrings moves strings from a stream to out, and takes their bytes from room.
func (c *column) addStrings(out *columnar.Text, data *stream, lengths []uint32, total int64, room *int64) (err error) {
	if total > data.extent.Size*c.footer.codec.MaxExpansion() {
		return errStream
	}
	if *room -= total; *room < 0 {
		return vec.ErrTooLarge
	}
	first := out.Len()
	if err := addEnds(out, lengths, total); err != nil {
		return err
	}
	if out.Data, err = data.appendTo(out.Data, total); err == nil && c.node.kind == kindChar {
		trimSpaces(out, first)
	}
	return err
}

// trimSpaces removes the padding from the strings from number first on, as Paimon Java does for a CHAR.
func trimSpaces(t *columnar.Text, first int) {
	start := t.Offsets[first]
	data, stored := t.Data[:start], t.Data
	for i := first + 1; i < len(t.Offsets); i++ {
		data = append(data, bytes.TrimRight(stored[start:t.Offsets[i]], " ")...)
		start, t.Offsets[i] = t.Offsets[i], int32(len(data))
	}
	t.Data = data
}

func (c *column) loadDictionary() (*columnar.Dictionary, error) {
	return cache.Load(c.key(&c.stripe.stripeInfo, c.node.id), func() (*columnar.Dictionary, int64, error) {
		data, sizes := &c.streams[dictionaryStream], &c.streams[lengthStream]
		data.open(c.decoder, c.stored.extents[dictionaryStream], position{})
		sizes.open(c.decoder, c.stored.extents[lengthStream], position{})
		var lengths pickable[uint32]
		if err := lengths.start(sizes, c.encoding(), false); err != nil {
			return nil, 0, err
		}
		var values columnar.Values
		values.Start(0)
		room := int64(math.MaxInt32)
		for left := c.stored.dictionarySize; left > 0; left -= stepValues {
			step, err := lengths.next(c, int(min(left, stepValues)), nil)
			if err == nil {
				err = c.addStrings(&values.Text, data, step, sum(step), &room)
			}
			if err != nil {
				return nil, 0, err
			}
		}
		dictionary := columnar.NewDictionary(c.out.Type, values.Text.Len(), &values)
		return dictionary, dictionary.Memory(), nil
	})
}
