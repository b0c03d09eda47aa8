package format

import (
	"errors"

	"paimonidx/core/internal/format/datafile/parquet/internal/thrift"
)

// Location is an entry of an offset index: one data page, header included.
type Location struct {
	Extent
	FirstRow int64 // within the row group
}

// ParseOffsetIndex parses the list of a chunk's data pages.
func ParseOffsetIndex(data []byte) ([]Location, error) {
	r := thrift.NewReader(data)
	var pages []Location
	for f := (thrift.Field{}); r.Next(&f); {
		if f.ID == 1 {
			pages = readList(&r, (*Location).read)
		} else {
			r.Skip(f)
		}
	}
	if r.Failed() {
		return nil, errors.New("an offset index does not parse")
	}
	return pages, nil
}

func (l *Location) read(r *thrift.Reader) {
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 1:
			l.Offset = r.Int()
		case 2:
			l.Size = r.Int()
		case 3:
			l.FirstRow = r.Int()
		default:
			r.Skip(f)
		}
	}
}

// AppendOffsetIndex appends the index of pages whose offsets count from base.
func AppendOffsetIndex(dst []byte, pages []Location, base int64) []byte {
	w := thrift.Writer{Buf: dst}
	w.List(1, thrift.Struct, len(pages))
	for _, page := range pages {
		w.StructElement()
		w.I64(1, base+page.Offset)
		w.I32(2, int32(page.Size))
		w.I64(3, page.FirstRow)
		w.End()
	}
	w.End()
	return w.Buf
}

// PageBounds is an entry of a column index.
type PageBounds struct {
	Bounds
	AllNull bool
}

// ParseColumnIndex parses the statistics of a chunk with the given number of pages. They refer to data.
func ParseColumnIndex(data []byte, count int) ([]PageBounds, error) {
	pages := make([]PageBounds, count)
	for i := range pages {
		pages[i].Nulls = -1
	}
	r := thrift.NewReader(data)
	for f := (thrift.Field{}); r.Next(&f); {
		if f.ID > 3 && f.ID != 5 {
			r.Skip(f)
			continue
		}
		if r.List() != count {
			r.Fail()
		}
		for i := range pages {
			switch page := &pages[i]; f.ID {
			case 1:
				page.AllNull = thrift.Type(r.Byte()) == thrift.True
			case 2:
				page.Min = r.Bytes()
			case 3:
				page.Max = r.Bytes()
			default:
				page.Nulls = r.Int()
			}
		}
	}
	if r.Failed() {
		return nil, errors.New("a column index does not parse")
	}
	return pages, nil
}

// AppendColumnIndex appends a column index. It claims no order among the pages.
func AppendColumnIndex(dst []byte, pages []PageBounds) []byte {
	w := thrift.Writer{Buf: dst}
	w.List(1, thrift.True, len(pages))
	for i := range pages {
		w.BoolElement(pages[i].AllNull)
	}
	w.List(2, thrift.Binary, len(pages))
	for i := range pages {
		w.BytesElement(pages[i].Min)
	}
	w.List(3, thrift.Binary, len(pages))
	for i := range pages {
		w.BytesElement(pages[i].Max)
	}
	w.I32(4, 0)
	w.List(5, thrift.I64, len(pages))
	for i := range pages {
		w.IntElement(pages[i].Nulls)
	}
	w.End()
	return w.Buf
}
