package avrofile

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro/ocf"

	"paimonidx/core/internal/base/errs"
)

// Codec is a block compression, by its name in the header.
type Codec string

// The codecs that we write. We also read bzip2.
const (
	Null    Codec = "null"
	Deflate Codec = "deflate"
	Snappy  Codec = "snappy"
	Zstd    Codec = "zstandard"
)

// maxBlockSize bounds what one block may decompress to.
const maxBlockSize = 128 << 20

// coders are shared by the whole process, since making a zstd coder costs more than a commit.
var coders = sync.OnceValue(func() map[Codec]ocf.Codec {
	return map[Codec]ocf.Codec{
		Deflate: ocf.DeflateCodec(flate.BestSpeed),
		Snappy:  ocf.SnappyCodec(),
		Zstd: ocf.MustZstdCodec([]zstd.EOption{
			zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithWindowSize(blockSize),
			zstd.WithSingleSegment(true), // always states the content size, which some readers need
			zstd.WithEncoderConcurrency(0),
		}, []zstd.DOption{zstd.WithDecoderConcurrency(0)}),
	}
})

// compress returns memory of its own.
func (c Codec) compress(raw []byte) ([]byte, error) {
	if c == Null {
		return bytes.Clone(raw), nil
	}
	return coders()[c].Compress(raw)
}

// Decompress returns the records of a block, which may share memory with packed.
func (c Codec) Decompress(packed []byte) ([]byte, error) {
	if coder, ok := coders()[c].(ocf.BoundedDecompressor); ok {
		return coder.DecompressBounded(packed, maxBlockSize)
	}
	switch c {
	case Null:
		return packed, nil
	case "bzip2":
		return io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(packed)), maxBlockSize))
	case "xz", "lz4":
		return nil, errs.Unsupported("the Avro codec %s is not supported", c)
	default:
		return nil, fmt.Errorf("there is no Avro codec %q", c)
	}
}
