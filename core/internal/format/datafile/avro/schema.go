package avro

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"paimonidx/core/internal/base/errs"
)

// form is how a value is stored.
type form uint8

const (
	formNull form = iota
	formBoolean
	formInteger // an int or a long, as a zigzag varint
	formEnum
	formFloat
	formDouble
	formBytes // or a string: a length and the bytes
	formFixed
	formRecord
	formArray // runs of items, each after its count; then a count of 0
	formMap   // an array of a string and a value
	formUnion // the number of a branch, and its value
)

var primitives = map[string]form{
	"null": formNull, "boolean": formBoolean, "int": formInteger, "long": formInteger,
	"float": formFloat, "double": formDouble, "bytes": formBytes, "string": formBytes,
}

// node is a type of the file's schema.
type node struct {
	form      form
	logical   string
	size      int64 // of a fixed
	scale     int
	children  []*node // the fields of a record, the branches of a union, an array's item, or a map's key and value
	names     []string
	positions map[string]int // of the names
	hasBytes  bool           // every value takes at least a byte
	// The root record may be a branch of a union, whose number then comes first.
	inUnion bool
	branch  int64
}

// compiler resolves the names in a schema.
type compiler struct{ named map[string]*node }

func compile(root *avro.SchemaNode) (*node, error) {
	n, err := compiler{map[string]*node{}}.compile(root, "")
	if err != nil {
		return nil, err
	}
	if n.form == formUnion { // a nullable row type makes it one
		if i := slices.IndexFunc(n.children, func(branch *node) bool { return branch.form == formRecord }); i >= 0 {
			record := *n.children[i]
			record.inUnion, record.branch = true, int64(i)
			n = &record
		}
	}
	if n.form != formRecord {
		return nil, errors.New("its values are not records")
	}
	return n, nil
}

func (c compiler) compile(s *avro.SchemaNode, namespace string) (*node, error) {
	n := &node{logical: s.LogicalType, size: int64(s.Size), scale: s.Scale}
	var parts []*avro.SchemaNode
	switch s.Type {
	case "record", "error":
		n.form, n.positions, namespace = formRecord, make(map[string]int, len(s.Fields)), s.Namespace
		for i := range s.Fields {
			parts, n.names = append(parts, &s.Fields[i].Type), append(n.names, s.Fields[i].Name)
			n.positions[s.Fields[i].Name] = i
		}
	case "union":
		n.form = formUnion
		for i := range s.Branches {
			parts = append(parts, &s.Branches[i])
		}
	case "array":
		n.form, parts = formArray, append(parts, s.Items)
	case "map":
		n.form, parts = formMap, append(parts, &avro.SchemaNode{Type: "string"}, s.Values)
	case "fixed":
		n.form = formFixed
	case "enum":
		n.form = formEnum
	default:
		var ok bool
		if n.form, ok = primitives[s.Type]; ok {
			break
		}
		// A name is known only once its type is complete.
		if n = cmp.Or(c.named[namespace+"."+s.Type], c.named[s.Type], c.named["."+s.Type]); n == nil {
			return nil, errs.Unsupported("its type %s contains itself, which no Paimon type does", s.Type)
		}
		return n, nil
	}
	n.hasBytes = n.form != formNull && n.form != formRecord && (n.form != formFixed || n.size > 0)
	for _, part := range parts {
		child, err := c.compile(part, namespace)
		if err != nil {
			return nil, err
		}
		n.children, n.hasBytes = append(n.children, child), n.hasBytes || child.hasBytes
	}
	if n.form == formArray && !n.children[0].hasBytes { // nothing would bound their number
		return nil, errs.Unsupported("it has an array whose items have no content")
	}
	if s.Name != "" {
		c.named[s.Namespace+"."+s.Name[strings.LastIndex(s.Name, ".")+1:]] = n
	}
	return n, nil
}
