package parquet

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile/parquet/internal/codec"
)

const (
	// A page is the least that a lookup reads, checks and decodes for a cell.
	// A codec needs more room, to find its matches.
	packedPageBytes     = 4 << 10
	compressedPageBytes = 8 << 10
	defaultPageRows     = 8 << 10
	// A row group is held as vectors until it is encoded, so these bound a writer's memory.
	maxGroupBytes = 64 << 20
	maxGroupRows  = 1 << 20
)

// Options tune a writer. The zero value is the default.
type Options struct {
	codec        codec.ID
	fixedCodec   bool // otherwise each chunk is compressed only if that pays
	zstdLevel    int
	groupBytes   int64
	pageBytes    int // 0 leaves it to the codec
	pageRows     int
	noDictionary bool
}

var codecsByName = map[string]codec.ID{
	"none": codec.None, "uncompressed": codec.None, "snappy": codec.Snappy, "gzip": codec.Gzip,
	"brotli": codec.Brotli, "lz4": codec.LZ4Hadoop, "lz4_raw": codec.LZ4Raw, "zstd": codec.Zstd,
}

// ParseOptions reads the table options that concern data files.
func ParseOptions(tableOptions map[string]string) (Options, error) {
	p := optionParser{options: tableOptions}
	o := Options{
		zstdLevel:  int(p.number(parseLevel, "parquet.compression.codec.zstd.level", "file.compression.zstd-level")),
		groupBytes: p.number(parseSize, "file.block-size", "parquet.block.size"),
		pageBytes:  int(min(p.number(parseSize, "parquet.page.size"), maxGroupBytes)),
		pageRows:   int(min(p.number(parseSize, "parquet.page.row.count.limit"), maxGroupRows)),
	}
	_, dictionary := p.first("parquet.enable.dictionary")
	o.noDictionary = dictionary == "false"
	if key, name := p.first("parquet.compression", "file.compression"); key != "" {
		if o.codec, o.fixedCodec = codecsByName[name]; !o.fixedCodec {
			return o, errs.Unsupported("%s=%s is not supported; use zstd, snappy, lz4, gzip, brotli or none", key, name)
		}
	}
	return o, p.err
}

func (o Options) withDefaults() Options {
	o.zstdLevel = cmp.Or(o.zstdLevel, 1)
	o.groupBytes = min(cmp.Or(o.groupBytes, maxGroupBytes), maxGroupBytes)
	o.pageRows = cmp.Or(o.pageRows, defaultPageRows)
	return o
}

type optionParser struct {
	options map[string]string
	err     error
}

// first returns the first of keys that is set, and its value in lower case.
func (p *optionParser) first(keys ...string) (key, value string) {
	for _, key := range keys {
		if value, ok := p.options[key]; ok {
			return key, strings.ToLower(strings.TrimSpace(value))
		}
	}
	return "", ""
}

// number returns 0 if none of keys is set.
func (p *optionParser) number(parse func(string) (int64, bool), keys ...string) int64 {
	key, value := p.first(keys...)
	if key == "" {
		return 0
	}
	n, ok := parse(value)
	if !ok && p.err == nil {
		p.err = errs.Invalid("option %s has the invalid value %q", key, p.options[key])
	}
	return n
}

func parseLevel(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 32)
	return n, err == nil
}

// parseSize reads a positive number with an optional unit, such as "8192" or "128 mb".
func parseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 64)
	unit = strings.TrimSpace(unit)
	for power, prefix := range []string{"", "kibi", "mebi", "gibi", "tebi"} {
		letter := prefix[:min(1, power)]
		if unit == letter || unit == letter+"b" || unit == prefix+"bytes" {
			return n << (10 * power), err == nil && n > 0 && n <= math.MaxInt64>>(10*power)
		}
	}
	return 0, false
}
