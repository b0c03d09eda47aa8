package mergetree

import (
	"context"

	"paimonidx/core/internal/engine/primarykey/mergetree/aggregate"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// blockRecords is how many records are serialised together.
const blockRecords = 1024

var (
	placeType = &types.Type{Kind: types.Int}
	blockType = &types.Type{Kind: types.VarBinary, Length: types.MaxLength}
)

// candidates holds the records of one key, in order. Up to the threshold it refers to
// them where they lie. Past it, it serialises them in blocks, which move to a
// temporary file once they outgrow the buffer size.
type candidates struct {
	ctx    context.Context
	format *Format
	held   []record     // those after the blocks
	store  *spill.Store // nil until the threshold is passed
	blocks int64
}

func (c *candidates) reset() {
	if c.store != nil {
		c.store.Close()
	}
	c.held, c.store, c.blocks = c.held[:0], nil, 0
}

func (c *candidates) add(r record) error {
	c.held = append(c.held, r)
	if c.store == nil && int64(len(c.held)) > c.format.threshold {
		c.store = spill.New([]*types.Type{blockType}, c.format.bufferBytes)
	}
	if c.store != nil && len(c.held) >= blockRecords {
		return c.serialise()
	}
	return nil
}

// serialise turns the held records into blocks. A block has the columns that a merge
// needs, and then each record's level, run and row.
func (c *candidates) serialise() error {
	for rest := c.held; len(rest) > 0; c.blocks++ {
		records := rest[:min(len(rest), blockRecords)]
		rest = rest[len(records):]
		b, values := vec.Batch{Len: len(records)}, make([]aggregate.Value, len(records))
		for at, field := range c.format.Fields[:c.format.Needed] {
			for i, r := range records {
				values[i] = r.value(at)
			}
			column, err := aggregate.Build(field.Type, values)
			if err != nil {
				return err
			}
			b.Columns = append(b.Columns, column)
		}
		levels, parts, rows := make([]int32, b.Len), make([]int32, b.Len), make([]int32, b.Len)
		for i, r := range records {
			levels[i], parts[i], rows[i] = r.level, r.origin.Part, r.origin.Row
		}
		b.Columns = append(b.Columns, vec.Of(placeType, levels), vec.Of(placeType, parts), vec.Of(placeType, rows))
		data := vec.AppendEncoded(nil, b)
		block := &vec.Vector{Type: blockType, Len: 1, Data: data, Offsets: []int32{0, int32(len(data))}}
		if err := c.store.Add(c.blocks, vec.Batch{Len: 1, Columns: []*vec.Vector{block}}); err != nil {
			return err
		}
	}
	c.held = c.held[:0]
	return c.ctx.Err()
}

// each visits the records with their positions. Once they have spilled, every pass
// yields fresh copies, so only its position identifies a record from pass to pass.
func (c *candidates) each(visit func(position int, r record) error) error {
	if c.store == nil {
		for position, r := range c.held {
			if err := visit(position, r); err != nil {
				return err
			}
		}
		return nil
	}
	if err := c.serialise(); err != nil {
		return err
	}
	position := 0
	for number := range c.blocks {
		copies, err := c.load(number)
		for i := 0; i < len(copies) && err == nil; i++ {
			err = visit(position, copies[i])
			position++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *candidates) load(number int64) ([]record, error) {
	block, err := c.store.Load(number)
	if err != nil {
		return nil, err
	}
	n := c.format.Needed
	ts := append(types.TypesOf(c.format.Fields[:n]), placeType, placeType, placeType)
	b, err := vec.DecodeBatch(append([]byte(nil), block.Columns[0].Bytes(0)...), ts)
	if err != nil {
		return nil, err
	}
	run, copies := &Run{Batch: b}, make([]record, b.Len)
	levels, parts, rows := vec.Values[int32](b.Columns[n]), vec.Values[int32](b.Columns[n+1]), vec.Values[int32](b.Columns[n+2])
	for i := range copies {
		copies[i] = record{run: run, row: int32(i), level: levels[i], origin: vec.Ref{Part: parts[i], Row: rows[i]}}
	}
	return copies, c.ctx.Err()
}
