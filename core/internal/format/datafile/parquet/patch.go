package parquet

import (
	"context"
	"fmt"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// patch is a column to write.
type patch datafile.ColumnPatch

// parquet returns the source if it is a Parquet file, whose pages may be copied, and otherwise nil.
func (p *patch) parquet() *Reader {
	r, _ := p.Source.(*Reader)
	return r
}

// WritePatched writes a file of the given columns, each with its Rows replaced by its Values.
// Where a source allows, pages without such rows are copied undecoded, and Stats are then only bounds.
func (o Options) WritePatched(
	ctx context.Context, fs storage.FS, path string, rows int64, columns []datafile.ColumnPatch,
) (datafile.Written, error) {
	fields, sizes := make([]types.Field, len(columns)), make([]int64, len(columns))
	for i := range columns {
		p := patch(columns[i])
		if err := p.check(rows); err != nil {
			return datafile.Written{}, err
		}
		fields[i], sizes[i] = p.Field, p.size(rows)
	}
	out, err := newOutput(ctx, fs, path, fields, o)
	if err != nil {
		return datafile.Written{}, err
	}
	largest := patch(columns[slices.Index(sizes, slices.Max(sizes))])
	for start := int64(0); start < rows; {
		group := datafile.Rows{Start: start, End: largest.groupEnd(start, rows, out.options.patchBytes)}
		err := out.addGroup(group.End-start, sizes, func(e *encoder, field int) ([]*chunkBuilder, error) {
			return e.patchField(field, patch(columns[field]).within(group), group)
		})
		if err != nil {
			return datafile.Written{}, err
		}
		start = group.End
	}
	return out.close()
}

func (p *patch) check(rows int64) error {
	if p.Source != nil && p.Source.NumRows() != rows {
		return errs.Corrupt(p.Source.Path(), "it has %d rows, but the table expects %d", p.Source.NumRows(), rows)
	}
	if len(p.Rows) > 0 && (p.Values == nil || p.Values.Len != len(p.Rows)) {
		return fmt.Errorf("the patch of column %q does not have a value for each row", p.Field.Name)
	}
	return datafile.Rows{End: rows, Picks: p.Rows}.CheckPicks()
}

// size estimates the column's size as a vector.
func (p *patch) size(rows int64) int64 {
	size := rows * int64(max(p.Field.Type.Width(), 4))
	if p.Source != nil {
		_, decoded := p.Source.ColumnBytes(p.From.Name)
		size = max(size, decoded)
	}
	if p.Values != nil {
		size += p.Values.Size()
	}
	return size
}

// groupEnd ends the row group that begins at start. It follows the source, so that chunks
// can be copied, unless that would put too much of this column in memory.
func (p *patch) groupEnd(start, rows, bytes int64) int64 {
	end := rows
	if source := p.parquet(); source != nil {
		end = source.footer.starts[source.footer.groupAt(start)+1]
	}
	limit := max(min(2*maxGroupRows, bytes/(p.size(rows)/rows)), 1)
	return min(end, start+limit)
}

// within narrows a patch to a range of rows, and numbers its Rows from the start of that.
func (p patch) within(group datafile.Rows) patch {
	before, rest := datafile.Rows{Picks: p.Rows}.Cut(group.Start)
	inside, _ := rest.Cut(group.End)
	p.Rows = make([]int32, len(inside.Picks))
	for i, row := range inside.Picks {
		p.Rows[i] = row - int32(group.Start)
	}
	if len(p.Rows) > 0 {
		p.Values = p.Values.Slice(len(before.Picks), len(before.Picks)+len(p.Rows))
	}
	return p
}

// apply reads some rows of the old version, and puts the patch's values at the given positions among them.
func (p *patch) apply(a *vec.Arena, rows datafile.Rows, positions []int32) (v *vec.Vector, err error) {
	switch {
	case len(positions) == rows.Len() && len(positions) > 0:
		return p.Values, nil
	case p.Source == nil:
		v = vec.AllNull(a, p.Field.Type, rows.Len())
	default:
		old, err := p.Source.Read(a, []datafile.Column{p.From}, rows)
		if err != nil {
			return nil, err
		}
		if v, err = vec.Evolve(a, old[0], p.Field.Type); err != nil {
			return nil, err
		}
	}
	if len(positions) == 0 {
		return v, nil
	}
	return vec.Patch(a, v, positions, p.Values)
}

func (e *encoder) patchField(field int, p patch, group datafile.Rows) ([]*chunkBuilder, error) {
	a := vec.Scratch()
	defer a.Free()
	if top := &e.root.children[field]; top.isLeaf() && p.parquet() != nil {
		c, err := e.spliceChunk(a, &e.leaves[top.firstLeaf], &p, group)
		if c != nil || err != nil {
			return []*chunkBuilder{c}, err
		}
	}
	v, err := p.apply(a, group, p.Rows)
	if err != nil {
		return nil, err
	}
	return e.encodeField(field, []*vec.Vector{v})
}
