package sortedfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"paimonidx/core/internal/base/errs"
)

// maxTargetSize limits the size at which a writer closes blocks.
const maxTargetSize = 256 << 20

var sizeUnits = map[string]int{
	"": 1, "b": 1, "bytes": 1,
	"k": 1 << 10, "kb": 1 << 10, "kibibytes": 1 << 10,
	"m": 1 << 20, "mb": 1 << 20, "mebibytes": 1 << 20,
}

// ParseBlockSize reads an option such as "64 kb". It returns 0 if the option is unset.
func ParseBlockSize(options map[string]string, key string) (int, error) {
	text, set := options[key]
	if !set {
		return 0, nil
	}
	trimmed := strings.ToLower(strings.TrimSpace(text))
	suffix := strings.TrimLeft(trimmed, "0123456789")
	n, err := strconv.Atoi(strings.TrimSuffix(trimmed, suffix))
	unit, known := sizeUnits[strings.TrimSpace(suffix)]
	if err != nil || !known || n < 1 || n > maxTargetSize/unit {
		return 0, errs.Invalid("the option %s must be a size from 1 b to %d mb, not %q", key, maxTargetSize>>20, text)
	}
	return n * unit, nil
}

// ParseCompression reads the compression options of an index type, such as "btree-index".
func ParseCompression(options map[string]string, prefix string) (Compression, error) {
	key := prefix + ".compression"
	name := cmp.Or(strings.ToLower(strings.TrimSpace(options[key])), "none")
	id := slices.Index([]string{None: "none", Zstd: "zstd", LZ4: "lz4", LZO: "lzo"}, name)
	if id < 0 {
		return Compression{}, errs.Unsupported("the option %s is %q; use none, zstd, lz4 or lzo", key, options[key])
	}
	key += "-level"
	level, err := strconv.Atoi(cmp.Or(strings.TrimSpace(options[key]), "1"))
	if err != nil {
		return Compression{}, errs.Invalid("the option %s must be a whole number, not %q", key, options[key])
	}
	return Compression{byte(id), level}, nil
}
