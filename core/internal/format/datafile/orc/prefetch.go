package orc

import (
	"math"
	"slices"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/internal/reading"
)

// stripeRows is the selected rows of a stripe, numbered from its start.
type stripeRows struct {
	*stripe
	selected datafile.Rows
}

// whole reports whether a read wants so much of the stripe that it needs no row index.
func (d *decoder) whole(s stripeRows) bool {
	return s.rows <= d.footer.groupRows || int64(s.selected.Len()) == s.rows
}

// prefetch brings in what a read of a remote file needs, in three rounds of
// parallel requests: the missing footers of stripes, the missing row indexes, then the streams.
func (d *decoder) prefetch(columns []datafile.Column, rows datafile.Rows) error {
	var nodes []*node
	for _, wanted := range columns {
		if c, _ := d.topColumn(wanted); c != nil { // the read reports the error
			for _, part := range c.all(nil) {
				nodes = append(nodes, part.node)
			}
			c.close()
		}
	}
	stripes, err := d.prefetchIndexes(nodes, rows, false)
	if err != nil {
		return err
	}
	var extents []reading.Extent
	for _, s := range stripes {
		for _, n := range nodes {
			if extents, err = d.appendExtents(extents, s, n); err != nil {
				return err
			}
		}
	}
	return d.FetchAll(extents)
}

// prefetchIndexes makes the first two rounds. Unless always is set, it leaves out the indexes that a read can do without.
func (d *decoder) prefetchIndexes(nodes []*node, rows datafile.Rows, always bool) (stripes []stripeRows, err error) {
	var extents []reading.Extent
	for info := range d.footer.stripesOf(rows) {
		if _, ok := cache.Get[*stripe](d.key(info, 0)); !ok {
			extents = append(extents, info.footer)
		}
	}
	if err := d.FetchAll(extents); err != nil {
		return nil, err
	}
	extents = extents[:0]
	for info, selected := range d.footer.stripesOf(rows) {
		s := stripeRows{selected: selected}
		if s.stripe, err = d.stripe(info); err != nil {
			return nil, err
		}
		stripes = append(stripes, s)
		for _, n := range nodes {
			if _, ok := cache.Get[[]rowGroup](d.key(info, n.id)); !ok && (always || !d.whole(s)) {
				extents = append(extents, s.columns[n.id].extents[indexStream])
			}
		}
	}
	return stripes, d.FetchAll(extents)
}

// appendExtents appends the parts of a node's streams that hold the selected rows.
func (d *decoder) appendExtents(extents []reading.Extent, s stripeRows, n *node) ([]reading.Extent, error) {
	c := &s.columns[n.id]
	if _, ok := cache.Get[*columnar.Dictionary](d.key(&s.stripeInfo, n.id)); !ok && c.usesDictionary {
		extents = append(extents, c.extents[lengthStream], c.extents[dictionaryStream])
	}
	if d.whole(s) || !d.indexed(s.stripe, n) {
		for _, r := range c.roles(n.kind) {
			extents = d.appendMissing(extents, c.extents[r.kind])
		}
		return extents, nil
	}
	groups, err := d.rowIndex(s.stripe, n)
	if err != nil {
		return nil, err
	}
	for rows, size := s.selected, d.footer.groupRows; rows.Len() > 0; {
		first := rows.First() / size
		end := first
		for rows.Len() > 0 && rows.First()/size <= end+1 { // as far as a read goes without a seek
			end = rows.First()/size + 1
			_, rows = rows.Cut(end * size)
		}
		for i, r := range c.roles(n.kind) {
			whole := c.extents[r.kind]
			from, to := groups[first].positions[i].chunk, min(d.reach(groups[end:], i), whole.Size)
			extents = d.appendMissing(extents, reading.Extent{Offset: whole.Offset + from, Size: to - from})
		}
	}
	return extents, nil
}

// reach returns how far into a stream the rows before some row groups may lie:
// to the end of the chunk in which those start, or of the next if a run may go on into it.
func (d *decoder) reach(groups []rowGroup, role int) int64 {
	if len(groups) == 0 {
		return math.MaxInt64
	}
	start, size := groups[0].positions[role], int64(d.footer.chunkSize)
	if d.footer.codec == codec.None {
		return start.chunk + maxRun
	}
	end := start.chunk
	for chunks := (start.byte+maxRun)/size + 1; chunks > 0 && end < start.chunk+maxChunk; chunks-- {
		last := end
		end += chunkHeader + size
		if i := slices.IndexFunc(groups, func(g rowGroup) bool { return g.positions[role].chunk > last }); i >= 0 {
			end = min(end, groups[i].positions[role].chunk)
		}
	}
	return end
}

// appendMissing appends an extent of a stream, less the chunks at its start that are in memory.
func (d *decoder) appendMissing(extents []reading.Extent, e reading.Extent) []reading.Extent {
	for e.Size > 0 {
		c, ok := recent.find(d.ID(), e.Offset)
		if !ok {
			return append(extents, e)
		}
		e = reading.Extent{Offset: c.end, Size: e.End() - c.end}
	}
	return extents
}
