// Package deletion reads and writes Paimon's deletion vectors, and must agree with
// Java's DeletionVectorsIndexFile. A file is a version byte, 01, and then for each deletion vector
//
//	i32 BE size | magic | bitmap | u32 BE CRC-32 (IEEE)
//
// where the size and the checksum cover the magic and the bitmap. The magic tells a
// 32-bit Roaring bitmap from a 64-bit one. The manifest gives the offset of the size,
// and as the length that size for a 32-bit bitmap, but the whole record's for a 64-bit one.
package deletion

import (
	"context"
	"encoding/binary"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/roaringbytes"
)

// Span is the place of a deletion vector in its file, as the manifest gives it.
type Span struct{ Offset, Length int32 }

const (
	version     = 1
	narrowMagic = 0x5e43f2d0
	wideMagic   = 0xd1d33964
	magicSize   = 4
	framing     = 8 // the size and the checksum
)

var big = binary.BigEndian

// Read returns one deletion vector of a file: the positions of the deleted rows of one data file.
// It is cached and shared: do not modify it.
func Read(ctx context.Context, fs storage.FS, path string, size int64, offset, length int32) (*roaring.Bitmap, error) {
	file, err := fs.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	key := cache.Key{File: file.ID(), Part: int64(offset)<<32 | int64(uint32(length))}
	return cache.Load(key, func() (*roaring.Bitmap, int64, error) {
		rest := file.Size() - int64(offset)
		if offset < 1 || length < magicSize || int64(length) > rest {
			return nil, 0, errs.Corrupt(path, "it has no deletion vector of %d bytes at offset %d", length, offset)
		}
		record := make([]byte, min(int64(length)+framing, rest))
		if err := file.ReadAt(record, int64(offset)); err != nil {
			return nil, 0, err
		}
		bitmap, err := parse(path, record, Span{offset, length})
		return bitmap, 2 * int64(len(record)), err
	})
}

// parse parses the record at the start of data.
func parse(path string, data []byte, at Span) (*roaring.Bitmap, error) {
	size, wide := int(at.Length), len(data) >= 8 && big.Uint32(data[4:]) == wideMagic
	if wide {
		size -= framing
	}
	if size < magicSize || size+framing > len(data) || int(big.Uint32(data)) != size {
		return nil, errs.Corrupt(path, "the deletion vector at offset %d does not have the length %d", at.Offset, at.Length)
	}
	payload := data[4 : 4+size]
	if crc32.ChecksumIEEE(payload) != big.Uint32(data[4+size:]) {
		return nil, errs.Corrupt(path, "the checksum of the deletion vector at offset %d is wrong", at.Offset)
	}
	bitmap, tooWide := roaring.New(), false
	var err error
	switch {
	case wide:
		err = roaringbytes.EachBucket(payload[magicSize:], func(high int64, low *roaring.Bitmap) {
			if high == 0 {
				bitmap = low
			}
			tooWide = tooWide || high > 0 && !low.IsEmpty()
		})
	case big.Uint32(payload) == narrowMagic:
		bitmap, _, err = roaringbytes.Cut(payload[magicSize:])
	default:
		return nil, errs.Unsupported("%s has a deletion vector of the unknown kind %x", path, payload[:magicSize])
	}
	switch {
	case err != nil:
		return nil, errs.Corrupt(path, "the deletion vector at offset %d: %w", at.Offset, err)
	case tooWide:
		return nil, errs.Unsupported("%s deletes rows past position 2^32 of a data file", path)
	}
	// A bitmap that borrows its bytes is written to even as an operand, and readers share this one.
	bitmap.CloneCopyOnWriteContainers()
	return bitmap, nil
}

// Encode returns a file of deletion vectors, 64-bit ones if wide, and the place of each.
func Encode(bitmaps []*roaring.Bitmap, wide bool) (file []byte, spans []Span) {
	file = []byte{version}
	for _, bitmap := range bitmaps {
		payload := appendPayload(nil, bitmap, wide)
		span := Span{int32(len(file)), int32(len(payload))}
		if wide {
			span.Length += framing
		}
		file = append(big.AppendUint32(file, uint32(len(payload))), payload...)
		file, spans = big.AppendUint32(file, crc32.ChecksumIEEE(payload)), append(spans, span)
	}
	return file, spans
}

func appendPayload(dst []byte, bitmap *roaring.Bitmap, wide bool) []byte {
	switch {
	case !wide:
		dst = big.AppendUint32(dst, narrowMagic)
	case bitmap.IsEmpty():
		return binary.LittleEndian.AppendUint64(big.AppendUint32(dst, wideMagic), 0)
	default:
		dst = append(binary.LittleEndian.AppendUint64(big.AppendUint32(dst, wideMagic), 1), 0, 0, 0, 0)
	}
	bitmap = bitmap.Clone()
	bitmap.RunOptimize()
	data, _ := bitmap.ToBytes() // writing to memory cannot fail
	return append(dst, data...)
}
