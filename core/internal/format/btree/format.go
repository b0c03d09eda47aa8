// Package btree reads and writes the files of Paimon's BTree global index, and must
// agree with Java's BTreeIndexWriter and BTreeIndexReader. A file is
//
//	data blocks | NULL rows, u32 CRC | Bloom filter | index block | footer
//
// where the NULL rows, a 64-bit Roaring bitmap, and the filter are optional. A data
// block maps each key to its row ids, which are local to the file's row range. The one
// index block maps each data block's last key to its sortedfile.Handle. Numbers are
// little-endian.
package btree

import (
	"cmp"
	"encoding/binary"
	"slices"

	"paimonidx/core/internal/format/sortedfile"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// footer is the last 52 bytes. An absent part is all zeros.
//
//	i64 offset, i32 size, i64 keys  of the Bloom filter
//	i64 offset, i32 size            of the index block
//	i64 offset, i32 size            of the NULL rows, without their CRC
//	i32 version                     which selects the form of the row ids
//	i32 magic
type footer struct {
	bloom, index, nulls sortedfile.Handle
	bloomKeys           int64
	version             int
}

const (
	footerSize = 52
	magic      = 0x50425449
	crcSize    = 4
)

var little = binary.LittleEndian

func (f footer) append(dst []byte) []byte {
	handle := func(dst []byte, h sortedfile.Handle) []byte {
		return little.AppendUint32(little.AppendUint64(dst, uint64(h.Offset)), uint32(h.Size))
	}
	dst = little.AppendUint64(handle(dst, f.bloom), uint64(f.bloomKeys))
	dst = handle(handle(dst, f.index), f.nulls)
	return little.AppendUint32(little.AppendUint32(dst, uint32(f.version)), magic)
}

func parseFooter(b []byte) (f footer, ok bool) {
	handle := func(b []byte) sortedfile.Handle {
		return sortedfile.Handle{Offset: int64(little.Uint64(b)), Size: int64(little.Uint32(b[8:]))}
	}
	return footer{
		bloom: handle(b), bloomKeys: int64(little.Uint64(b[12:])),
		index: handle(b[20:]), nulls: handle(b[32:]), version: int(little.Uint32(b[44:])),
	}, little.Uint32(b[48:]) == magic
}

// adjoins reports whether the parts lie end to end before the footer of a file of that
// size. The footer has no checksum, and a damaged one must not hide the NULL rows.
func (f footer) adjoins(dataEnd, size int64) bool {
	parts := []sortedfile.Handle{f.nulls, f.bloom, f.index}
	if f.nulls.Size > 0 {
		parts[0].Size += crcSize
	}
	parts[2].Size += sortedfile.TrailerSize
	slices.SortFunc(parts, func(x, y sortedfile.Handle) int { return cmp.Compare(x.Offset, y.Offset) })
	at := dataEnd
	for _, part := range parts {
		if part.Size > 0 && part.Offset != at {
			return false
		}
		at += part.Size
	}
	return at+footerSize == size
}

// block is the body of a data block or of the index block. An entry is a key and a
// value, each after a varint of its length. If all entries have one size, the body is
//
//	entries | i32 that size | 00
//
// and otherwise
//
//	entries | i32 start of each | i32 count | 01
type block struct {
	entries []byte
	starts  []byte
	stride  int // the size of each entry, or 0
	count   int
}

const (
	blockTailSize = 5
	aligned       = 0
	unaligned     = 1
)

func parseBlock(body []byte) (b block, ok bool) {
	end := len(body) - blockTailSize
	if end < 0 {
		return b, false
	}
	switch n, kind := int(little.Uint32(body[end:])), body[end+4]; {
	case kind == aligned && n > 0 && end%n == 0:
		return block{entries: body[:end], stride: n, count: end / n}, true
	case kind == unaligned && 4*n <= end:
		return block{entries: body[:end-4*n], starts: body[end-4*n : end], count: n}, true
	}
	return b, false
}

// from returns the bytes from entry i on, or none if its start is out of bounds.
func (b *block) from(i int) []byte {
	start := i * b.stride
	if b.stride == 0 {
		start = int(little.Uint32(b.starts[4*i:]))
	}
	return b.entries[min(start, len(b.entries)):]
}

func (b *block) entry(i int) (key, value []byte, ok bool) {
	key, rest, ok := sortedfile.CutSized(b.from(i))
	if ok {
		value, _, ok = sortedfile.CutSized(rest)
	}
	return key, value, ok
}

// handle returns the value of an entry of the index block.
func (b *block) handle(i int) (h sortedfile.Handle, ok bool) {
	_, value, ok := b.entry(i)
	if ok {
		h, _, ok = sortedfile.CutHandle(value)
	}
	return h, ok
}

// seeker searches blocks, and remembers whether it met a malformed entry.
type seeker struct {
	codec     *keys.Codec
	malformed bool
}

func (s *seeker) compare(b *block, i int, prefix []types.Value) int {
	key, _, found := sortedfile.CutSized(b.from(i))
	order, ok := s.codec.Compare(key, prefix)
	s.malformed = s.malformed || !found || !ok
	return order
}

// seek returns the first entry from low on whose key starts with prefix or is greater;
// with past, the first that is greater. From any entry but the first, it looks nearby first.
func (s *seeker) seek(b *block, low int, prefix []types.Value, past bool) int {
	least := 0
	if past {
		least = 1
	}
	high := b.count
	for step := 1; low > 0 && low+step <= high; step *= 2 {
		if s.compare(b, low+step-1, prefix) >= least {
			high = low + step - 1
			break
		}
		low += step
	}
	for low < high {
		if middle := (low + high) / 2; s.compare(b, middle, prefix) >= least {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// blockBuilder tracks the entries of a body that its caller gathers.
type blockBuilder struct {
	starts []byte
	size   int // of the entries
	stride int // the size of every entry, or -1
}

// add notes an entry, and returns the size that the finished body now has.
func (b *blockBuilder) add(size int) int {
	if b.size == 0 {
		b.stride = size
	} else if size != b.stride {
		b.stride = -1
	}
	b.starts, b.size = little.AppendUint32(b.starts, uint32(b.size)), b.size+size
	if b.stride > 0 {
		return b.size + blockTailSize
	}
	return b.size + len(b.starts) + blockTailSize
}

// finish appends what follows the entries, and starts a new block.
func (b *blockBuilder) finish(dst []byte) []byte {
	if b.stride > 0 {
		dst = append(little.AppendUint32(dst, uint32(b.stride)), aligned)
	} else {
		dst = append(little.AppendUint32(append(dst, b.starts...), uint32(len(b.starts)/4)), unaligned)
	}
	*b = blockBuilder{starts: b.starts[:0]}
	return dst
}
