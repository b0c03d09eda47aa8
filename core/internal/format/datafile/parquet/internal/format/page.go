package format

import (
	"errors"

	"paimonidx/core/internal/format/datafile/parquet/internal/thrift"
)

// PageKind is the type of a page.
type PageKind int32

// The kinds of page. The body of a data page is
//
//	DataPage    compressed( [length(4) repetition levels] [length(4) definition levels] values )
//	DataPageV2  [repetition levels] [definition levels] compressed( values )
const (
	DataPage PageKind = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// Encoding is the layout of a page's values or levels.
type Encoding int32

// The encodings.
const (
	Plain           Encoding = 0
	PlainDictionary Encoding = 2
	RLE             Encoding = 3
	Delta           Encoding = 5
	DeltaLength     Encoding = 6
	DeltaBytes      Encoding = 7
	RLEDictionary   Encoding = 8
	ByteStreamSplit Encoding = 9
)

// Bit returns the encoding's bit in Chunk.Encodings.
func (e Encoding) Bit() uint32 { return 1 << uint32(e) }

// UsesDictionary reports whether the values are positions in the chunk's dictionary.
func (e Encoding) UsesDictionary() bool { return e == PlainDictionary || e == RLEDictionary }

// PageHeader precedes the body of each page.
type PageHeader struct {
	Kind          PageKind
	RawSize, Size int32 // of the body, before and after compression
	CRC           uint32
	HasCRC        bool
	Values        int32 // with NULLs
	Encoding      Encoding

	DefinitionEncoding, RepetitionEncoding Encoding // DataPage
	DefinitionSize, RepetitionSize         int32    // DataPageV2
	Uncompressed                           bool     // DataPageV2
}

// ErrPageHeader means that bytes are not a whole page header.
var ErrPageHeader = errors.New("a page header does not parse")

// Parse reads the header at the start of data and returns its length.
func (h *PageHeader) Parse(data []byte) (int, error) {
	*h = PageHeader{Kind: -1, Size: -1}
	r := thrift.NewReader(data)
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 1:
			h.Kind = PageKind(r.Int32())
		case 2:
			h.RawSize = r.Int32()
		case 3:
			h.Size = r.Int32()
		case 4:
			h.CRC, h.HasCRC = uint32(r.Int32()), true
		case 5, 7:
			h.readV1(&r)
		case 8:
			h.readV2(&r)
		default:
			r.Skip(f)
		}
	}
	if r.Failed() ||
		min(int32(h.Kind), h.RawSize, h.Size, h.Values, h.DefinitionSize, h.RepetitionSize) < 0 ||
		int64(h.DefinitionSize)+int64(h.RepetitionSize) > int64(min(h.Size, h.RawSize)) {
		return 0, ErrPageHeader
	}
	return r.Pos(), nil
}

// readV1 reads the part for a data page or a dictionary page, which begin alike.
func (h *PageHeader) readV1(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch {
		case f.ID == 1:
			h.Values = r.Int32()
		case f.ID == 2:
			h.Encoding = Encoding(r.Int32())
		case f.ID == 3 && f.Type == thrift.I32:
			h.DefinitionEncoding = Encoding(r.Int32())
		case f.ID == 4:
			h.RepetitionEncoding = Encoding(r.Int32())
		default:
			r.Skip(f)
		}
	}
}

func (h *PageHeader) readV2(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 1:
			h.Values = r.Int32()
		case 4:
			h.Encoding = Encoding(r.Int32())
		case 5:
			h.DefinitionSize = r.Int32()
		case 6:
			h.RepetitionSize = r.Int32()
		case 7:
			h.Uncompressed = f.Type == thrift.False
		default:
			r.Skip(f)
		}
	}
}

// IsData reports whether the page holds rows.
func (h *PageHeader) IsData() bool { return h.Kind == DataPage || h.Kind == DataPageV2 }

// Append appends the header of a DataPage with RLE levels, or of a DictionaryPage, with its CRC.
func (h *PageHeader) Append(dst []byte) []byte {
	w := thrift.Writer{Buf: dst}
	w.I32(1, int32(h.Kind))
	w.I32(2, h.RawSize)
	w.I32(3, h.Size)
	w.I32(4, int32(h.CRC))
	w.Struct(5 + int(h.Kind))
	w.I32(1, h.Values)
	w.I32(2, int32(h.Encoding))
	if h.Kind == DataPage {
		w.I32(3, int32(RLE))
		w.I32(4, int32(RLE))
	}
	w.End()
	w.End()
	return w.Buf
}
