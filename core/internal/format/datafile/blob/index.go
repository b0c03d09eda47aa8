// Package blob reads and writes Paimon's .blob files (Java's BlobFormatWriter), and its descriptors.
//
// A file holds one column, uncompressed. All numbers are little-endian.
//
//	file    record… | index | i32 length of the index | 01
//	record  cf 11 4e 58 | payload | i64 length of the record | CRC-32 of all that
//	index   for each row the length of its record, or -1 for NULL or -2 for a placeholder, which have none
//
// The index stores each number as the zigzag varint of its difference from the one before. A placeholder
// leaves the row to an older file. The payload of a BLOB is its bytes; nested.go has the others.
//
// Reading has two steps, so that the size of a batch is known before it is read: a Reader or a
// Descriptor gives the Extent of a value, and Fetch reads extents.
package blob

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

const (
	recordMagic = "\xcf\x11\x4e\x58"
	headSize    = 4  // of a record, before its payload
	tailSize    = 12 // and after it
	frameSize   = headSize + tailSize

	version    = 1
	footerSize = 5

	nullLength        = -1
	placeholderLength = -2
)

// lengthList builds an index.
type lengthList struct {
	encoded []byte
	last    int64
}

func (l *lengthList) add(length int64) {
	l.encoded, l.last = binary.AppendVarint(l.encoded, length-l.last), length
}

var errIndex = errors.New("its lengths are malformed, or do not add up to its size")

// eachLength visits the numbers of an index, of which none is below least. It returns what the positive ones leave of total.
func eachLength(encoded []byte, least, total int64, visit func(length int64)) (left int64, err error) {
	var length int64
	for len(encoded) > 0 {
		difference, n := binary.Varint(encoded)
		if length += difference; n <= 0 || length < least || length > total {
			return 0, errIndex
		}
		encoded, total = encoded[n:], total-max(length, 0)
		visit(length)
	}
	return total, nil
}

// index places the records of a file. A patch is mostly placeholders, so those take no memory.
type index struct {
	rows    int64
	sparse  bool
	present []int32 // if sparse, the rows that are no placeholders
	offsets []int64 // of the records of those rows, and their end; a NULL takes no bytes
}

func readIndex(f storage.File) (*index, error) {
	const usualTail = 16 << 10
	tail := make([]byte, min(f.Size(), usualTail))
	if err := f.ReadAt(tail, f.Size()-int64(len(tail))); err != nil {
		return nil, err
	}
	if len(tail) < footerSize || tail[len(tail)-1] != version {
		return nil, errs.Corrupt(f.Path(), "it does not end as a blob file of version %d does", version)
	}
	size := int64(binary.LittleEndian.Uint32(tail[len(tail)-footerSize:]))
	start := f.Size() - footerSize - size
	if start < 0 || size > math.MaxInt32 {
		return nil, errs.Corrupt(f.Path(), "it has %d bytes, but an index of %d", f.Size(), size)
	}
	if tail = tail[:len(tail)-footerSize]; size > int64(len(tail)) {
		tail = make([]byte, size)
		if err := f.ReadAt(tail, start); err != nil {
			return nil, err
		}
	}
	x, err := parseIndex(tail[int64(len(tail))-size:], start)
	if err != nil {
		return nil, errs.Corrupt(f.Path(), "%w", err)
	}
	return x, nil
}

func parseIndex(encoded []byte, recordBytes int64) (*index, error) {
	x, end, tooShort := &index{offsets: []int64{0}}, int64(0), false
	left, err := eachLength(encoded, placeholderLength, recordBytes, func(length int64) {
		if length != placeholderLength {
			end, tooShort = end+max(length, 0), tooShort || length >= 0 && length < frameSize
			x.present, x.offsets = append(x.present, int32(x.rows)), append(x.offsets, end)
		}
		x.rows++
	})
	if err != nil || left != 0 || tooShort {
		return nil, errIndex
	}
	if x.sparse = int64(len(x.present)) < x.rows; !x.sparse {
		x.present = nil
	}
	return x, nil
}

func (x *index) memory() int64 { return int64(4*cap(x.present) + 8*cap(x.offsets)) }

// find returns the place of a row in offsets, unless it is a placeholder.
func (x *index) find(row int64) (int, bool) {
	if x.sparse {
		return slices.BinarySearch(x.present, int32(row))
	}
	return int(row), true
}
