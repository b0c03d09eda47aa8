// Package bitmapindex reads and writes the files of Paimon's bitmap global index, and
// must agree with Java's BitmapGlobalIndexFormat. The parts of a file are found only
// through offsets; we write them as Java does:
//
//	a row set for each key, with dictionary blocks in between | NULL rows | other rows | block index | footer
//
// A row set is a bare 64-bit Roaring bitmap of local row ids. A dictionary block and the
// block index are sortedfile blocks, each a varint count and then entries of a varint
// length, a key and a sortedfile.Handle: of that key's rows, or of the dictionary
// block that starts with it.
package bitmapindex

import (
	"encoding/binary"

	"paimonidx/core/internal/format/sortedfile"
)

// footer is the last 48 bytes, big-endian:
//
//	i64 offset, i32 size  of the NULL rows, of the other rows, and of the block index
//	i32 keys | i32 version | "BGIX"
type footer struct {
	nulls, others, index sortedfile.Handle
	keys, version        int
}

const (
	footerSize = 48
	version    = 1
	magic      = "BGIX"
)

var big = binary.BigEndian

func (f footer) append(dst []byte) []byte {
	for _, h := range []sortedfile.Handle{f.nulls, f.others, f.index} {
		dst = big.AppendUint32(big.AppendUint64(dst, uint64(h.Offset)), uint32(h.Size))
	}
	return append(big.AppendUint32(big.AppendUint32(dst, uint32(f.keys)), uint32(f.version)), magic...)
}

func parseFooter(b []byte) (f footer, ok bool) {
	for _, h := range []*sortedfile.Handle{&f.nulls, &f.others, &f.index} {
		h.Offset, h.Size, b = int64(big.Uint64(b)), int64(big.Uint32(b[8:])), b[12:]
	}
	f.keys, f.version = int(big.Uint32(b)), int(big.Uint32(b[4:]))
	return f, string(b[8:]) == magic
}

// listBuilder gathers the entries of a dictionary block or of the block index.
type listBuilder struct {
	count   int
	entries []byte
}

func appendEntry(dst, key []byte, h sortedfile.Handle) []byte {
	return h.Append(sortedfile.AppendSized(dst, key))
}

func (l *listBuilder) add(entry []byte) { l.count, l.entries = l.count+1, append(l.entries, entry...) }

// sizeWith returns the size that the body would have with one more entry.
func (l *listBuilder) sizeWith(entry []byte) int {
	var count [binary.MaxVarintLen64]byte
	return binary.PutUvarint(count[:], uint64(l.count+1)) + len(l.entries) + len(entry)
}

func (l *listBuilder) body() []byte {
	return append(binary.AppendUvarint(nil, uint64(l.count)), l.entries...)
}

// parseList visits the entries of a body, and reports whether it and each visit were ok.
func parseList(body []byte, visit func(key []byte, h sortedfile.Handle) (ok bool)) bool {
	count, n := binary.Uvarint(body)
	if n <= 0 {
		return false
	}
	for body = body[n:]; count > 0; count-- {
		key, rest, _ := sortedfile.CutSized(body)
		h, rest, ok := sortedfile.CutHandle(rest)
		if !ok || !visit(key, h) {
			return false
		}
		body = rest
	}
	return len(body) == 0
}
