package parquet

import (
	"math"
	"sync"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// decoder is the state and scratch memory of one call on a Reader.
type decoder struct {
	*Reader
	reading.Fetcher
	room int64 // the bytes of values that it may yet decode

	page       page
	out        sink          // the column being read
	spare      columnar.Text // byte strings on their way to a fixed-width column
	dictionary *columnar.Dictionary

	entries                              []int
	raw, physical, converted, prefixed   []byte
	repetitions, definitions, positions  []uint32
	picks, valuePicks, lengths, prefixes []int32
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func newDecoder(r *Reader) *decoder {
	d := decoders.Get().(*decoder)
	d.Reader, d.room = r, math.MaxInt64
	d.Reset(&r.File)
	d.Known = r.footer.indexes
	return d
}

func (d *decoder) release() {
	d.Reader, d.dictionary, d.out.Fixed = nil, nil, nil
	d.Reset(nil)
	if max(cap(d.raw), cap(d.out.Text.Data), 4*cap(d.out.Text.Offsets), 4*cap(d.definitions),
		4*cap(d.positions), cap(d.physical)) <= columnar.MaxPooled {
		decoders.Put(d)
	}
}

// scan calls visit for each page of a leaf that holds selected rows. It passes the
// rows numbered from the start of the page's directory entry, and the entry's row count.
// A row may run on into further pages, which come with first set to false.
func (d *decoder) scan(leaf *node, rows datafile.Rows, visit func(p *page, rows datafile.Rows, total int, first bool) error) error {
	p := &d.page
	for group, part := range d.footer.groupsOf(rows) {
		c := chunkOf(group, leaf)
		dir, err := d.directory(c)
		if err != nil {
			return err
		}
		d.dictionary = nil
		d.entries = dir.entriesOf(d.entries[:0], part)
		d.Decoded.Add(int64(len(d.entries)))
		if dir.dictionary.Size > 0 && d.out.typ != nil {
			if d.dictionary, err = d.loadDictionary(c, dir); err != nil {
				return err
			}
		}
		for i, entry := range d.entries {
			data, err := d.fetchEntry(dir, d.entries[i:])
			if err != nil {
				return err
			}
			start, end := dir.pages[entry].FirstRow, dir.endRow(entry)
			var here datafile.Rows
			here, part = part.Cut(end)
			for first := true; first || len(data) > 0; first = false {
				if data, err = d.openPage(p, c, data); err != nil {
					return err
				}
				if p.kind != format.DataPage && p.kind != format.DataPageV2 {
					return errPage
				}
				if err := visit(p, here.From(start), int(end-start), first); err != nil {
					return err
				}
				if d.out.Size() > d.room {
					return vec.ErrTooLarge
				}
			}
		}
	}
	d.room -= d.out.Size()
	return nil
}

// readFlat reads a top-level scalar column into v.
func (d *decoder) readFlat(a *vec.Arena, leaf *node, t *types.Type, rows datafile.Rows, v *vec.Vector) error {
	if leaf.rep > 0 {
		return columnar.Mismatch(t)
	}
	*v = vec.Vector{Type: t, Len: rows.Len()}
	if err := d.out.start(leaf, t); err != nil {
		return err
	}
	d.out.Fixed = a.Bytes(v.Len * t.Width())[:0]
	done := 0
	err := d.scan(leaf, rows, func(p *page, rows datafile.Rows, total int, first bool) error {
		if p.count != total || !first {
			return errPage
		}
		wanted := d.selectionOf(rows)
		if leaf.def > 0 && !p.definitions.Repeats(1, wanted.end) {
			defined, err := readLevels(&d.definitions, p.definitions, wanted.end, 1)
			if err != nil {
				return err
			}
			if v.Nulls == nil {
				v.Nulls = vec.Make[bool](a, v.Len)
				clear(v.Nulls)
			}
			wanted = wanted.withoutNulls(defined, v.Nulls[done:done+rows.Len()])
		}
		done += rows.Len()
		return d.decodeValues(p, wanted)
	})
	if err == nil {
		d.out.Finish(a, v)
	}
	return err
}

// selection is the wanted values of a page: those from start up to end, or only the picks if there are any.
type selection struct {
	start, end int
	picks      []int32 // ascending; the last is end-1
}

func (s selection) len() int {
	if s.picks != nil {
		return len(s.picks)
	}
	return s.end - s.start
}

func selectionOfPicks(picks []int32) selection {
	if len(picks) == 0 {
		return selection{}
	}
	s := selection{start: int(picks[0]), end: int(picks[len(picks)-1]) + 1}
	if len(picks) < s.end-s.start {
		s.picks = picks
	}
	return s
}

func (d *decoder) selectionOf(rows datafile.Rows) selection {
	if rows.Picks == nil {
		return selection{start: int(rows.Start), end: int(rows.End)}
	}
	picks := columnar.Sized(&d.picks, len(rows.Picks))
	for i, pick := range rows.Picks {
		picks[i] = int32(rows.Start + int64(pick))
	}
	return selectionOfPicks(picks)
}

// withoutNulls turns a selection of rows into one of stored values, which NULLs
// are not among, and flags the NULLs. It overwrites the picks.
func (s selection) withoutNulls(defined []uint32, nulls []bool) selection {
	if s.picks == nil {
		start := sum(defined[:s.start])
		end := start
		for i, level := range defined[s.start:s.end] {
			nulls[i] = level == 0
			end += int(level)
		}
		return selection{start: start, end: end}
	}
	kept, value, row := s.picks[:0], 0, int32(0)
	for i, pick := range s.picks {
		value, row = value+sum(defined[row:pick]), pick
		if nulls[i] = defined[pick] == 0; !nulls[i] {
			kept = append(kept, int32(value))
		}
	}
	return selectionOfPicks(kept)
}

func sum(levels []uint32) (n int) {
	for _, level := range levels {
		n += int(level)
	}
	return n
}
