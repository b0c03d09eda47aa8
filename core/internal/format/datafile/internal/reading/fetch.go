package reading

import (
	"cmp"
	"slices"
	"sort"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/datafile/internal/columnar"
)

const (
	// A request takes as long as reading about a megabyte, but large ranges arrive sooner in parallel pieces.
	remoteGap, remoteSpan = 256 << 10, 8 << 20
	remoteRequests        = 16
)

// Extent is a range of bytes in the file.
type Extent struct{ Offset, Size int64 }

// End returns the offset after the last byte.
func (e Extent) End() int64 { return e.Offset + e.Size }

// Within reports whether e lies in a file of that size.
func (e Extent) Within(size int64) bool {
	return e.Offset >= 0 && e.Size >= 0 && e.Size <= size && e.Offset <= size-e.Size
}

// Fetcher makes the range reads of one call on a reader.
type Fetcher struct {
	Known   Segment // bytes that the caller already has
	file    *File
	window  Segment
	fetched []Segment // by offset
}

// Reset turns to a file, or to none, and forgets all but a buffer of moderate size.
func (f *Fetcher) Reset(file *File) {
	buffer := f.window.Data[:0]
	if cap(buffer) > columnar.MaxPooled {
		buffer = nil
	}
	*f = Fetcher{file: file, window: Segment{Data: buffer}}
}

// Segment is bytes of the file that are in memory.
type Segment struct {
	Offset int64
	Data   []byte
}

func (s Segment) slice(e Extent) ([]byte, bool) {
	if e.Offset < s.Offset || e.End() > s.Offset+int64(len(s.Data)) {
		return nil, false
	}
	return s.Data[e.Offset-s.Offset : e.End()-s.Offset], true
}

// Fetch returns bytes of the file, which last until the next call. If it has to read, it reads on up to ahead.
func (f *Fetcher) Fetch(e Extent, ahead int64) ([]byte, error) {
	if data, ok := f.InMemory(e); ok {
		return data, nil
	}
	if err := f.file.Ctx.Err(); err != nil {
		return nil, err
	}
	f.window = Segment{e.Offset, columnar.Sized(&f.window.Data, int(max(e.End(), ahead)-e.Offset))}
	if err := f.file.ReadAt(f.window.Data, e.Offset); err != nil {
		f.window.Data = f.window.Data[:0]
		return nil, err
	}
	return f.window.Data[:e.Size], nil
}

// InMemory returns bytes of the file if that takes no read.
func (f *Fetcher) InMemory(e Extent) ([]byte, bool) {
	if data, ok := f.segmentAt(e.Offset).slice(e); ok {
		return data, true
	}
	if data, ok := f.Known.slice(e); ok {
		return data, true
	}
	return f.window.slice(e)
}

// segmentAt returns the last fetched segment that does not start after an offset, or an empty one.
func (f *Fetcher) segmentAt(offset int64) Segment {
	if i := sort.Search(len(f.fetched), func(i int) bool { return f.fetched[i].Offset > offset }); i > 0 {
		return f.fetched[i-1]
	}
	return Segment{}
}

// Held returns how many bytes from an offset on FetchAll has brought in one piece.
func (f *Fetcher) Held(offset int64) int64 {
	s := f.segmentAt(offset)
	return max(s.Offset+int64(len(s.Data))-offset, 0)
}

// FetchAll reads those extents that are not in memory, merging near ones, and keeps them.
func (f *Fetcher) FetchAll(extents []Extent) error {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	var merged []Extent
	for _, e := range extents {
		if _, ok := f.InMemory(e); ok || e.Size == 0 {
			continue
		}
		if last := len(merged) - 1; last >= 0 &&
			e.Offset-merged[last].End() <= remoteGap && e.End()-merged[last].Offset <= remoteSpan {
			merged[last].Size = max(merged[last].Size, e.End()-merged[last].Offset)
		} else {
			merged = append(merged, e)
		}
	}
	segments := make([]Segment, len(merged))
	err := par.EachOn(f.file.Ctx, remoteRequests, len(merged), func(i int) error {
		segments[i] = Segment{merged[i].Offset, make([]byte, merged[i].Size)}
		return f.file.ReadAt(segments[i].Data, merged[i].Offset)
	})
	f.fetched = append(f.fetched, segments...)
	slices.SortFunc(f.fetched, func(a, b Segment) int { return cmp.Compare(a.Offset, b.Offset) })
	return err
}
