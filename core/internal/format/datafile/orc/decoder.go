package orc

import (
	"math"
	"slices"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/value/vec"
)

const (
	// stepValues is the most values of a node that are decoded at a time.
	// It keeps scratch memory in the processor's cache, and a damaged count from being allocated.
	stepValues = 8192
	// Wanted values that lie further apart are reached by skipping, not by decoding those between.
	nearPicks = 128
)

// decoder is the state and scratch memory of one call on a Reader.
type decoder struct {
	*Reader
	reading.Fetcher
	scratch *vec.Arena // lasts for one top-level column
	room    int64      // the bytes of values that it may yet decode
}

var decoders = sync.Pool{New: func() any { return &decoder{scratch: vec.Scratch()} }}

func newDecoder(r *Reader) *decoder {
	d := decoders.Get().(*decoder)
	d.Reader, d.room = r, math.MaxInt64
	d.Reset(&r.File)
	return d
}

func (d *decoder) release() {
	d.scratch.Free()
	d.Reset(nil)
	d.Reader = nil
	decoders.Put(d)
}

// spend takes bytes from the room of the read.
func (d *decoder) spend(bytes int64) error {
	if d.room -= bytes; d.room < 0 {
		return vec.ErrTooLarge
	}
	return nil
}

// topColumn returns the decoder of a top-level column, or nil if the file lacks it.
func (d *decoder) topColumn(c datafile.Column) (*column, error) {
	if err := c.Type.Check(c.Name); err != nil {
		return nil, err
	}
	n, err := d.member(d.footer.root, c.Name)
	if n == nil {
		return nil, err
	}
	return d.newColumn(n, c.Type)
}

func (d *decoder) readColumn(a *vec.Arena, wanted datafile.Column, rows datafile.Rows) (*vec.Vector, error) {
	c, err := d.topColumn(wanted)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return vec.AllNull(a, wanted.Type, rows.Len()), nil
	}
	defer d.scratch.Free()
	defer c.close()
	c.out.Reserve(a, rows.Len())
	for info, part := range d.footer.stripesOf(rows) {
		s, err := d.stripe(info)
		if err != nil {
			return nil, err
		}
		if err := d.readStripe(c, s, part); err != nil {
			return nil, err
		}
	}
	return c.out.Vector(a)
}

// readStripe adds some rows of a stripe to a top-level column.
func (d *decoder) readStripe(c *column, s *stripe, rows datafile.Rows) error {
	if s.columns[0].hasNulls {
		return errs.Unsupported("whole rows are marked as NULL, which Paimon never does")
	}
	groupRows := s.rows
	if !slices.ContainsFunc(c.all(nil), func(c *column) bool { return !d.indexed(s, c.node) }) {
		groupRows = d.footer.groupRows
	}
	var picks []int32
	if rows.Picks != nil {
		picks = vec.Make[int32](d.scratch, min(rows.Len(), stepValues))
	}
	for at, counted := int64(-1), int64(-1); rows.Len() > 0; {
		first := rows.First()
		// Within the next row group, skipping is cheaper than decompressing a chunk again.
		if group := first / groupRows; at < 0 || group > at/groupRows+1 {
			if err := c.seek(s, int(group)); err != nil {
				return err
			}
			at = group * groupRows
		}
		if err := c.skip(first - at); err != nil {
			return err
		}
		var step datafile.Rows
		step, rows = rows.Cut(stepEnd(rows))
		n := step.Len()
		var wanted []int32
		if step.Picks != nil {
			wanted = picks[:n]
			for i, pick := range step.Picks {
				wanted[i] = pick - step.Picks[0]
			}
			if n = int(wanted[n-1]) + 1; n == len(wanted) {
				wanted = nil
			}
		}
		if err := c.read(n, wanted, nil); err != nil {
			return err
		}
		at = first + int64(n)
		d.Decoded.Add((at-1)/groupRows - max(counted, first/groupRows-1))
		counted = (at - 1) / groupRows
	}
	return nil
}

// stepEnd returns the row before which to stop decoding, as the step is full or the next pick is far.
func stepEnd(rows datafile.Rows) int64 {
	end := rows.First() + stepValues
	for i := 1; i < len(rows.Picks) && rows.Start+int64(rows.Picks[i]) < end; i++ {
		if rows.Picks[i]-rows.Picks[i-1] > nearPicks {
			return rows.Start + int64(rows.Picks[i])
		}
	}
	return end
}
