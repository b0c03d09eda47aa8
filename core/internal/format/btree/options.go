package btree

import (
	"cmp"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/format/sortedfile"
)

// Options says how to write files. The zero value is the defaults.
type Options struct {
	// BlockSize is the size past which a data block closes.
	BlockSize   int
	Compression sortedfile.Compression
	// Version is 1 or 2. pypaimon misreads version 2.
	Version int
	Bloom   bool
}

const paimonBlockSize = 64 << 10

func (o Options) withDefaults() Options {
	o.BlockSize, o.Version = cmp.Or(o.BlockSize, int(options.BTreeBlockSize.Get(nil))), cmp.Or(o.Version, 1)
	return o
}

// ParseOptions reads the btree-index.* table options.
func ParseOptions(m options.Map) Options {
	o := Options{
		BlockSize:   int(options.BTreeBlockSize.Get(m)),
		Compression: sortedfile.CompressionNamed(options.BTreeCompression.Get(m), options.BTreeCompressionLevel.Get(m)),
		Version:     1,
		Bloom:       options.BTreeBloomFilter.Get(m),
	}
	if options.BTreeVersion.Get(m) == "2" {
		o.Version = 2
	}
	return o
}
