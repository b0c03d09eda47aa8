package orc

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"sort"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/reading"
)

const (
	magic = "ORC"
	// The first read of a file takes this much of its end, in the hope of holding the last stripe's footer too.
	localTail, remoteTail = 16 << 10, 128 << 10
	// maxChunk is the most that the header of a chunk can state.
	maxChunk = 1 << 23
)

// codecs has each value of the CompressionKind enum.
var codecs = [...]codec.ID{codec.None, codec.Deflate, codec.Snappy, codec.LZO, codec.LZ4Raw, codec.Zstd, codec.Brotli}

// footer is the checked metadata of a file.
type footer struct {
	codec         codec.ID
	chunkSize     int // the most that a chunk decompresses to
	writerVersion int64

	rows      int64
	groupRows int64 // of a row group; 0 if there is no row index
	stripes   []stripeInfo
	nodes     []node
	root      *node
}

// stripeInfo says where a stripe lies.
type stripeInfo struct {
	number      int
	first, rows int64
	streams     reading.Extent
	footer      reading.Extent
}

func (r *Reader) loadFooter() (err error) {
	r.footer, err = cache.Load(cache.Key{File: r.ID()}, func() (*footer, int64, error) {
		r.footer = new(footer)
		d := newDecoder(r)
		defer d.release()
		size, err := d.readFooter()
		return r.footer, size, err
	})
	return err
}

// readFooter fills d.footer, and returns its size in memory.
func (d *decoder) readFooter() (int64, error) {
	f, guess := d.footer, int64(localTail)
	if d.Remote {
		guess = remoteTail
	}
	if d.Size() <= int64(len(magic)) {
		return 0, errors.New("it is too short for an ORC file")
	}
	start := max(d.Size()-guess, 0)
	tail, err := d.Fetch(reading.Extent{Offset: start, Size: d.Size() - start}, 0)
	if err != nil {
		return 0, err
	}
	length := int(tail[len(tail)-1])
	postscript := tail[max(len(tail)-1-length, 0) : len(tail)-1]
	if !bytes.Contains(postscript, []byte(magic)) {
		return 0, errors.New("it does not end as an ORC file does")
	}
	var extent reading.Extent
	if extent.Size, err = f.parsePostscript(postscript); err != nil {
		return 0, err
	}
	if extent.Offset = d.Size() - 1 - int64(length) - extent.Size; extent.Offset < 0 {
		return 0, errors.New("its footer is longer than the file")
	}
	data, err := d.readMetadata(extent)
	if err != nil {
		return 0, err
	}
	if err := f.parse(data, extent.Offset); err != nil {
		return 0, err
	}
	if last := len(f.stripes) - 1; last >= 0 && f.stripes[last].footer.Offset >= start {
		_, _ = d.stripe(&f.stripes[last]) // spares a request; a read reports the error
	}
	return int64(len(data) + 512*len(f.nodes) + 64*len(f.stripes)), nil
}

// parsePostscript returns the size of the footer.
func (f *footer) parsePostscript(data []byte) (footerSize int64, err error) {
	var compression, chunkSize int64 = 0, 256 << 10
	var version []int64
	m := newMessage(data)
	for m.next() {
		switch m.field {
		case 1:
			footerSize = m.count()
		case 2:
			compression = m.count()
		case 3:
			chunkSize = m.count()
		case 4:
			version = m.appendCounts(version)
		case 6:
			f.writerVersion = m.count()
		}
	}
	switch {
	case *m.failed:
		return 0, m.err("its postscript")
	case len(version) > 0 && version[0] > 0:
		return 0, errs.Unsupported("ORC file version %v is not supported; only 0.11 and 0.12 are", version)
	case compression >= int64(len(codecs)):
		return 0, errs.Unsupported("ORC compression %d is not supported", compression)
	case compression != 0 && (chunkSize == 0 || chunkSize > maxChunk):
		return 0, fmt.Errorf("it claims chunks of %d bytes", chunkSize)
	}
	f.codec, f.chunkSize = codecs[compression], int(chunkSize)
	return footerSize, nil
}

// parse reads the Footer message, which begins at end in the file.
func (f *footer) parse(data []byte, end int64) error {
	var stats []statistics
	var stated int64
	m := newMessage(data)
	for m.next() {
		switch m.field {
		case 3:
			s := parseStripeInfo(m.inner())
			if !s.streams.Within(end) || !s.footer.Within(end) || s.rows > math.MaxInt32 {
				return errors.New("a stripe lies outside the file")
			}
			if s.number, s.first = len(f.stripes), f.rows; s.rows > 0 {
				f.stripes, f.rows = append(f.stripes, s), f.rows+s.rows
			}
		case 4:
			f.nodes = append(f.nodes, parseNode(m.inner()))
		case 6:
			stated = m.count()
		case 7:
			stats = append(stats, parseStatistics(m.inner()))
		case 8:
			f.groupRows = m.count()
		case 10:
			return errs.Unsupported("encrypted ORC files are not supported")
		}
	}
	if err := m.err("its footer"); err != nil {
		return err
	}
	if stated != f.rows {
		return errors.New("its stripes do not add up to its rows")
	}
	if err := linkNodes(f.nodes); err != nil {
		return err
	}
	f.root = &f.nodes[0]
	f.root.measure(stats, f.rows)
	return nil
}

func parseStripeInfo(m *message) (s stripeInfo) {
	for m.next() {
		switch m.field {
		case 1:
			s.streams.Offset = m.count()
		case 2, 3: // the row indexes, the data
			s.streams.Size += m.count()
		case 4:
			s.footer.Size = m.count()
		case 5:
			s.rows = m.count()
		}
	}
	s.footer.Offset = s.streams.End()
	return s
}

// stripesOf yields each stripe that has selected rows, with those rows numbered from its start.
func (f *footer) stripesOf(rows datafile.Rows) iter.Seq2[*stripeInfo, datafile.Rows] {
	return func(yield func(*stripeInfo, datafile.Rows) bool) {
		for rows.Len() > 0 {
			s := &f.stripes[sort.Search(len(f.stripes), func(i int) bool { return f.stripes[i].first > rows.First() })-1]
			var part datafile.Rows
			if part, rows = rows.Cut(s.first + s.rows); !yield(s, part.From(s.first)) {
				return
			}
		}
	}
}
