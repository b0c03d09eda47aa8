package btree

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/format/sortedfile"
)

// The value of a data entry lists a key's rows (Java's BTreePostingList). In version 1
// it is a varint count and a varint for each id, in any order. Version 2 has a tag:
const (
	tagSingle  = 0 // a varint id
	tagGaps    = 1 // a varint count, the first id, and the gap to each next one
	tagRoaring = 2 // a 64-bit Roaring bitmap, if that is shorter

	minRoaringSize = 27
)

// putVarint writes n at b[at:] and returns where it ends. It may overwrite 4 bytes.
// Ids have 3 or 4 bytes at random, so it takes no branch on the size.
func putVarint(b []byte, at int, n uint64) int {
	if n >= 1<<28 {
		return at + binary.PutUvarint(b[at:], n)
	}
	w := uint32(n)
	w = w&0x3fff | w&0xfffc000<<2
	w = w&0x7f007f | w&0x3f803f80<<1
	extra := uint(bits.Len32(w|1)-1) / 8
	little.PutUint32(b[at:at+4], w|0x808080&(1<<(8*extra&31)-1))
	return at + int(extra) + 1
}

// appendVarints appends each id, less the one before if gaps is set.
func appendVarints(dst []byte, ids []int64, before int64, gaps bool) []byte {
	at := len(dst)
	dst = slices.Grow(dst, binary.MaxVarintLen64*len(ids))
	dst = dst[:cap(dst)]
	for _, id := range ids {
		at = putVarint(dst, at, uint64(id-before))
		if gaps {
			before = id
		}
	}
	return dst[:at]
}

// postings gathers the rows of one key, in about the bytes that they will take.
type postings struct {
	version int
	count   int
	last    int64
	varints []byte
	header  []byte
}

func (p *postings) add(ids []int64) {
	p.varints = appendVarints(p.varints, ids, p.last, p.version == 2)
	if p.count += len(ids); p.version == 2 {
		p.last = ids[len(ids)-1]
	}
}

// appendEntry appends the entry of the rows gathered, and forgets them.
func (p *postings) appendEntry(dst, key []byte) []byte {
	header, body := p.header[:0], p.varints
	switch {
	case p.version == 1:
		header = binary.AppendUvarint(header, uint64(p.count))
	case p.count == 1:
		header = append(header, tagSingle)
	default:
		header = binary.AppendUvarint(append(header, tagGaps), uint64(p.count))
		if size := len(header) - 1 + len(body); size > minRoaringSize {
			if bitmap := gapsToRoaring(body); len(bitmap) < size {
				header, body = append(header[:0], tagRoaring), bitmap
			}
		}
	}
	dst = binary.AppendUvarint(sortedfile.AppendSized(dst, key), uint64(len(header)+len(body)))
	*p = postings{version: p.version, varints: p.varints[:0], header: header}
	return append(append(dst, header...), body...)
}

func gapsToRoaring(gaps []byte) []byte {
	var set roaring64.Bitmap
	for id := uint64(0); len(gaps) > 0; {
		gap, n := binary.Uvarint(gaps)
		id, gaps = id+gap, gaps[n:]
		set.Add(id)
	}
	return roaringbytes.Append(nil, &set)
}

// appendRows appends the ids in the value of a data entry. It may read, but does not
// use, the bytes within the value's capacity.
func appendRows(ids []int64, value []byte, version int) (_ []int64, ok bool) {
	if version == 1 {
		return appendCounted(ids, value)
	}
	if len(value) == 0 {
		return ids, false
	}
	start := len(ids)
	switch tag, rest := value[0], value[1:]; tag {
	case tagSingle:
		return appendDecoded(ids, rest, 1)
	case tagGaps:
		ids, ok = appendCounted(ids, rest)
		for i := start + 1; i < len(ids); i++ {
			ids[i] += ids[i-1]
			ok = ok && ids[i] > ids[i-1]
		}
		return ids, ok
	case tagRoaring:
		ids, err := roaringbytes.AppendIDs(ids, rest)
		return ids, err == nil
	}
	return ids, false
}

func appendCounted(ids []int64, b []byte) (_ []int64, ok bool) {
	count, n := binary.Uvarint(b)
	if n <= 0 || count > uint64(len(b)) {
		return ids, false
	}
	return appendDecoded(ids, b[n:], int(count))
}

// grow makes room for n more ids. It doubles: append's gentler growth would copy five times as much.
func grow(ids []int64, n int) []int64 {
	if n > cap(ids)-len(ids) {
		return slices.Grow(ids, max(n, len(ids)))
	}
	return ids
}

// shortVarint decodes the varint that starts a little-endian word, with no branch.
// A size over 4 means that it does not end there.
func shortVarint(w uint32) (n int64, size int) {
	ends := ^w & 0x80808080
	w &= ends ^ (ends - 1)
	w = w&0x7f007f | w&0x7f007f00>>1
	return int64(w&0x3fff | w&0x3fff0000>>2), bits.TrailingZeros32(ends)>>3 + 1
}

// appendShortEntries appends the ids of version 1 entries from i on, and returns the
// first entry that it leaves to appendRows: one with a long or malformed varint, or
// whose ids need more room. Wide scans spend their time here.
func appendShortEntries(ids []int64, data *block, i, end int) ([]int64, int) {
	room, n := ids[:cap(ids)], len(ids)
	for ; i < end; i++ {
		b := data.from(i)
		if len(b) == 0 || b[0] >= 0x80 || int(b[0])+3 > len(b) {
			break
		}
		at := int(b[0]) + 3
		size, count := int(b[at-2]), int(b[at-1])
		stop := at - 1 + size
		if size|count >= 0x80 || at+4*count > len(b) || count > len(room)-n {
			break
		}
		long := 0
		for j := range room[n : n+count] {
			id, size := shortVarint(little.Uint32(b[at : at+4]))
			room[n+j], at, long = id, at+min(size, 4), max(long, size)
		}
		if at != stop || long > 4 {
			break
		}
		n += count
	}
	return room[:n], i
}

// appendDecoded appends the count varints that fill b.
func appendDecoded(ids []int64, b []byte, count int) (_ []int64, ok bool) {
	start := len(ids)
	ids = grow(ids, count)[:start+count]
	at, end := 0, len(b)
	b = b[:cap(b)]
	for i := start; i < len(ids); i++ {
		if at+4 <= len(b) {
			if id, size := shortVarint(little.Uint32(b[at : at+4])); size <= 4 {
				ids[i], at = id, at+size
				continue
			}
		}
		id, n := binary.Uvarint(b[at:])
		if n <= 0 || int64(id) < 0 {
			return ids[:start], false
		}
		ids[i], at = int64(id), at+n
	}
	return ids, at == end
}
