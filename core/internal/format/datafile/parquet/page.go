package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/encoding"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
)

const (
	// trustedPageSize is the largest raw size that is allocated without checking it against the stored size.
	trustedPageSize = 4 << 20
	// maxPageLevels bounds the levels of one page that are held in memory.
	maxPageLevels = 1 << 26
)

var errPage = errors.New("a page disagrees with its header")

// page is a checked and decompressed page. It lasts until the decoder opens or fetches another.
type page struct {
	kind                     format.PageKind
	encoding                 format.Encoding
	count                    int // values, with NULLs
	repetitions, definitions encoding.Hybrid
	values                   []byte
}

// openPage opens the page at the start of data and returns the bytes after it.
func (d *decoder) openPage(p *page, c chunk, data []byte) (rest []byte, err error) {
	var h format.PageHeader
	n, err := h.Parse(data)
	if err != nil {
		return nil, err
	}
	if int(h.Size) > len(data)-n {
		return nil, errPage
	}
	body, rest := data[n:n+int(h.Size)], data[n+int(h.Size):]
	if h.HasCRC && crc32.ChecksumIEEE(body) != h.CRC {
		return nil, errors.New("a page fails its checksum")
	}
	*p = page{kind: h.Kind, encoding: h.Encoding, count: int(h.Values)}
	p.repetitions.Width, p.definitions.Width = bits.Len8(c.leaf.rep), bits.Len8(c.leaf.def)
	levels := h.RepetitionSize + h.DefinitionSize
	p.repetitions.Data, p.definitions.Data = body[:h.RepetitionSize], body[h.RepetitionSize:levels]
	if p.values = body[levels:]; c.Codec != codec.None && !h.Uncompressed {
		if p.values, err = d.decompress(c, p.values, int64(h.RawSize-levels)); err != nil {
			return nil, err
		}
	}
	if h.Kind == format.DataPage {
		if err := p.takeLevels(&p.repetitions, h.RepetitionEncoding); err != nil {
			return nil, err
		}
		err = p.takeLevels(&p.definitions, h.DefinitionEncoding)
	}
	return rest, err
}

func (d *decoder) decompress(c chunk, stored []byte, size int64) ([]byte, error) {
	switch {
	case c.Codec == codec.LZO:
		return nil, errs.Unsupported("LZO compression is not supported")
	case size == 0:
		return nil, nil
	case size > trustedPageSize && size > min(c.RawSize, int64(len(stored))*c.Codec.MaxExpansion()):
		return nil, errPage
	}
	raw := columnar.Sized(&d.raw, int(size)+columnar.Slack)[:size]
	return raw, codec.Decompress(c.Codec, raw, stored)
}

// takeLevels moves a stream of levels, if the column has such, from the front of the values.
func (p *page) takeLevels(levels *encoding.Hybrid, e format.Encoding) (err error) {
	if levels.Width == 0 {
		return nil
	}
	if e != format.RLE {
		return errs.Unsupported("levels in Parquet encoding %d are not supported", e)
	}
	levels.Data, p.values, err = cutPrefixed(p.values)
	return err
}

// cutPrefixed splits off a value that follows its 4-byte length.
func cutPrefixed(data []byte) (value, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, encoding.ErrDamaged
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// readLevels decodes the first n levels of a stream into buf. None may be above highest.
func readLevels(buf *[]uint32, stream encoding.Hybrid, n int, highest uint8) ([]uint32, error) {
	if n > maxPageLevels || highest > 0 && n > cap(*buf) && !stream.Holds(n) {
		return nil, errPage
	}
	levels := columnar.Sized(buf, n)
	if highest == 0 {
		clear(levels)
		return levels, nil
	}
	if err := stream.Read(levels, 0); err != nil {
		return nil, err
	}
	var top uint32
	for _, level := range levels {
		top = max(top, level)
	}
	if top > uint32(highest) {
		return nil, errPage
	}
	return levels, nil
}
