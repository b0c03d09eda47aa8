package parquet

import (
	"errors"
	"math"
	"strings"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// levels has an entry for each value of a leaf, and for each NULL or empty collection above it.
// An entry's rep is the depth of the collection that it continues, 0 for a new row;
// its def counts the optional and repeated nodes on its path that are present.
type levels struct{ rep, def []uint8 }

// slots identifies the entries that start a value of some node: those that
// begin an item of the collection around it, or a row if there is none.
type slots struct{ rep, def uint8 }

func (s slots) starts(l levels, i int) bool { return l.rep[i] <= s.rep && l.def[i] >= s.def }

var errShape = errors.New("the parts of a nested value disagree")

// assembler rebuilds the selected rows of one nested column from its leaves.
type assembler struct {
	*decoder
	arena *vec.Arena
	rows  datafile.Rows
}

func (d *decoder) readNested(a *vec.Arena, n *node, t *types.Type, rows datafile.Rows) (*vec.Vector, error) {
	v, _, err := (&assembler{d, a, rows}).read(n, t, slots{})
	if err == nil && v.Len != rows.Len() {
		err = errShape
	}
	return v, err
}

// read returns the values of a node, and the levels of one leaf below it.
func (s *assembler) read(n *node, t *types.Type, in slots) (v *vec.Vector, l levels, err error) {
	v = &vec.Vector{Type: t}
	if n.rep == in.rep+1 && (t.Kind == types.Array || t.Kind == types.Map) {
		n = collectionAround(n)
	}
	switch {
	case n.Logical == format.Null && n.isLeaf():
		l, err = s.readLevels(n, nil)
		s.shape(n, v, in, l)
		return vec.AllNull(s.arena, t, v.Len), l, err
	case n.rep != in.rep:
		return nil, l, columnar.Mismatch(t)
	case t.IsVariant():
		return s.readVariant(n, t, in)
	case t.Kind == types.Row:
		l, err = s.readRow(n, v, in)
	case t.IsNested():
		l, err = s.readCollection(n, v, in)
	default:
		l, err = s.readLeaf(n, v, in)
	}
	if n.Repetition != format.Optional { // it is absent only under a NULL, where its flags mean nothing
		v.Nulls = nil
	}
	return v, l, err
}

// collectionAround returns the collection that a repeated field stands for when no group wraps it.
func collectionAround(item *node) *node {
	n := *item
	n.Element, n.children = &format.Element{Physical: format.Group}, []node{*item}
	n.def, n.rep, n.bare = item.def-1, item.rep-1, true
	return &n
}

// shape sets the length and the NULLs of the vector of a node.
func (s *assembler) shape(n *node, v *vec.Vector, in slots, l levels) {
	anyNull := false
	for i, def := range l.def {
		if in.starts(l, i) {
			v.Len++
			anyNull = anyNull || def < n.def
		}
	}
	if !anyNull {
		return
	}
	v.Nulls = vec.Make[bool](s.arena, v.Len)[:0]
	for i, def := range l.def {
		if in.starts(l, i) {
			v.Nulls = append(v.Nulls, def < n.def)
		}
	}
}

func (s *assembler) readRow(n *node, v *vec.Vector, in slots) (l levels, err error) {
	v.Children = make([]*vec.Vector, len(v.Type.Children))
	found := false
	for i, f := range v.Type.Children {
		child, err := s.child(n, f.Name)
		if err != nil {
			return l, err
		}
		if child != nil {
			if v.Children[i], l, err = s.read(child, f.Type, in); err != nil {
				return l, err
			}
			found = true
		}
	}
	if !found { // any leaf tells which rows are NULL
		leaves := appendLeaves(nil, n)
		if n.isLeaf() || len(leaves) == 0 {
			return l, columnar.Mismatch(v.Type)
		}
		if l, err = s.readLevels(leaves[0], nil); err != nil {
			return l, err
		}
	}
	s.shape(n, v, in, l)
	for i, child := range v.Children {
		if child == nil {
			v.Children[i] = vec.AllNull(s.arena, v.Type.Children[i].Type, v.Len)
		} else if child.Len != v.Len {
			return l, errShape
		}
	}
	return l, nil
}

// membersOf returns the nodes of a collection's element, or of its key and value.
func membersOf(n *node, t *types.Type) []node {
	if len(n.children) != 1 || n.children[0].Repetition != format.Repeated {
		return nil
	}
	// In the older, two-level form of a list the repeated node is itself the element.
	item := &n.children[0]
	if t.Kind != types.Array {
		return item.children
	}
	if n.bare || len(item.children) != 1 {
		return n.children
	}
	// A group of one field can be either. Its name decides, unless only one reading suits the type.
	element, only := t.Children[0].Type, &item.children[0]
	named := item.Name == "array" || strings.HasSuffix(item.Name, "_tuple")
	if element.IsNested() && named || element.Kind == types.Row && only.isLeaf() && only.Logical != format.Null {
		return n.children
	}
	return item.children
}

func (s *assembler) readCollection(n *node, v *vec.Vector, in slots) (l levels, err error) {
	members := membersOf(n, v.Type)
	if len(members) != len(v.Type.Children) {
		return l, columnar.Mismatch(v.Type)
	}
	items := slots{n.children[0].rep, n.children[0].def}
	v.Children = make([]*vec.Vector, len(members))
	for i := range members {
		if v.Children[i], l, err = s.read(&members[i], v.Type.Children[i].Type, items); err != nil {
			return l, err
		}
	}
	s.shape(n, v, in, l)
	v.Offsets = vec.Make[int32](s.arena, v.Len+1)[:0]
	count := 0
	for i := range l.def {
		if in.starts(l, i) {
			v.Offsets = append(v.Offsets, int32(count))
		}
		if items.starts(l, i) {
			count++
		}
	}
	v.Offsets = append(v.Offsets, int32(count))
	if v.Children[0].Len != count {
		return l, errShape
	}
	return l, v.CheckLengths()
}

func (s *assembler) readLeaf(n *node, v *vec.Vector, in slots) (levels, error) {
	l, err := s.readLevels(n, v.Type)
	if err != nil {
		return l, err
	}
	s.shape(n, v, in, l)
	if size := v.Len * s.out.width; size > 0 {
		s.out.Fixed = append(s.arena.Bytes(size)[:0], s.out.Fixed...)
	}
	s.out.Finish(s.arena, v)
	return l, nil
}

// readLevels returns the levels of a leaf. Unless t is nil, it collects the values as that type in s.out.
func (s *assembler) readLevels(n *node, t *types.Type) (levels, error) {
	if err := s.out.start(n, t); err != nil {
		return levels{}, err
	}
	c := levelCollector{decoder: s.decoder, leaf: n}
	if err := s.scan(n, s.rows, c.visit); err != nil {
		return levels{}, err
	}
	if c.row != c.total {
		return levels{}, errDirectory
	}
	return c.levels, nil
}

// levelCollector keeps the levels of the selected rows of a leaf, and decodes their values.
type levelCollector struct {
	*decoder
	leaf *node
	levels
	// The state within one directory entry:
	wanted     selection
	row, total int // the rows started, and the rows it should have
	keep       bool
}

func (c *levelCollector) visit(p *page, rows datafile.Rows, total int, first bool) error {
	reps, err := readLevels(&c.repetitions, p.repetitions, p.count, c.leaf.rep)
	if err != nil {
		return err
	}
	defs, err := readLevels(&c.definitions, p.definitions, p.count, c.leaf.def)
	if err != nil {
		return err
	}
	if first {
		if c.row != c.total || len(reps) == 0 || reps[0] != 0 {
			return errDirectory
		}
		c.wanted, c.row, c.total = c.selectionOf(rows), 0, total
	}
	if len(c.def)+len(defs) > math.MaxInt32 {
		return vec.ErrTooLarge
	}
	picks, value := c.valuePicks[:0], int32(0)
	for i, def := range defs {
		if reps[i] == 0 {
			c.startRow()
		}
		if c.keep {
			c.rep, c.def = append(c.rep, uint8(reps[i])), append(c.def, uint8(def))
		}
		if def == uint32(c.leaf.def) {
			if c.keep {
				picks = append(picks, value)
			}
			value++
		}
	}
	if c.valuePicks = picks; c.out.typ == nil {
		return nil
	}
	return c.decodeValues(p, selectionOfPicks(picks))
}

func (c *levelCollector) startRow() {
	c.keep = c.row >= c.wanted.start && c.row < c.wanted.end
	if c.keep && c.wanted.picks != nil {
		if c.keep = int(c.wanted.picks[0]) == c.row; c.keep {
			c.wanted.picks = c.wanted.picks[1:]
		}
	}
	c.row++
}
