package keys

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"paimonidx/core/internal/value/types"
)

// IndexFile is a finished BTree or bitmap file.
type IndexFile struct {
	Path       string
	Size, Rows int64
	Meta       []byte // see Meta
}

// Meta is what the index manifest says of a file's keys (Java's SortedIndexFileMeta):
//
//	i32 LE length, first key | i32 LE length, last key | has-nulls | version 01 | flags
//
// The flags mark absent keys. Paimon 1.4 wrote neither version nor flags.
type Meta struct {
	Min, Max []types.Value // nil if the file has only NULL rows
	HasNulls bool
	// Disordered means that a bound is a negative NaN. Writers disagree on its
	// place, so the file cannot be searched.
	Disordered bool

	span Interval // from Min to Max, if it had to be widened
}

const (
	metaVersion = 1
	noFirstKey  = 1
	noLastKey   = 2
)

// EncodeMeta returns the stored Meta of a file. Its first and last keys are nil if it has none.
func EncodeMeta(first, last []byte, hasNulls bool) []byte {
	data := make([]byte, 0, len(first)+len(last)+11)
	for _, key := range [][]byte{first, last} {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(key))), key...)
	}
	var nulls, flags byte
	if hasNulls {
		nulls = 1
	}
	if first == nil {
		flags = noFirstKey | noLastKey
	}
	return append(data, nulls, metaVersion, flags)
}

// ParseMeta parses a stored Meta. Its errors have no kind: the caller names the file.
func (c *Codec) ParseMeta(data []byte) (Meta, error) {
	var bounds [2][]byte
	for i := range bounds {
		if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) >= int64(len(data)-4) {
			return Meta{}, errors.New("its key range is cut short")
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		bounds[i], data = data[4:end], data[end:]
	}
	m := Meta{HasNulls: data[0] != 0}
	empty := len(bounds[0])+len(bounds[1]) == 0
	switch {
	case len(data) == 1:
		// Without flags, a file of "" and NULL looks like one of NULL alone: assume the former.
		if empty && m.HasNulls && !c.types[0].IsText() {
			return m, nil
		}
	case len(data) == 2 || data[1] != metaVersion:
		return Meta{}, fmt.Errorf("its key range has the unknown version %d", data[1])
	case data[2]&(noFirstKey|noLastKey) != 0:
		if !empty || !m.HasNulls {
			return Meta{}, errors.New("its key range lacks a bound")
		}
		return m, nil
	}
	return c.withBounds(m, bounds[0], bounds[1])
}

func (c *Codec) withBounds(m Meta, first, last []byte) (_ Meta, err error) {
	if m.Min, err = c.Decode(first); err != nil {
		return Meta{}, err
	}
	if m.Max, err = c.Decode(last); err != nil {
		return Meta{}, err
	}
	if c.Scalar() && c.floats {
		m.Disordered = m.Min[0] == nan && first[len(first)-1] >= 0x80 || m.Max[0] == nan && last[len(last)-1] >= 0x80
	}
	span, widened := c.Widen(Interval{Lo: m.Min, Hi: m.Max})
	if widened {
		m.span = span
	}
	if !m.Disordered && comparePrefixes(span.Lo, span.Hi) > 0 {
		return Meta{}, errors.New("its smallest key is greater than its largest")
	}
	return m, nil
}

// Select returns the part of sorted, disjoint intervals that may have rows in the file.
func (m Meta) Select(sorted []Interval) []Interval {
	if m.Disordered {
		return sorted
	}
	low, high := m.Min, m.Max
	if m.span.Lo != nil {
		low, high = m.span.Lo, m.span.Hi
	}
	switch nulls := m.HasNulls && WantNulls(sorted); {
	case nulls && low == nil:
		low, high = nullKey, nullKey
	case nulls:
		low = nullKey
	case low == nil:
		return nil
	}
	sorted = sorted[sort.Search(len(sorted), func(i int) bool { return !sorted[i].endsBefore(low) }):]
	return sorted[:sort.Search(len(sorted), func(i int) bool { return sorted[i].startsAfter(high) })]
}

// Enclosing returns bounds that select whatever one of all does. It returns nil if
// one of them is nil, disordered or widened.
func Enclosing(all []*Meta) *Meta {
	out := &Meta{}
	for _, m := range all {
		if m == nil || m.Disordered || m.span.Lo != nil {
			return nil
		}
		if out.HasNulls = out.HasNulls || m.HasNulls; m.Min == nil {
			continue
		}
		if out.Min == nil || comparePrefixes(m.Min, out.Min) < 0 {
			out.Min = m.Min
		}
		if out.Max == nil || comparePrefixes(m.Max, out.Max) > 0 {
			out.Max = m.Max
		}
	}
	return out
}
