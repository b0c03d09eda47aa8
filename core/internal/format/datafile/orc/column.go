package orc

import (
	"bytes"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// column decodes one node into a builder.
type column struct {
	*decoder
	node     *node
	out      *columnar.Builder
	children []*column
	values   values // nil for a struct

	stripe  *stripe
	stored  *columnStreams
	streams [secondaryStream + 1]stream
	present flags
	// Scratch memory:
	nulls, kept []bool
	picks       []int32
}

// values decodes those values of a column that are not NULL.
type values interface {
	// start begins at the places to which the column's streams have moved.
	start(c *column) error
	// read passes n values, at most stepValues, and adds the picked ones to the builder. Picks ascend; nil means all.
	read(c *column, n int, picks []int32) error
}

// noPicks makes a read skip.
var noPicks = []int32{}

func (d *decoder) newColumn(n *node, t *types.Type) (*column, error) {
	if !n.fits(t) {
		return nil, columnar.Mismatch(t)
	}
	c := &column{decoder: d, node: n, out: columnar.NewBuilder(t), values: valuesOf(n.kind, t)}
	for i, f := range t.Children {
		stored, err := c.storedChild(i, f.Name)
		if err != nil {
			return nil, err
		}
		if stored != nil {
			child, err := d.newColumn(stored, f.Type)
			if err != nil {
				return nil, err
			}
			c.children, c.out.Children[i] = append(c.children, child), child.out
		}
	}
	if n.kind == kindStruct && len(c.children) == 0 { // no stream would vouch for the number of rows
		return nil, columnar.Mismatch(t)
	}
	return c, nil
}

func (c *column) storedChild(i int, name string) (*node, error) {
	if c.node.kind == kindStruct {
		return c.member(c.node, name)
	}
	return c.node.children[i], nil
}

func valuesOf(k kind, t *types.Type) values {
	switch {
	case k == kindStruct:
		return nil
	case k == kindList, k == kindMap:
		return new(collections)
	case k == kindBoolean:
		return new(booleans)
	case k == kindFloat, k == kindDouble:
		return new(floats)
	case k == kindDecimal:
		return new(decimals)
	case k == kindTimestamp, k == kindInstant:
		return new(timestamps)
	case k.isBytes():
		return new(byteStrings)
	case t.Width() == 1:
		return new(integers[int8])
	case t.Width() == 2:
		return new(integers[int16])
	case t.Width() == 4:
		return new(integers[int32])
	default:
		return new(integers[int64])
	}
}

// all appends c and its descendants.
func (c *column) all(list []*column) []*column {
	list = append(list, c)
	for _, child := range c.children {
		list = child.all(list)
	}
	return list
}

// close must come before the scratch memory is freed.
func (c *column) close() {
	for _, part := range c.all(nil) {
		for i := range part.streams {
			part.streams[i].leave()
		}
	}
	c.out.Release()
}

// seek moves c and its descendants to the start of a row group.
func (c *column) seek(s *stripe, group int) error {
	c.stripe, c.stored = s, &s.columns[c.node.id]
	var start rowGroup
	if group > 0 {
		groups, err := c.rowIndex(s, c.node)
		if err != nil {
			return err
		}
		start = groups[group]
	}
	for i, r := range c.stored.roles(c.node.kind) {
		c.streams[r.kind].open(c.decoder, c.stored.extents[r.kind], start.positions[i])
	}
	if c.stored.hasNulls {
		if err := c.present.start(&c.streams[presentStream], true); err != nil {
			return err
		}
	}
	for _, child := range c.children {
		if err := child.seek(s, group); err != nil {
			return err
		}
	}
	if c.values == nil {
		return nil
	}
	return c.values.start(c)
}

// encoding returns that of the column's streams of integers.
func (c *column) encoding() runEncoding {
	switch {
	case c.node.kind == kindByte:
		return byteRuns
	case c.stored.version2:
		return version2
	default:
		return version1
	}
}

func (c *column) skip(n int64) error { return c.readAll(n, noPicks) }

// readAll passes any number of rows, and keeps all of them or none.
func (c *column) readAll(n int64, picks []int32) error {
	for ; n > 0; n -= stepValues {
		if err := c.read(int(min(n, stepValues)), picks, nil); err != nil {
			return err
		}
	}
	return nil
}

// read passes n rows, at most stepValues, and adds the picked ones to the builder.
// Nothing is stored for the rows flagged as absent, in which a struct around the column is NULL.
func (c *column) read(n int, picks []int32, absent []bool) error {
	nulls, err := c.readNulls(n, absent)
	if err != nil {
		return err
	}
	before := c.out.Len
	stored, storedPicks := c.addRows(n, picks, nulls)
	if err := c.spend(int64((c.out.Len - before) * max(c.out.Width, 1))); err != nil {
		return err
	}
	if c.values != nil {
		return c.values.read(c, stored, storedPicks)
	}
	for _, child := range c.children {
		if err := child.read(n, picks, nulls); err != nil {
			return err
		}
	}
	return nil
}

// readNulls flags the NULLs among the next n rows. It may return nil if there are none.
func (c *column) readNulls(n int, absent []bool) ([]bool, error) {
	if !c.stored.hasNulls {
		return absent, nil
	}
	own, err := c.present.read(n - countSet(absent))
	if err != nil || absent == nil {
		return own, err
	}
	nulls := scratch(c, &c.nulls, n)
	for i, missing := range absent {
		if nulls[i] = missing; !missing {
			nulls[i], own = own[0], own[1:]
		}
	}
	return nulls, nil
}

// addRows adds the picked rows to the builder. It returns how many values all n have, and which of those are picked.
func (c *column) addRows(n int, picks []int32, nulls []bool) (stored int, storedPicks []int32) {
	stored = n - countSet(nulls)
	switch {
	case stored == n && picks == nil:
		c.out.Len += n
	case stored == n || picks != nil && len(picks) == 0:
		c.out.Len += len(picks)
	case picks == nil:
		c.out.AddRows(nulls)
	default:
		storedPicks = scratch(c, &c.picks, len(picks))[:0]
		kept := scratch(c, &c.kept, len(picks))
		row, value := int32(0), int32(0)
		for i, pick := range picks {
			for ; row < pick; row++ {
				value += int32(vec.Raw(nulls)[row] ^ 1)
			}
			if kept[i] = nulls[pick]; !kept[i] {
				storedPicks = append(storedPicks, value)
			}
		}
		c.out.AddRows(kept)
		return stored, storedPicks
	}
	return stored, picks
}

func countSet(flags []bool) int { return bytes.Count(vec.Raw(flags), []byte{1}) }

// scratch returns n elements of *buffer, for which it finds room for stepValues at the first call.
func scratch[T vec.Fixed](c *column, buffer *[]T, n int) []T {
	if *buffer == nil {
		*buffer = vec.Make[T](c.scratch, stepValues)
	}
	return (*buffer)[:n]
}

// picked moves the picked values to the front, and returns them.
func picked[T any](values []T, picks []int32) []T {
	if picks == nil {
		return values
	}
	for i, pick := range picks {
		values[i] = values[pick]
	}
	return values[:len(picks)]
}
