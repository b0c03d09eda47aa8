package btree

import (
	"cmp"
	"strings"

	"paimonidx/core/internal/base/errs"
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

const (
	paimonBlockSize = 64 << 10
	// A lookup reads and checks a whole block, so ours are smaller.
	defaultBlockSize = 16 << 10
)

func (o Options) withDefaults() Options {
	o.BlockSize, o.Version = cmp.Or(o.BlockSize, defaultBlockSize), cmp.Or(o.Version, 1)
	return o
}

// ParseOptions reads the btree-index.* table options.
func ParseOptions(options map[string]string) (o Options, err error) {
	if o.BlockSize, err = sortedfile.ParseBlockSize(options, "btree-index.block-size"); err != nil {
		return o, err
	}
	if o.Compression, err = sortedfile.ParseCompression(options, "btree-index"); err != nil {
		return o, err
	}
	switch text := options["btree-index.file-version"]; strings.TrimSpace(text) {
	case "", "1":
	case "2":
		o.Version = 2
	default:
		return o, errs.Unsupported("the option btree-index.file-version is %q; versions 1 and 2 can be written", text)
	}
	switch text := options["btree-index.bloom-filter.enabled"]; strings.ToLower(strings.TrimSpace(text)) {
	case "", "false":
	case "true":
		o.Bloom = true
	default:
		return o, errs.Invalid("the option btree-index.bloom-filter.enabled must be true or false, not %q", text)
	}
	return o.withDefaults(), nil
}
