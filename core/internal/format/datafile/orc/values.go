package orc

import (
	"math"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/value/vec"
)

// pickable is a stream of integers with room to pick among a step's values.
type pickable[T integer] struct {
	runs[T]
	buffer []T
}

// next passes n values and returns the picked ones, which last until the next call.
func (p *pickable[T]) next(c *column, n int, picks []int32) ([]T, error) {
	if picks != nil && len(picks) == 0 {
		return nil, p.skip(n)
	}
	all := scratch(c, &p.buffer, n)
	err := p.read(all)
	return picked(all, picks), err
}

type integers[T integer] struct{ data pickable[T] }

func (v *integers[T]) start(c *column) error {
	return v.data.start(&c.streams[dataStream], c.encoding(), true)
}

func (v *integers[T]) read(c *column, n int, picks []int32) error {
	if picks == nil {
		return v.data.read(vec.View[T](c.out.Extend(n)))
	}
	values, err := v.data.next(c, n, picks)
	copy(c.out.Extend(len(values)), vec.Raw(values))
	return err
}

type booleans struct{ data flags }

func (v *booleans) start(c *column) error { return v.data.start(&c.streams[dataStream], false) }

func (v *booleans) read(c *column, n int, picks []int32) error {
	values, err := v.data.read(n)
	if err != nil {
		return err
	}
	values = picked(values, picks)
	copy(c.out.Extend(len(values)), vec.Raw(values))
	return nil
}

// floats are stored as they are held in memory.
type floats struct{ buffer []uint64 }

func (*floats) start(*column) error { return nil }

func (v *floats) read(c *column, n int, picks []int32) error {
	data, width := &c.streams[dataStream], widths[c.node.kind]
	if picks != nil && len(picks) == 0 {
		return data.discard(int64(n * width))
	}
	if picks == nil && width == c.out.Width {
		_, err := data.appendTo(c.out.Extend(n)[:0], int64(n*width))
		return err
	}
	stored, err := data.appendTo(vec.Raw(scratch(c, &v.buffer, n))[:0], int64(n*width))
	switch {
	case err != nil:
	case width == c.out.Width:
		columnar.Gather(width, c.out.Extend(len(picks)), stored, vec.View[uint32](vec.Raw(picks)))
	default:
		values := picked(vec.View[float32](stored), picks)
		out := vec.View[float64](c.out.Extend(len(values)))
		for i, value := range values {
			out[i] = float64(value)
		}
	}
	return err
}

// collections are lists or maps: a length for each, and the items of all in the column's children.
type collections struct{ lengths pickable[uint32] }

func (v *collections) start(c *column) error {
	return v.lengths.start(&c.streams[lengthStream], c.encoding(), false)
}

func (v *collections) read(c *column, n int, picks []int32) error {
	lengths, err := v.lengths.next(c, n, nil)
	if err != nil {
		return err
	}
	return eachRun(lengths, picks, func(lengths []uint32, total int64, wanted bool) error {
		keep := noPicks
		if wanted {
			keep = nil
		}
		for _, child := range c.children {
			if err := child.readAll(total, keep); err != nil {
				return err
			}
		}
		if wanted {
			return addEnds(&c.out.Text, lengths, total)
		}
		return nil
	})
}

// eachRun visits the lengths in runs that are all picked or all not, with the sum of each run.
func eachRun(lengths []uint32, picks []int32, visit func(lengths []uint32, total int64, wanted bool) error) error {
	for start := 0; start < len(lengths); {
		end, wanted := len(lengths), picks == nil
		if len(picks) > 0 {
			end = int(picks[0])
			for wanted = end == start; wanted && len(picks) > 0 && int(picks[0]) == end; end++ {
				picks = picks[1:]
			}
		}
		if err := visit(lengths[start:end], sum(lengths[start:end]), wanted); err != nil {
			return err
		}
		start = end
	}
	return nil
}

func sum(lengths []uint32) (total int64) {
	for _, length := range lengths {
		total += int64(length)
	}
	return total
}

// addEnds appends the offsets at which values of some lengths end.
func addEnds(t *columnar.Text, lengths []uint32, total int64) error {
	have := len(t.Offsets)
	end := t.Offsets[have-1]
	if int64(end)+total > math.MaxInt32 {
		return vec.ErrTooLarge
	}
	t.Offsets = columnar.Doubled(t.Offsets, len(lengths))[:have+len(lengths)]
	ends := t.Offsets[have:][:len(lengths)]
	for i, length := range lengths {
		end += int32(length)
		ends[i] = end
	}
	return nil
}
