package parquet

import (
	"hash/crc32"
	"math"
	"sync"

	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// chunkBuilder collects the pages of one column chunk, with their index entries.
type chunkBuilder struct {
	leaf  *leaf
	meta  format.Chunk // but for its offsets
	data  []byte
	pages []format.Location // offsets count from the start of data
	rows  int64

	stats     types.Stats
	bounds    []format.PageBounds
	boundData []byte
	unordered bool // Parquet cannot state its bounds
}

// Builders of large and of small chunks are kept apart, or every buffer would grow to the largest size.
var builders [3]sync.Pool

func builderClass(size int) *sync.Pool {
	switch {
	case size < 128<<10:
		return &builders[0]
	case size < 2<<20:
		return &builders[1]
	default:
		return &builders[2]
	}
}

// newBuilder starts a chunk of about size bytes.
func newBuilder(l *leaf, id codec.ID, size int) *chunkBuilder {
	c, _ := builderClass(size).Get().(*chunkBuilder)
	if c == nil {
		c = new(chunkBuilder)
	}
	*c = chunkBuilder{
		leaf: l, meta: format.Chunk{Physical: l.Physical, Path: l.path, Codec: id, Encodings: format.RLE.Bit()},
		data: columnar.Sized(&c.data, size)[:0], pages: c.pages[:0], bounds: c.bounds[:0], boundData: c.boundData[:0],
		stats: noRows, unordered: l.Physical == format.Int96,
	}
	return c
}

func (c *chunkBuilder) release() {
	if c.leaf, c.stats = nil, noRows; cap(c.data) <= columnar.MaxPooled {
		builderClass(len(c.data)).Put(c)
	}
}

// appendPage adds a header and a body, which is compressed if the chunk has a codec.
func (c *chunkBuilder) appendPage(h format.PageHeader, rawSize int, body []byte) error {
	if max(rawSize, len(body)) > math.MaxInt32-columnar.Slack {
		return vec.ErrTooLarge
	}
	h.RawSize, h.Size, h.CRC = int32(rawSize), int32(len(body)), crc32.ChecksumIEEE(body)
	start := len(c.data)
	c.data = h.Append(columnar.Doubled(c.data, len(body)+columnar.Slack))
	c.meta.RawSize += int64(len(c.data) - start + rawSize)
	c.meta.Encodings |= h.Encoding.Bit()
	c.data = append(c.data, body...)
	return nil
}

// index enters the data page that lies from start to the end of c.data. The Rows of stats counts its entries.
func (c *chunkBuilder) index(start int, rows int64, stats types.Stats) {
	extent := format.Extent{Offset: int64(start), Size: int64(len(c.data) - start)}
	c.pages = append(c.pages, format.Location{Extent: extent, FirstRow: c.rows})
	c.rows += rows
	c.stats = mergeStats(c.stats, stats)
	c.unordered = c.unordered || c.leaf.typ.IsFloat() && stats.Max.Int() == types.NaNRank
	if !c.unordered {
		page := format.PageBounds{AllNull: stats.Nulls == stats.Rows}
		c.boundData, page.Bounds = c.leaf.appendBounds(c.boundData, stats)
		c.bounds = append(c.bounds, page)
	}
}

func (c *chunkBuilder) finish() *chunkBuilder {
	c.meta.Values, c.meta.Bounds.Nulls = c.stats.Rows, c.stats.Nulls
	if !c.unordered {
		_, c.meta.Bounds = c.leaf.appendBounds(nil, c.stats)
	}
	return c
}
