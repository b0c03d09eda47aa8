package orc

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/klauspost/compress/flate"
	"google.golang.org/protobuf/encoding/protowire"

	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// writer makes files with tiny chunks, row groups and stripes, which no real writer does.
// The tests in tests/interop have those of Java and C++.
type writer struct {
	compression                      int // an index into codecs
	chunkSize, groupRows, stripeRows int // without groupRows there is no row index
	version2, dictionary             bool

	nodes []*outNode
}

// outNode is a node of the stripe being written.
type outNode struct {
	kind    kind
	values  map[streamKind][]int64 // of the streams of runs or bits
	bytes   map[streamKind][]byte
	starts  []map[streamKind]int // the values or bytes before each row group
	entries map[string]int64     // of the dictionary
}

type proto []byte

func (p proto) number(field protowire.Number, v int) proto {
	return protowire.AppendVarint(protowire.AppendTag(p, field, protowire.VarintType), uint64(v))
}

func (p proto) bytes(field protowire.Number, b []byte) proto {
	return protowire.AppendBytes(protowire.AppendTag(p, field, protowire.BytesType), b)
}

var kindsOf = map[types.Kind]kind{
	types.Boolean: kindBoolean, types.TinyInt: kindByte, types.SmallInt: kindShort, types.Int: kindInt, types.Time: kindInt,
	types.BigInt: kindLong, types.Float: kindFloat, types.Double: kindDouble, types.Decimal: kindDecimal,
	types.Char: kindString, types.VarChar: kindVarChar, types.Binary: kindBinary, types.VarBinary: kindBinary,
	types.Date: kindDate, types.Timestamp: kindTimestamp, types.TimestampLTZ: kindInstant,
	types.Array: kindList, types.Map: kindMap, types.Row: kindStruct,
}

func nodeCount(t *types.Type) int {
	n := 1
	for _, f := range t.Children {
		n += nodeCount(f.Type)
	}
	return n
}

// describe adds the nodes of a type, and appends them to a footer.
func (w *writer) describe(footer proto, t *types.Type) proto {
	w.nodes = append(w.nodes, &outNode{kind: kindsOf[t.Kind], values: map[streamKind][]int64{},
		bytes: map[streamKind][]byte{}, entries: map[string]int64{}})
	m, next := proto{}.number(1, int(kindsOf[t.Kind])), len(w.nodes)
	for _, f := range t.Children {
		m, next = m.number(2, next).bytes(3, []byte(f.Name)), next+nodeCount(f.Type)
	}
	footer = footer.bytes(4, m)
	for _, f := range t.Children {
		footer = w.describe(footer, f.Type)
	}
	return footer
}

func (w *writer) write(b vec.Batch) []byte {
	root := &vec.Vector{Type: &types.Type{Kind: types.Row}, Len: b.Len, Children: b.Columns}
	for _, c := range datafiletest.Columns(b) {
		root.Type.Children = append(root.Type.Children, types.Field{Name: c.Name, Type: c.Type})
	}
	file, footer := []byte(magic), w.describe(nil, root.Type).number(6, b.Len).number(8, w.groupRows)
	for first := 0; first < b.Len; first += w.stripeRows {
		w.nodes = nil
		w.describe(nil, root.Type)
		rows := min(w.stripeRows, b.Len-first)
		for row := range rows {
			if w.groupRows > 0 && row%w.groupRows == 0 {
				for _, n := range w.nodes {
					n.startGroup()
				}
			}
			w.add(0, root, first+row)
		}
		streams, stripeFooter := w.stripe()
		footer = footer.bytes(3, proto{}.number(1, len(file)).number(3, len(streams)).number(4, len(stripeFooter)).number(5, rows))
		file = slices.Concat(file, streams, stripeFooter)
	}
	packed, _ := w.compress(footer)
	postscript := proto{}.number(1, len(packed)).number(2, w.compression).number(3, w.chunkSize).bytes(8000, []byte(magic))
	return slices.Concat(file, packed, postscript, []byte{byte(len(postscript))})
}

func (n *outNode) startGroup() {
	start := map[streamKind]int{}
	for k := range indexStream {
		start[k] = len(n.values[k]) + len(n.bytes[k])
	}
	n.starts = append(n.starts, start)
}

func (w *writer) add(id int, v *vec.Vector, row int) {
	n := w.nodes[id]
	put := func(k streamKind, value int64) { n.values[k] = append(n.values[k], value) }
	if v.IsNull(row) {
		put(presentStream, 0)
		return
	}
	put(presentStream, 1)
	switch t := v.Type; {
	case t.IsNested():
		from, to := row, row+1
		if t.Kind != types.Row {
			from, to = int(v.Offsets[row]), int(v.Offsets[row+1])
			put(lengthStream, int64(to-from))
		}
		id++
		for _, child := range v.Children {
			for i := from; i < to; i++ {
				w.add(id, child, i)
			}
			id += nodeCount(child.Type)
		}
	case t.IsBytes() && w.dictionary:
		if _, known := n.entries[string(v.Bytes(row))]; !known {
			n.entries[string(v.Bytes(row))] = int64(len(n.entries))
			n.bytes[dictionaryStream] = append(n.bytes[dictionaryStream], v.Bytes(row)...)
			put(lengthStream, int64(len(v.Bytes(row))))
		}
		put(dataStream, n.entries[string(v.Bytes(row))])
	case t.IsBytes():
		n.bytes[dataStream] = append(n.bytes[dataStream], v.Bytes(row)...)
		put(lengthStream, int64(len(v.Bytes(row))))
	case t.IsFloat():
		n.bytes[dataStream] = append(n.bytes[dataStream], v.Data[row*t.Width():(row+1)*t.Width()]...)
	case t.Kind == types.Decimal:
		number, scale := v.Value(row).Big(), t.Scale
		for ten := big.NewInt(10); scale > 0 && new(big.Int).Rem(number, ten).Sign() == 0; scale-- {
			number.Quo(number, ten)
		}
		n.bytes[dataStream] = appendBigVarint(n.bytes[dataStream], number)
		put(secondaryStream, int64(scale))
	case t.IsTimestamp(): // as the C++ writer does
		ticks := t.TicksPerSecond()
		second, nanos := v.Value(row).Int()/ticks, v.Value(row).Int()%ticks*(1e9/ticks)
		put(dataStream, second-year2015)
		put(secondaryStream, nanos<<3)
	default:
		put(dataStream, v.Value(row).Int())
	}
}

func appendBigVarint(dst []byte, n *big.Int) []byte {
	if n.Lsh(n, 1); n.Sign() < 0 {
		n.Not(n)
	}
	for ; n.BitLen() > 7; n.Rsh(n, 7) {
		dst = append(dst, byte(n.Bits()[0])|0x80)
	}
	return append(dst, byte(n.Uint64()))
}

// runLength is odd, so that row groups start within runs and runs cross chunks.
const runLength = 37

// encode returns the runs of a stream, and the offset of each.
func (w *writer) encode(n *outNode, k streamKind) (data []byte, offsets []int) {
	values, bytewise := n.values[k], k == presentStream || n.kind == kindBoolean || n.kind == kindByte
	if k == presentStream || n.kind == kindBoolean {
		packed := make([]int64, (len(values)+7)/8)
		for i, bit := range values {
			packed[i/8] |= bit << (7 - i%8)
		}
		values = packed
	}
	signed := k == dataStream && !n.kind.isBytes() || n.kind == kindDecimal
	for run := range slices.Chunk(values, runLength) {
		offsets = append(offsets, len(data))
		if w.version2 && !bytewise {
			data = append(data, 0x40|31<<1, byte(len(run)-1))
		} else {
			data = append(data, byte(-len(run)))
		}
		for _, v := range run {
			stored := uint64(v)
			if signed {
				stored = protowire.EncodeZigZag(v)
			}
			switch {
			case bytewise:
				data = append(data, byte(v))
			case w.version2:
				data = binary.BigEndian.AppendUint64(data, stored)
			default:
				data = binary.AppendUvarint(data, stored)
			}
		}
	}
	return data, append(offsets, len(data))
}

// compress returns the chunks of a stream, and the offset of each.
func (w *writer) compress(raw []byte) (stored []byte, offsets []int) {
	id := codecs[w.compression]
	if id == codec.None {
		return raw, nil
	}
	for piece := range slices.Chunk(raw, w.chunkSize) {
		var body []byte
		switch id {
		case codec.LZO:
			body = codec.AppendLZO(nil, piece)
		case codec.Deflate:
			var out bytes.Buffer
			deflater.Reset(&out)
			must(deflater.Write(piece))
			must(0, deflater.Close())
			body = out.Bytes()
		default:
			body = must(compressor.Compress(id, 1, nil, piece))
		}
		header := 2 * len(body)
		if len(body) == 0 || len(body) >= len(piece) {
			body, header = piece, 2*len(piece)+1
		}
		offsets = append(offsets, len(stored))
		stored = append(append(stored, byte(header), byte(header>>8), byte(header>>16)), body...)
	}
	return stored, append(offsets, len(stored))
}

var (
	compressor codec.Compressor
	deflater   = must(flate.NewWriter(nil, 1))
)

func (w *writer) stripe() (streams, footer []byte) {
	var m proto
	emit := func(id int, k streamKind, raw []byte) (chunks []int) {
		stored, chunks := w.compress(raw)
		streams, m = append(streams, stored...), m.bytes(1, proto{}.number(1, int(k)).number(2, id).number(3, len(stored)))
		return chunks
	}
	for id, n := range w.nodes {
		c := columnStreams{hasNulls: slices.Contains(n.values[presentStream], 0), usesDictionary: w.dictionary && n.kind.isBytes()}
		encoding, entries := 0, make([]proto, len(n.starts))
		if w.version2 {
			encoding = 2
		}
		if c.usesDictionary {
			lengths, _ := w.encode(n, lengthStream)
			emit(id, lengthStream, lengths)
			emit(id, dictionaryStream, n.bytes[dictionaryStream])
			encoding++
		}
		m = m.bytes(2, proto{}.number(1, encoding).number(2, len(n.entries)))
		for _, r := range c.roles(n.kind) {
			raw, runs := n.bytes[r.kind], []int(nil)
			if r.form != plain {
				raw, runs = w.encode(n, r.kind)
			}
			chunks := emit(id, r.kind, raw)
			for g, start := range n.starts {
				for _, number := range w.locate(start[r.kind], r.form, runs, chunks) {
					entries[g] = entries[g].number(1, number)
				}
			}
		}
		var index proto
		for _, entry := range entries {
			index = index.bytes(1, entry)
		}
		emit(id, indexStream, index)
	}
	footer, _ = w.compress(m)
	return streams, footer
}

// locate returns the numbers by which a row index finds a value or a byte.
func (w *writer) locate(at, form int, runs, chunks []int) []int {
	var skips []int
	if form == inBits {
		at, skips = at/8, []int{at % 8}
	}
	if form != plain {
		at, skips = runs[at/runLength], append([]int{at % runLength}, skips...)
	}
	if chunks == nil {
		return append([]int{at}, skips...)
	}
	return append([]int{chunks[at/w.chunkSize], at % w.chunkSize}, skips...)
}
