package orc

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// message walks the fields of a Protocol Buffers message. The numbers
// in the switches over them are those of ORC's orc_proto.proto.
type message struct {
	rest []byte
	// The current field, and its value if that is a varint or has a length:
	field     protowire.Number
	value     uint64
	bytes     []byte
	delimited bool

	failed *bool // shared with the messages around and inside it
}

func newMessage(data []byte) *message { return &message{rest: data, failed: new(bool)} }

// next moves to the next field, and reports whether there is one.
func (m *message) next() bool {
	if len(m.rest) == 0 || *m.failed {
		return false
	}
	field, kind, n := protowire.ConsumeTag(m.rest)
	if !m.advance(n) {
		return false
	}
	m.field, m.value, m.bytes, m.delimited = field, 0, nil, kind == protowire.BytesType
	switch kind {
	case protowire.VarintType:
		m.value, n = protowire.ConsumeVarint(m.rest)
	case protowire.BytesType:
		m.bytes, n = protowire.ConsumeBytes(m.rest)
	default:
		n = protowire.ConsumeFieldValue(field, kind, m.rest)
	}
	return m.advance(n)
}

func (m *message) advance(n int) bool {
	if n < 0 {
		*m.failed = true
		return false
	}
	m.rest = m.rest[n:]
	return true
}

// inner returns the message that the current field holds.
func (m *message) inner() *message { return &message{rest: m.bytes, failed: m.failed} }

// count returns the current field as a size or a number of things. Sums of a few such cannot overflow.
func (m *message) count() int64 {
	if m.value >= 1<<56 {
		*m.failed = true
		return 0
	}
	return int64(m.value)
}

// appendCounts appends the current field of a repeated number, packed or not.
func (m *message) appendCounts(dst []int64) []int64 {
	if !m.delimited {
		return append(dst, m.count())
	}
	for packed := m.inner(); len(packed.rest) > 0; dst = append(dst, packed.count()) {
		var n int
		if packed.value, n = protowire.ConsumeVarint(packed.rest); !packed.advance(n) {
			break
		}
	}
	return dst
}

// err returns an error, about a part of the file, if anything was malformed.
func (m *message) err(part string) error {
	if *m.failed {
		return fmt.Errorf("%s does not parse", part)
	}
	return nil
}
