package orc

import (
	"errors"
	"slices"
	"unsafe"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/reading"
)

// streamKind is a value of the Stream.Kind enum.
type streamKind int64

const (
	presentStream    streamKind = 0 // a bit for each row, set unless it is NULL
	dataStream       streamKind = 1
	lengthStream     streamKind = 2
	dictionaryStream streamKind = 3
	secondaryStream  streamKind = 5 // the scales of decimals, the nanoseconds of timestamps
	indexStream      streamKind = 6
)

// stripe is a stripe with its footer.
type stripe struct {
	stripeInfo
	zone    string          // of the writer
	columns []columnStreams // by node
}

// columnStreams says how a stripe stores a node.
type columnStreams struct {
	extents        [indexStream + 1]reading.Extent
	hasNulls       bool // it has a presentStream
	version2       bool // of the run-length encoding of integers
	usesDictionary bool
	dictionarySize int64
}

// key names something cached about a stripe, or about a node in it.
func (d *decoder) key(s *stripeInfo, id int) cache.Key {
	return cache.Key{File: d.ID(), Part: int64(s.number)<<32 | int64(id)}
}

func (d *decoder) stripe(info *stripeInfo) (*stripe, error) {
	return cache.Load(d.key(info, 0), func() (*stripe, int64, error) {
		data, err := d.readMetadata(info.footer)
		if err != nil {
			return nil, 0, err
		}
		s := &stripe{stripeInfo: *info, columns: make([]columnStreams, len(d.footer.nodes))}
		return s, int64(len(s.columns)) * int64(unsafe.Sizeof(columnStreams{})), s.parse(data)
	})
}

var errStripe = errors.New("a stripe's footer disagrees with the file's")

func (s *stripe) parse(data []byte) error {
	offset, encodings := s.streams.Offset, 0
	m := newMessage(data)
	for m.next() {
		switch m.field {
		case 1:
			k, id, size := parseStream(m.inner())
			if size > s.streams.End()-offset || id >= int64(len(s.columns)) {
				return errStripe
			}
			if c := &s.columns[id]; k <= indexStream {
				c.extents[k], c.hasNulls = reading.Extent{Offset: offset, Size: size}, c.hasNulls || k == presentStream
			}
			offset += size
		case 2:
			if encodings == len(s.columns) {
				return errStripe
			}
			s.columns[encodings].parseEncoding(m.inner())
			encodings++
		case 3:
			s.zone = string(m.bytes)
		}
	}
	if encodings != len(s.columns) {
		return errStripe
	}
	return m.err("a stripe's footer")
}

func parseStream(m *message) (k streamKind, id, size int64) {
	for m.next() {
		switch m.field {
		case 1:
			k = streamKind(m.count())
		case 2:
			id = m.count()
		case 3:
			size = m.count()
		}
	}
	return k, id, size
}

func (c *columnStreams) parseEncoding(m *message) {
	for m.next() {
		switch m.field {
		case 1: // DIRECT, DICTIONARY, DIRECT_V2 or DICTIONARY_V2
			c.usesDictionary, c.version2 = m.value&1 != 0, m.value&2 != 0
			*m.failed = m.value > 3
		case 2:
			c.dictionarySize = m.count()
		}
	}
}

// A stream is of plain bytes, of runs of values, or of runs of bytes that hold bits.
// The constant is how many numbers a row index has for it, after those that find a byte.
const plain, inRuns, inBits = 0, 1, 2

// role is a stream that has something for each value, and its form.
type role struct {
	kind streamKind
	form int
}

// roles returns the streams of a node in the order of its row index.
func (c *columnStreams) roles(k kind) []role {
	roles := make([]role, 0, 3)
	if c.hasNulls {
		roles = append(roles, role{presentStream, inBits})
	}
	switch {
	case k == kindStruct:
		return roles
	case k == kindBoolean:
		return append(roles, role{dataStream, inBits})
	case k == kindFloat, k == kindDouble:
		return append(roles, role{dataStream, plain})
	case k == kindList, k == kindMap:
		return append(roles, role{lengthStream, inRuns})
	case k == kindDecimal:
		return append(roles, role{dataStream, plain}, role{secondaryStream, inRuns})
	case k == kindTimestamp, k == kindInstant:
		return append(roles, role{dataStream, inRuns}, role{secondaryStream, inRuns})
	case k.isBytes() && !c.usesDictionary:
		return append(roles, role{dataStream, plain}, role{lengthStream, inRuns})
	default:
		return append(roles, role{dataStream, inRuns})
	}
}

// position is where a row group starts in a stream.
type position struct {
	chunk        int64 // from the start of the stream; without compression, the byte itself
	byte         int64 // in the decompressed chunk
	values, bits int64 // to skip from there
}

// rowGroup is an entry of a row index.
type rowGroup struct {
	positions  [3]position // by role
	statistics []byte
}

// indexed reports whether a stripe has a row index for a node.
func (d *decoder) indexed(s *stripe, n *node) bool {
	return d.footer.groupRows > 0 && s.columns[n.id].extents[indexStream].Size > 0
}

var errRowIndex = errors.New("a row index disagrees with its stripe")

// rowIndex returns the row groups of a node that is indexed.
func (d *decoder) rowIndex(s *stripe, n *node) ([]rowGroup, error) {
	return cache.Load(d.key(&s.stripeInfo, n.id), func() (groups []rowGroup, size int64, err error) {
		c := &s.columns[n.id]
		data, err := d.readMetadata(c.extents[indexStream])
		if err != nil {
			return nil, 0, err
		}
		roles, want := c.roles(n.kind), (s.rows+d.footer.groupRows-1)/d.footer.groupRows
		var numbers []int64
		m := newMessage(data)
		for m.next() && int64(len(groups)) < want {
			var g rowGroup
			numbers = numbers[:0]
			for entry := m.inner(); entry.next(); {
				switch entry.field {
				case 1:
					numbers = entry.appendCounts(numbers)
				case 2:
					g.statistics = entry.bytes
				}
			}
			if !g.setPositions(numbers, roles, d.footer.codec != codec.None) {
				return nil, 0, errRowIndex
			}
			groups = append(groups, g)
		}
		if int64(len(groups)) != want {
			return nil, 0, errRowIndex
		}
		return groups, int64(cap(data) + cap(groups)*int(unsafe.Sizeof(rowGroup{}))), m.err("a row index")
	})
}

// setPositions deals numbers out to the streams, and reports whether there were enough.
func (g *rowGroup) setPositions(numbers []int64, roles []role, compressed bool) bool {
	for i, r := range roles {
		p := &g.positions[i]
		places := []*int64{&p.chunk, &p.byte, &p.values, &p.bits}[:2+r.form]
		if !compressed {
			places = slices.Delete(places, 1, 2)
		}
		if len(numbers) < len(places) {
			return false
		}
		for _, place := range places {
			*place, numbers = numbers[0], numbers[1:]
		}
	}
	return true
}
