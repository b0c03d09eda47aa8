package orc

import (
	"errors"
	"strconv"

	"paimonidx/core/internal/value/types"
)

// kind is a value of the Type.Kind enum.
type kind int64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarChar
	kindChar
	kindInstant
)

// widths has the size in memory of each kind's values, or of their offsets.
var widths = [...]int{
	kindBoolean: 1, kindByte: 1, kindShort: 2, kindInt: 4, kindLong: 8, kindFloat: 4, kindDouble: 8,
	kindString: 4, kindBinary: 4, kindTimestamp: 8, kindList: 4, kindMap: 4, kindStruct: 0, kindUnion: 0,
	kindDecimal: 16, kindDate: 4, kindVarChar: 4, kindChar: 4, kindInstant: 8,
}

func (k kind) isBytes() bool {
	return k == kindString || k == kindBinary || k == kindVarChar || k == kindChar
}

// node is a column of the file, or a part of a nested one. Nodes are numbered in depth-first order.
type node struct {
	id       int
	kind     kind
	childIDs []int64
	children []*node
	names    []string // of a struct's members
	named    map[string]*node
	decoded  int64      // about its bytes as a vector
	stats    statistics // over the whole file
}

const maxSchemaDepth = 250

var errSchema = errors.New("its schema is not a tree")

func parseNode(m *message) (n node) {
	for m.next() {
		switch m.field {
		case 1:
			n.kind = kind(m.count())
		case 2:
			n.childIDs = m.appendCounts(n.childIDs)
		case 3:
			n.names = append(n.names, string(m.bytes))
		}
	}
	return n
}

func linkNodes(nodes []node) error {
	if len(nodes) == 0 || nodes[0].kind != kindStruct {
		return errSchema
	}
	_, err := link(nodes, 0, 0)
	return err
}

// link connects a node to its descendants, and returns the id after theirs.
func link(nodes []node, id, depth int) (next int, err error) {
	n := &nodes[id]
	if n.id, next = id, id+1; n.kind == kindStruct && len(n.names) != len(n.childIDs) || depth > maxSchemaDepth {
		return 0, errSchema
	}
	for _, child := range n.childIDs {
		if child != int64(next) || next == len(nodes) {
			return 0, errSchema
		}
		n.children = append(n.children, &nodes[next])
		if next, err = link(nodes, next, depth+1); err != nil {
			return 0, err
		}
	}
	if n.kind == kindStruct {
		n.named = make(map[string]*node, len(n.names))
		for i, name := range n.names {
			n.named[name] = n.children[i]
		}
	}
	return next, nil
}

// unnamed reports whether a struct has only the names that Hive once made up.
func (n *node) unnamed() bool {
	for i, name := range n.names {
		if name != "_col"+strconv.Itoa(i) {
			return false
		}
	}
	return len(n.names) > 0
}

// measure estimates the size of n and its descendants from the file's statistics, which are by id.
func (n *node) measure(stats []statistics, values int64) {
	const most = 1 << 40 // keeps sums of damaged figures from overflowing
	if n.id < len(stats) {
		n.stats = stats[n.id]
		values, n.decoded = min(max(values, n.stats.values), most), min(max(n.stats.bytes, 0), most)
	}
	if int(n.kind) < len(widths) {
		n.decoded += values * int64(widths[n.kind])
	}
	for _, child := range n.children {
		child.measure(stats, values)
		n.decoded += child.decoded
	}
}

// fits reports whether the values of n can be read as t, leaving their members aside.
func (n *node) fits(t *types.Type) bool {
	switch k := n.kind; k {
	case kindBoolean:
		return t.Kind == types.Boolean
	case kindByte, kindShort, kindInt, kindLong:
		return (t.IsInteger() || t.Kind == types.Time && k == kindInt) && t.Width() >= widths[k]
	case kindFloat, kindDouble:
		return t.IsFloat() && t.Width() >= widths[k]
	case kindDecimal:
		return t.Kind == types.Decimal
	case kindDate:
		return t.Kind == types.Date
	case kindTimestamp, kindInstant:
		return t.IsTimestamp()
	case kindList:
		return t.Kind == types.Array && len(n.children) == 1
	case kindMap:
		return t.Kind == types.Map && len(n.children) == 2
	case kindStruct:
		return t.Kind == types.Row && len(n.children) > 0
	default:
		return k.isBytes() && t.IsBytes()
	}
}
