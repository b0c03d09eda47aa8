package parquet

import (
	"cmp"
	"slices"
	"sort"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
)

const (
	// A local read takes in further wanted pages while the gaps cost less than a
	// system call, and the whole stays in the processor's cache.
	localGap, localSpan = 4 << 10, 256 << 10
	// A request takes as long as reading about a megabyte, but large ranges arrive sooner in parallel pieces.
	remoteGap, remoteSpan = 256 << 10, 8 << 20
	remoteRequests        = 16
)

// segment is bytes of the file that are in memory.
type segment struct {
	offset int64
	data   []byte
}

func (s *segment) slice(e format.Extent) ([]byte, bool) {
	if e.Offset < s.offset || e.End() > s.offset+int64(len(s.data)) {
		return nil, false
	}
	return s.data[e.Offset-s.offset : e.End()-s.offset], true
}

// fetch returns bytes of the file, which last until the next call. If it has to read, it reads on up to ahead.
func (d *decoder) fetch(e format.Extent, ahead int64) ([]byte, error) {
	if data, ok := d.inMemory(e); ok {
		return data, nil
	}
	if err := d.ctx.Err(); err != nil {
		return nil, err
	}
	d.window = segment{e.Offset, sized(&d.window.data, int(max(e.End(), ahead)-e.Offset))}
	if err := d.file.ReadAt(d.window.data, e.Offset); err != nil {
		d.window.data = d.window.data[:0]
		return nil, err
	}
	return d.window.data[:e.Size], nil
}

func (d *decoder) inMemory(e format.Extent) ([]byte, bool) {
	if i := sort.Search(len(d.fetched), func(i int) bool { return d.fetched[i].offset > e.Offset }); i > 0 {
		if data, ok := d.fetched[i-1].slice(e); ok {
			return data, true
		}
	}
	if data, ok := d.footer.indexes.slice(e); ok {
		return data, true
	}
	return d.window.slice(e)
}

// fetchEntry returns the first of the wanted directory entries, reading its near neighbours with it.
func (d *decoder) fetchEntry(dir *directory, wanted []int) ([]byte, error) {
	first := dir.pages[wanted[0]].Extent
	if data, ok := d.inMemory(first); ok {
		return data, nil
	}
	end := first.End()
	for _, i := range wanted[1:] {
		next := dir.pages[i].Extent
		if next.Offset-end > localGap || next.End()-first.Offset > localSpan {
			break
		}
		end = next.End()
	}
	return d.fetch(first, end)
}

// prefetch brings in all that a read of a remote file needs, in two rounds of
// parallel requests: first the missing directories, then dictionaries and pages.
func (d *decoder) prefetch(columns []datafile.Column, rows datafile.Rows) error {
	var chunks []chunk
	var selections []datafile.Rows
	var extents []format.Extent
	for group, part := range d.footer.groupsOf(rows) {
		for _, column := range columns {
			if stored, _ := d.column(column.Name); stored != nil {
				chunks = appendChunks(chunks, group, stored.node)
			}
		}
		for len(selections) < len(chunks) {
			selections = append(selections, part)
		}
	}
	for _, c := range chunks {
		if _, ok := cache.Get[*directory](d.chunkKey(c)); ok {
			continue
		}
		if c.OffsetIndex.Size > 0 {
			extents = append(extents, c.OffsetIndex)
		} else if c.Size <= remoteWalkAhead {
			extents = append(extents, c.Extent)
		}
	}
	if err := d.fetchAll(extents); err != nil {
		return err
	}
	extents = extents[:0]
	for i, c := range chunks {
		dir, err := d.directory(c)
		if err != nil {
			return err
		}
		if _, ok := cache.Get[*dictionary](d.chunkKey(c)); !ok && dir.dictionary.Size > 0 {
			extents = append(extents, dir.dictionary)
		}
		for _, entry := range dir.entriesOf(nil, selections[i]) {
			extents = append(extents, dir.pages[entry].Extent)
		}
	}
	return d.fetchAll(extents)
}

func appendChunks(chunks []chunk, g *format.RowGroup, n *node) []chunk {
	if n.isLeaf() {
		return append(chunks, chunkOf(g, n))
	}
	for i := range n.children {
		chunks = appendChunks(chunks, g, &n.children[i])
	}
	return chunks
}

// fetchAll reads those extents that are not in memory, merging near ones, and keeps them in d.fetched.
func (d *decoder) fetchAll(extents []format.Extent) error {
	slices.SortFunc(extents, func(a, b format.Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	var merged []format.Extent
	for _, e := range extents {
		if _, ok := d.inMemory(e); ok {
			continue
		}
		if last := len(merged) - 1; last >= 0 &&
			e.Offset-merged[last].End() <= remoteGap && e.End()-merged[last].Offset <= remoteSpan {
			merged[last].Size = max(merged[last].Size, e.End()-merged[last].Offset)
		} else {
			merged = append(merged, e)
		}
	}
	segments := make([]segment, len(merged))
	err := par.EachOn(d.ctx, remoteRequests, len(merged), func(i int) error {
		segments[i] = segment{merged[i].Offset, make([]byte, merged[i].Size)}
		return d.file.ReadAt(segments[i].data, merged[i].Offset)
	})
	d.fetched = append(d.fetched, segments...)
	slices.SortFunc(d.fetched, func(a, b segment) int { return cmp.Compare(a.offset, b.offset) })
	return err
}
