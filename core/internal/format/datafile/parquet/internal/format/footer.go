// Package format reads and writes the metadata of a Parquet file. The numbers in
// its switches are the field ids of parquet.thrift.
//
//	"PAR1"
//	row group:  for each column, a chunk: [dictionary page] data page...
//	...
//	a column index, then an offset index, for each chunk (both optional)
//	footer
//	footer length (4 bytes, little-endian)
//	"PAR1"
package format

import (
	"errors"
	"math/bits"

	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/format/datafile/parquet/internal/thrift"
)

// Magic begins and ends a file. EncryptedMagic ends one whose footer is encrypted.
const (
	Magic          = "PAR1"
	EncryptedMagic = "PARE"
)

// Footer is the FileMetaData struct.
type Footer struct {
	Schema    []Element
	Rows      int64
	Groups    []RowGroup
	CreatedBy string
	Encrypted bool
}

// RowGroup is a run of rows, with a chunk for each leaf of the schema.
type RowGroup struct {
	Rows   int64
	Chunks []Chunk
}

// Extent is a range of bytes in the file.
type Extent = reading.Extent

// Chunk is one column of one row group.
type Chunk struct {
	Extent                   // all its pages, headers included
	DataOffset               int64
	RawSize                  int64 // its size if nothing were compressed
	TextSize                 int64 // the bytes of its ByteArray values, or 0 if unknown
	Values                   int64 // with NULLs
	Codec                    codec.ID
	Encodings                uint32 // a bit for each Encoding
	Bounds                   Bounds
	ColumnIndex, OffsetIndex Extent
	// Physical and Path repeat the schema; they are written but not read.
	Physical Physical
	Path     []string
}

// Bounds are the statistics of a chunk or page. Min and Max are PLAIN values
// without a length prefix, or nil if unknown.
type Bounds struct {
	Min, Max []byte
	Nulls    int64 // -1 if unknown
}

// ParseFooter parses a footer. The result refers to data.
func ParseFooter(data []byte) (*Footer, error) {
	r := thrift.NewReader(data)
	footer := &Footer{}
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 2:
			footer.Schema = readList(&r, (*Element).read)
		case 3:
			footer.Rows = r.Int()
		case 4:
			footer.Groups = readList(&r, (*RowGroup).read)
		case 6:
			footer.CreatedBy = string(r.Bytes())
		case 8:
			footer.Encrypted = true
			r.Skip(f)
		default:
			r.Skip(f)
		}
	}
	if r.Failed() || len(footer.Schema) == 0 {
		return nil, errors.New("its footer does not parse")
	}
	return footer, nil
}

// readList reads a list of structs. A damaged length cannot make it allocate much.
func readList[T any](r *thrift.Reader, read func(*T, *thrift.Reader)) []T {
	n := r.List()
	list := make([]T, 0, min(n, 4096))
	for i := 0; i < n && !r.Failed(); i++ {
		var zero T
		list = append(list, zero)
		start := r.Pos()
		if read(&list[i], r); r.Pos() <= start+1 { // each of these structs has required fields
			r.Fail()
		}
	}
	return list
}

func (g *RowGroup) read(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 1:
			g.Chunks = readList(r, (*Chunk).read)
		case 3:
			g.Rows = r.Int()
		default:
			r.Skip(f)
		}
	}
}

func (c *Chunk) read(r *thrift.Reader) {
	c.Bounds.Nulls = -1
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 3:
			c.readMetadata(r)
		case 4:
			c.OffsetIndex.Offset = r.Int()
		case 5:
			c.OffsetIndex.Size = r.Int()
		case 6:
			c.ColumnIndex.Offset = r.Int()
		case 7:
			c.ColumnIndex.Size = r.Int()
		default:
			r.Skip(f)
		}
	}
}

func (c *Chunk) readMetadata(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 2:
			for range r.List() {
				c.Encodings |= Encoding(r.Int32()).Bit()
			}
		case 4:
			c.Codec = codec.ID(r.Int32())
		case 5:
			c.Values = r.Int()
		case 6:
			c.RawSize = r.Int()
		case 7:
			c.Size = r.Int()
		case 9:
			c.DataOffset = r.Int()
		case 11:
			c.Offset = r.Int()
		case 12:
			c.Bounds.read(r)
		case 16:
			for size := (thrift.Field{}); r.Next(&size); {
				if size.ID == 1 {
					c.TextSize = r.Int()
				} else {
					r.Skip(size)
				}
			}
		default:
			r.Skip(f)
		}
	}
	if c.Offset <= 0 || c.DataOffset > 0 && c.Offset > c.DataOffset { // no dictionary page is declared
		c.Offset = c.DataOffset
	}
}

// read ignores the deprecated min and max, whose order depends on the writer.
func (b *Bounds) read(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 3:
			b.Nulls = r.Int()
		case 5:
			b.Max = r.Bytes()
		case 6:
			b.Min = r.Bytes()
		default:
			r.Skip(f)
		}
	}
}

// Append appends the footer to dst.
func (f *Footer) Append(dst []byte) []byte {
	w := &thrift.Writer{Buf: dst}
	w.I32(1, 2)
	w.List(2, thrift.Struct, len(f.Schema))
	leaves := 0
	for i := range f.Schema {
		f.Schema[i].write(w, i == 0)
		if f.Schema[i].Physical != Group {
			leaves++
		}
	}
	w.I64(3, f.Rows)
	w.List(4, thrift.Struct, len(f.Groups))
	for i := range f.Groups {
		f.Groups[i].write(w)
	}
	w.String(6, f.CreatedBy)
	w.List(7, thrift.Struct, leaves)
	for range leaves {
		w.StructElement()
		w.Empty(1) // bounds follow the order of the column's type
		w.End()
	}
	w.End()
	return w.Buf
}

func (g *RowGroup) write(w *thrift.Writer) {
	w.StructElement()
	w.List(1, thrift.Struct, len(g.Chunks))
	var raw, stored int64
	for i := range g.Chunks {
		g.Chunks[i].write(w)
		raw, stored = raw+g.Chunks[i].RawSize, stored+g.Chunks[i].Size
	}
	w.I64(2, raw)
	w.I64(3, g.Rows)
	w.I64(5, g.Chunks[0].Offset)
	w.I64(6, stored)
	w.End()
}

func (c *Chunk) write(w *thrift.Writer) {
	w.StructElement()
	w.I64(2, 0)
	c.writeMetadata(w)
	w.I64(4, c.OffsetIndex.Offset)
	w.I32(5, int32(c.OffsetIndex.Size))
	if c.ColumnIndex.Size > 0 {
		w.I64(6, c.ColumnIndex.Offset)
		w.I32(7, int32(c.ColumnIndex.Size))
	}
	w.End()
}

func (c *Chunk) writeMetadata(w *thrift.Writer) {
	w.Struct(3)
	w.I32(1, int32(c.Physical))
	w.List(2, thrift.I32, bits.OnesCount32(c.Encodings))
	for rest := c.Encodings; rest != 0; rest &= rest - 1 {
		w.IntElement(int64(bits.TrailingZeros32(rest)))
	}
	w.List(3, thrift.Binary, len(c.Path))
	for _, name := range c.Path {
		w.StringElement(name)
	}
	w.I32(4, int32(c.Codec))
	w.I64(5, c.Values)
	w.I64(6, c.RawSize)
	w.I64(7, c.Size)
	w.I64(9, c.DataOffset)
	if c.Offset < c.DataOffset {
		w.I64(11, c.Offset)
	}
	w.Struct(12)
	w.I64(3, c.Bounds.Nulls)
	if c.Bounds.Min != nil && c.Bounds.Max != nil {
		w.Bytes(5, c.Bounds.Max)
		w.Bytes(6, c.Bounds.Min)
	}
	w.End()
	if c.TextSize > 0 {
		w.Struct(16)
		w.I64(1, c.TextSize)
		w.End()
	}
	w.End()
}
