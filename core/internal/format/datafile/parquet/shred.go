package parquet

import (
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// shredded is one leaf of a row group, ready to encode. Its values, without the
// NULLs, take one of two forms, so that each encoding is written only twice.
type shredded struct {
	leaf    *leaf
	levels                // empty for a top-level column that has no NULLs; rep is empty for any top-level one
	entries int           // values and NULLs
	words   []int64       // integers, and the bits of floats
	strings columnar.Text // byte strings, and wide decimals in their stored form; its data has slack
}

func (s *shredded) reset(l *leaf) {
	s.leaf, s.entries, s.words, s.rep, s.def = l, 0, s.words[:0], s.rep[:0], s.def[:0]
	s.strings.Reset()
}

func (s *shredded) isStrings() bool {
	return s.leaf.Physical == format.ByteArray || s.leaf.Physical == format.FixedBytes
}

func (s *shredded) values() int { return len(s.words) + s.strings.Len() }

func (s *shredded) unexpectedNull() error {
	return errs.Invalid("column %q is NOT NULL but holds a NULL", strings.Join(s.leaf.path, "."))
}

// addFlat adds the rows of a top-level scalar column.
func (s *shredded) addFlat(v *vec.Vector) error {
	nulls := v.Nulls
	if nulls != nil {
		if nulls = nulls[:v.Len]; !slices.Contains(nulls, true) {
			nulls = nil
		}
	}
	if nulls != nil && s.leaf.def == 0 {
		return s.unexpectedNull()
	}
	if nulls != nil || len(s.def) > 0 {
		known := len(s.def)
		s.def = columnar.Doubled(s.def, s.entries+v.Len-known)[:s.entries+v.Len]
		for i := known; i < len(s.def)-len(nulls); i++ {
			s.def[i] = 1
		}
		for i, null := range vec.Raw(nulls) {
			s.def[s.entries+i] = null ^ 1
		}
	}
	s.entries += v.Len
	return s.addValues(v, nulls)
}

// addValues adds those values of a scalar vector that nulls does not flag.
func (s *shredded) addValues(v *vec.Vector, nulls []bool) error {
	t := s.leaf.typ
	switch {
	case v.Len == 0:
		return nil
	case v.Type.Width() != t.Width() || v.Type.IsNested():
		return fmt.Errorf("a vector of %v cannot be written as %v", v.Type, t)
	case t.IsBytes():
		return s.addStrings(v, nulls)
	case s.isStrings():
		for i, d := range vec.Values[vec.Int128](v) {
			if nulls == nil || !nulls[i] {
				s.strings.Data = appendBigEndian(s.strings.Data, d.Hi, d.Lo, int(s.leaf.Length))
				s.strings.Offsets = append(s.strings.Offsets, int32(len(s.strings.Data)))
			}
		}
		s.strings.Data = columnar.Doubled(s.strings.Data, columnar.Slack)
		return nil
	}
	start := len(s.words)
	s.words = columnar.Doubled(s.words, v.Len)[:start+v.Len]
	added := s.words[start:]
	toWords(added, v)
	if nulls != nil {
		kept := 0
		for i, null := range vec.Raw(nulls) {
			added[kept] = added[i]
			kept += int(null ^ 1)
		}
		s.words = s.words[:start+kept]
	}
	return nil
}

func toWords(dst []int64, v *vec.Vector) {
	switch v.Type.Width() {
	case 1:
		widen(dst, vec.Values[int8](v))
	case 2:
		widen(dst, vec.Values[int16](v))
	case 4:
		widen(dst, vec.Values[int32](v))
	case 8:
		copy(dst, vec.Values[int64](v))
	default:
		for i, d := range vec.Values[vec.Int128](v)[:len(dst)] {
			dst[i] = int64(d.Lo)
		}
	}
}

func widen[T int8 | int16 | int32](dst []int64, src []T) {
	for i, v := range src[:len(dst)] {
		dst[i] = int64(v)
	}
}

func (s *shredded) addStrings(v *vec.Vector, nulls []bool) error {
	if nulls == nil {
		return s.strings.AddRun(v.Offsets[:v.Len+1], v.Data)
	}
	for start := 0; start < v.Len; start++ {
		end := start
		for end < v.Len && !nulls[end] {
			end++
		}
		if end > start {
			if err := s.strings.AddRun(v.Offsets[start:end+1], v.Data); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// entry is a pair of levels on its way down to a leaf.
type entry struct {
	rep, def uint8
	at       int32 // its row in the vector reached so far, or -1 once it has met a NULL or an empty collection
}

// addNested adds the leaf's share of the rows of a nested column, whose top node is n.
func (s *shredded) addNested(n *node, v *vec.Vector) error {
	entries := make([]entry, v.Len)
	for i := range entries {
		entries[i].at = int32(i)
	}
	for {
		if !enter(entries, n, v) {
			return s.unexpectedNull()
		}
		if n.isLeaf() {
			break
		}
		if v.Type.Kind != types.Row {
			n = &n.children[0]
			entries = expand(entries, n, v.Offsets)
		}
		i := slices.IndexFunc(n.children, func(child node) bool { return child.endLeaf > s.leaf.firstLeaf })
		n, v = &n.children[i], v.Children[i]
	}
	rows := make([]int32, 0, len(entries))
	for _, e := range entries {
		s.rep, s.def = append(s.rep, e.rep), append(s.def, e.def)
		if e.at >= 0 {
			rows = append(rows, e.at)
		}
	}
	s.entries += len(entries)
	values, err := vec.Take(nil, v, rows)
	if err != nil {
		return err
	}
	return s.addValues(values, nil)
}

// enter moves entries into a node, ending those that are NULL there. It reports whether the node allows that.
func enter(entries []entry, n *node, v *vec.Vector) bool {
	for i := range entries {
		switch e := &entries[i]; {
		case e.at < 0:
		case !v.IsNull(int(e.at)):
			e.def = n.def
		case n.Repetition == format.Required:
			return false
		default:
			e.at = -1
		}
	}
	return true
}

// expand replaces each entry that has reached a collection with one for each of its items.
func expand(entries []entry, repeated *node, offsets []int32) []entry {
	items := make([]entry, 0, len(entries))
	for _, e := range entries {
		if e.at < 0 || offsets[e.at] == offsets[e.at+1] {
			items = append(items, entry{e.rep, e.def, -1})
			continue
		}
		for at, rep := offsets[e.at], e.rep; at < offsets[e.at+1]; at, rep = at+1, repeated.rep {
			items = append(items, entry{rep, repeated.def, at})
		}
	}
	return items
}
