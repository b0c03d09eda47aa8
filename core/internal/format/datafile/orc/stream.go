package orc

import (
	"encoding/binary"
	"errors"

	"paimonidx/core/internal/format/codec"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/internal/reading"
)

const (
	// chunkHeader is 3 bytes, little-endian: twice the stored size, plus 1 if the chunk is not compressed.
	chunkHeader = 3
	// maxRun bounds the bytes of a run of integers, and so what a decoder needs in one piece.
	maxRun = 4608
	// A buffer has this size, until a chunk proves to need more. Without compression, a read takes rawPiece.
	usualChunk, rawPiece = 256 << 10, 64 << 10
	// maxMetadata bounds a footer or a row index.
	maxMetadata = 256 << 20
)

var errStream = errors.New("a stream ends early or does not decode")

// stream reads the bytes of one stream, a chunk at a time.
type stream struct {
	*decoder
	// unread is decompressed and not yet used. Its capacity has columnar.Slack.
	unread []byte
	// from is where it was opened. Its byte is zeroed once that has been skipped.
	from position

	extent reading.Extent
	next   int64  // the offset of the next chunk
	buffer []byte // room for maxRun bytes left over, then for a chunk
	chunk  chunk  // the one in the buffer, if others may want it
}

// open moves to a position in a stream. It reads nothing yet.
func (s *stream) open(d *decoder, e reading.Extent, p position) {
	s.leave()
	s.decoder, s.extent, s.from, s.next = d, e, p, e.Offset+p.chunk
}

// leave offers the current chunk to the read that goes on where this one stops.
func (s *stream) leave() {
	if len(s.unread) > 0 && s.chunk.data != nil {
		recent.add(s.chunk)
	}
	s.unread, s.chunk = nil, chunk{}
}

// need makes n bytes, at most maxRun, available in s.unread.
func (s *stream) need(n int) error {
	if len(s.unread) >= n {
		return nil
	}
	if err := s.want(n); err != nil || len(s.unread) >= n {
		return err
	}
	return errStream
}

// want is need, except that the stream may end sooner.
func (s *stream) want(n int) error {
	for len(s.unread) < n && s.next < s.extent.End() {
		if err := s.load(); err != nil {
			return err
		}
	}
	return nil
}

// load appends the next chunk to s.unread.
func (s *stream) load() error {
	if err := s.Ctx.Err(); err != nil {
		return err
	}
	left := len(s.unread)
	c, shared := recent.find(s.ID(), s.next)
	s.chunk = chunk{}
	if shared && left == 0 {
		s.unread = c.data
	} else {
		if shared {
			copy(s.place(len(c.data)), c.data)
		} else if err := s.readChunk(&c); err != nil {
			return err
		}
		s.unread = s.buffer[maxRun-left : maxRun+len(c.data)]
	}
	s.next = c.end
	if s.from.byte > 0 {
		if s.from.byte > int64(len(s.unread)) {
			return errStream
		}
		if s.chunk.data != nil { // the read that stops here needs it too
			recent.add(s.chunk)
		}
		s.unread, s.from.byte, s.chunk = s.unread[s.from.byte:], 0, chunk{}
	}
	return nil
}

// place returns the room for a chunk in the buffer, with the unread bytes moved before it.
func (s *stream) place(size int) []byte {
	if len(s.buffer) < maxRun+size+columnar.Slack {
		s.buffer = s.scratch.Bytes(maxRun + size + columnar.Slack)
	}
	left := s.buffer[maxRun-len(s.unread) : maxRun]
	copy(left, s.unread)
	s.unread = left
	return s.buffer[maxRun : maxRun+size]
}

// readChunk reads the next chunk into the buffer.
func (s *stream) readChunk(c *chunk) error {
	f := s.footer
	body, compressed := reading.Extent{Offset: s.next, Size: min(rawPiece, s.extent.End()-s.next)}, false
	if f.codec != codec.None {
		header, err := s.fetch(reading.Extent{Offset: s.next, Size: chunkHeader})
		if err != nil {
			return err
		}
		size := int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16
		body, compressed = reading.Extent{Offset: s.next + chunkHeader, Size: size >> 1}, size&1 == 0
	} else if held := s.Held(s.next); held > 0 {
		body.Size = min(body.Size, held)
	}
	stored, err := s.fetch(body)
	if err != nil {
		return err
	}
	*c = chunk{file: s.ID(), offset: s.next, end: body.End()}
	if !compressed {
		c.data = s.place(len(stored))[:len(stored)]
		copy(c.data, stored)
		return nil
	}
	most := int(min(int64(f.chunkSize), body.Size*f.codec.MaxExpansion()))
	c.data = s.place(min(most, max(usualChunk, len(s.buffer)-maxRun-columnar.Slack)))
	n, err := codec.DecompressUpTo(f.codec, c.data, stored)
	if err != nil && len(c.data) < most {
		c.data = s.place(most)
		n, err = codec.DecompressUpTo(f.codec, c.data, stored)
	}
	c.data = c.data[:n]
	s.chunk = *c
	return err
}

// fetch returns bytes of the stream, reading on to the next header or, if each request is dear, through a chunk.
func (s *stream) fetch(e reading.Extent) ([]byte, error) {
	if e.End() > s.extent.End() {
		return nil, errStream
	}
	ahead := e.End() + chunkHeader
	if s.Remote {
		ahead += usualChunk
	}
	return s.Fetch(e, min(ahead, s.extent.End()))
}

// piece removes up to n bytes, and at least one.
func (s *stream) piece(n int64) ([]byte, error) {
	if err := s.need(1); err != nil {
		return nil, err
	}
	data := s.unread[:min(n, int64(len(s.unread)))]
	s.unread = s.unread[len(data):]
	return data, nil
}

// appendTo removes n bytes and appends them to dst, which grows only as they prove to be there.
func (s *stream) appendTo(dst []byte, n int64) ([]byte, error) {
	for n > 0 {
		data, err := s.piece(n)
		if err != nil {
			return dst, err
		}
		dst, n = append(columnar.Doubled(dst, len(data)), data...), n-int64(len(data))
	}
	return dst, nil
}

func (s *stream) discard(n int64) error {
	for n > 0 {
		data, err := s.piece(n)
		if err != nil {
			return err
		}
		n -= int64(len(data))
	}
	return nil
}

func (s *stream) uvarint() (uint64, error) {
	if err := s.want(binary.MaxVarintLen64); err != nil {
		return 0, err
	}
	v, n := binary.Uvarint(s.unread)
	if n <= 0 {
		return 0, errStream
	}
	s.unread = s.unread[n:]
	return v, nil
}

// readMetadata returns all of a stream, in memory of its own.
func (d *decoder) readMetadata(e reading.Extent) (data []byte, err error) {
	var s stream
	for s.open(d, e, position{}); s.next < e.End(); s.unread = nil {
		if err := s.load(); err != nil {
			return nil, err
		}
		if data = append(data, s.unread...); len(data) > maxMetadata {
			return nil, errors.New("its metadata is implausibly large")
		}
	}
	return data, nil
}
