// Package avrofile reads and writes whole Avro container files in memory, and has
// the parts that the reader of Avro data files needs to take one block at a time.
//
//	"Obj" 0x01 | metadata map | 16-byte marker | blocks
//	block: record count | byte length | compressed records | marker
//
// The Avro library codes the records. Its own container, package ocf, is not used, for three reasons:
//
//   - It parses the schema in each file's header anew, so a manifest of 10 records takes about 10 times as
//     long to read, and most manifests are that small. At 100,000 records, and in writing, the two are
//     about level (BenchmarkContainer in package meta).
//   - It takes a file that ends after any block for whole, and a damaged field name for a missing
//     field. The checksum here refuses both, but a streaming writer cannot put it in the header.
//   - It cannot copy blocks, which spares a commit encoding the unchanged part of the index manifest.
package avrofile

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"strconv"

	"github.com/twmb/avro"

	"paimonidx/core/internal/base/cache"
)

// MarkerSize is the length of Header.Marker.
const MarkerSize = 16

const (
	magic     = "Obj\x01"
	blockSize = 256 << 10 // of the blocks that we write, before compression

	schemaKey = "avro.schema"
	codecKey  = "avro.codec"
	// checksumKey holds, in decimal, the CRC-32 of the schema and the stored blocks.
	// Avro itself notices neither a changed field name nor a missing last block.
	// Other readers ignore the key, and files without it are read unchecked.
	checksumKey = "paimonidx.crc32"
)

// Block is some records, encoded and compressed. Any file of its schema and codec can hold it.
type Block struct {
	count  int
	packed []byte
}

// Encode returns blocks of n records, which record(i) hands over one at a time.
func Encode[T any](schema *avro.Schema, codec Codec, n int, record func(i int) *T) (blocks []Block, err error) {
	raw := make([]byte, 0, min(n*256, blockSize))
	for next := 0; next < n; {
		first := next
		for raw = raw[:0]; next < n && len(raw) < blockSize; next++ {
			if raw, err = schema.AppendEncode(raw, record(next)); err != nil {
				return nil, err
			}
		}
		packed, err := codec.compress(raw)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, Block{next - first, packed})
	}
	return blocks, nil
}

// Join returns a container of blocks.
func Join(schema *avro.Schema, codec Codec, blocks []Block) []byte {
	var marker [MarkerSize]byte
	_, _ = rand.Read(marker[:]) // never fails
	size := 0
	for _, b := range blocks {
		size += 2*binary.MaxVarintLen64 + len(b.packed) + MarkerSize
	}
	body := make([]byte, 0, size)
	for _, b := range blocks {
		body = binary.AppendVarint(body, int64(b.count))
		body = append(appendBytes(body, b.packed), marker[:]...)
	}
	text := []byte(schema.String())
	file := append(make([]byte, 0, len(text)+len(body)+128), magic...)
	file = binary.AppendVarint(file, 3)
	file = appendBytes(appendBytes(file, schemaKey), text)
	file = appendBytes(appendBytes(file, codecKey), codec)
	file = appendBytes(appendBytes(file, checksumKey), checksum(text, body))
	file = binary.AppendVarint(file, 0)
	return append(append(file, marker[:]...), body...)
}

// Write returns a container of n records; see Encode.
func Write[T any](schema *avro.Schema, codec Codec, n int, record func(i int) *T) ([]byte, error) {
	blocks, err := Encode(schema, codec, n, record)
	if err != nil {
		return nil, err
	}
	return Join(schema, codec, blocks), nil
}

func appendBytes[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func checksum(schema, blocks []byte) string {
	return strconv.FormatUint(uint64(crc32.Update(crc32.ChecksumIEEE(schema), crc32.IEEETable, blocks)), 10)
}

// Read passes each record of a container to visit, which may keep its fields but
// not the pointer. Fields go by name: those that T lacks are skipped, and those
// that the file lacks are zero. It returns the size of the records, uncompressed.
func Read[T any](file []byte, visit func(*T) error) (size int64, err error) {
	in := &Input{Rest: file}
	h, err := ReadHeader(in)
	if sum, ok := h.metadata[checksumKey]; ok && string(sum) != checksum(h.metadata[schemaKey], in.Rest) {
		return 0, errors.New("its checksum does not match")
	}
	if err != nil {
		return 0, err
	}
	var record, zero T
	for len(in.Rest) > 0 {
		count, packed, marker := in.Long(), in.Bytes(), in.Take(MarkerSize)
		if in.Short || !bytes.Equal(marker, h.Marker) {
			return 0, errors.New("an Avro block is cut short or lacks its end marker")
		}
		raw, err := h.Codec.Decompress(packed)
		if err != nil {
			return 0, err
		}
		if size += int64(len(raw)); count < 0 || count > int64(len(raw)) {
			return 0, fmt.Errorf("an Avro block of %d bytes claims %d records", len(raw), count)
		}
		for range count {
			record = zero
			if raw, err = h.Schema.Decode(raw, &record, skipUnknown...); err != nil {
				return 0, err
			}
			if err := visit(&record); err != nil {
				return 0, err
			}
		}
		if len(raw) > 0 {
			return 0, errors.New("an Avro block is longer than its records")
		}
	}
	return size, nil
}

var skipUnknown = []avro.Opt{avro.SkipUnknown()}

// Header is the start of a container.
type Header struct {
	Schema *avro.Schema
	Codec  Codec
	Marker []byte // follows each block

	metadata map[string][]byte
}

// ReadHeader removes the header from in. After an error, in.Short tells whether more bytes could help.
func ReadHeader(in *Input) (h Header, err error) {
	if string(in.Take(int64(len(magic)))) != magic {
		return h, errors.New("it is not an Avro file")
	}
	metadata := map[string][]byte{codecKey: []byte(Null)}
	for count := in.Long(); count != 0; count = in.Long() {
		if count < 0 { // a byte length follows
			count = -count
			in.Long()
		}
		for ; count > 0 && !in.Short; count-- {
			key := string(in.Bytes())
			metadata[key] = in.Bytes()
		}
	}
	h.Codec, h.Marker = Codec(metadata[codecKey]), in.Take(MarkerSize)
	if in.Short {
		return h, errors.New("the Avro header is cut short")
	}
	h.metadata = metadata
	h.Schema, err = parseSchema(metadata[schemaKey])
	return h, err
}

var seed = maphash.MakeSeed()

type parsedSchema struct {
	text   string
	schema *avro.Schema
}

func parseSchema(text []byte) (*avro.Schema, error) {
	key := cache.Key{File: maphash.Bytes(seed, text)}
	if known, ok := cache.Get[parsedSchema](key); ok && known.text == string(text) {
		return known.schema, nil
	}
	schema, err := avro.Parse(string(text), avro.WithLaxNames(nil))
	if err != nil {
		return nil, err
	}
	const bytesPerCharacter = 32 // of the compiled form
	cache.Put(key, parsedSchema{string(text), schema}, int64(len(text))*bytesPerCharacter)
	return schema, nil
}
