package blob

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"math"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// File is a file in which values lie.
type File struct {
	FS   storage.FS
	Path string
	Size int64
	// Records means that each of its extents is the payload of a record, whose checksum a read verifies.
	Records bool
}

// Extent is where a value lies, within the size of its file. A NULL has a negative Length, or no File if no file has the row.
type Extent struct {
	File           *File
	Offset, Length int64
}

// IsNull reports whether there is no value.
func (e Extent) IsNull() bool { return e.File == nil || e.Length < 0 }

// stored returns the part of the file that a read of the value takes.
func (e Extent) stored() (start, end int64) {
	if e.File.Records {
		return e.Offset - headSize, e.Offset + e.Length + tailSize
	}
	return e.Offset, e.Offset + e.Length
}

// ReadAt fills p from an offset within the value. A part has no checksum.
func (e Extent) ReadAt(ctx context.Context, p []byte, offset int64) error {
	h := handle{ctx: ctx}
	defer h.close()
	return h.readAt(e.File, p, e.Offset+offset)
}

// Size returns the bytes of the values.
func Size(extents []Extent) (size int64) {
	for _, e := range extents {
		size += max(e.Length, 0)
	}
	return size
}

// Fetch reads values of type t. Each takes one range read, which it shares with its neighbours in the file.
func Fetch(ctx context.Context, a *vec.Arena, t *types.Type, extents []Extent) (*vec.Vector, error) {
	if !t.IsNested() {
		return fetchBytes(ctx, a, t, extents)
	}
	scratch := vec.Scratch()
	defer scratch.Free()
	payloads, err := fetchBytes(ctx, scratch, elementType(t), extents)
	if err != nil {
		return nil, err
	}
	return decodeNested(a, t, extents, payloads)
}

func fetchBytes(ctx context.Context, a *vec.Arena, t *types.Type, extents []Extent) (*vec.Vector, error) {
	out, err := layOut(a, t, extents)
	if err != nil {
		return nil, err
	}
	// A local read goes through a buffer that fits the processor's cache, and few bytes are not worth a goroutine.
	runBytes, workers := int64(256<<10), min(par.Cores(), len(out.Data)>>20+1)
	for _, e := range extents {
		if e.File != nil && e.File.FS.Capabilities().HighLatency {
			runBytes, workers = hugeBytes, storage.Workers(e.File.FS)
			break
		}
	}
	runs := runsOf(extents, runBytes)
	workers = min(workers, len(runs))
	return out, par.EachOn(ctx, workers, workers, func(worker int) error {
		f := fetcher{handle: handle{ctx: ctx}, scratch: vec.Scratch()}
		defer f.close()
		defer f.scratch.Free()
		for _, r := range runs[worker*len(runs)/workers : (worker+1)*len(runs)/workers] {
			if err := f.read(extents[r.first:r.end], out.Data[out.Offsets[r.first]:out.Offsets[r.end]]); err != nil {
				return err
			}
		}
		return nil
	})
}

// layOut returns a vector with room for the values.
func layOut(a *vec.Arena, t *types.Type, extents []Extent) (*vec.Vector, error) {
	out := &vec.Vector{Type: t, Len: len(extents), Nulls: Nulls(extents), Offsets: vec.Make[int32](a, len(extents)+1)}
	var size int64
	out.Offsets[0] = 0
	for i, e := range extents {
		if e.Length > math.MaxInt32 {
			return nil, errs.Unsupported("a BLOB in %s has %d bytes, more than a batch can hold; "+
				"ask the scan for blob descriptors, and stream it with open_blob", e.File.Path, e.Length)
		}
		if size += max(e.Length, 0); size > math.MaxInt32 {
			return nil, vec.ErrTooLarge
		}
		out.Offsets[i+1] = int32(size)
	}
	out.Data = a.Bytes(int(size))
	return out, nil
}

// Nulls flags the NULL ones among extents, or is nil if there are none.
func Nulls(extents []Extent) (nulls []bool) {
	for i, e := range extents {
		if e.IsNull() {
			if nulls == nil {
				nulls = make([]bool, len(extents))
			}
			nulls[i] = true
		}
	}
	return nulls
}

// run is some extents that follow each other in a file. The first and the last are not NULL.
type run struct{ first, end int }

func runsOf(extents []Extent, mostBytes int64) (runs []run) {
	var file *File
	var from, to int64
	for i, e := range extents {
		if e.IsNull() {
			continue
		}
		start, end := e.stored()
		if e.File != file || start != to || end-from > mostBytes {
			runs, file, from = append(runs, run{first: i}), e.File, start
		}
		runs[len(runs)-1].end, to = i+1, end
	}
	return runs
}

// handle keeps open the file that was read last.
type handle struct {
	ctx  context.Context
	file *File
	open storage.File
}

func (h *handle) readAt(f *File, p []byte, offset int64) error {
	if f != h.file {
		h.close()
		open, err := f.FS.Open(h.ctx, f.Path, f.Size)
		if err != nil {
			return err
		}
		h.file, h.open = f, open
	}
	return h.open.ReadAt(p, offset)
}

func (h *handle) close() {
	if h.file != nil {
		h.open.Close()
		h.file = nil
	}
}

// hugeBytes is the size from which a payload is read apart from its frame, to save a buffer.
const hugeBytes = 8 << 20

// fetcher reads runs on one goroutine.
type fetcher struct {
	handle
	scratch *vec.Arena
	buffer  []byte
}

// read fills into with the values of a run.
func (f *fetcher) read(extents []Extent, into []byte) error {
	first := extents[0]
	if !first.File.Records {
		return f.readAt(first.File, into, first.Offset)
	}
	start, _ := first.stored()
	_, end := extents[len(extents)-1].stored()
	if end-start > hugeBytes {
		return f.readHuge(first, into)
	}
	if int(end-start) > len(f.buffer) {
		f.scratch.Free()
		f.buffer = f.scratch.Bytes(int(end - start))
	}
	records := f.buffer[:end-start]
	if err := f.readAt(first.File, records, start); err != nil {
		return err
	}
	for _, e := range extents {
		if e.IsNull() {
			continue
		}
		payload, rest := records[headSize:][:e.Length], records[headSize+e.Length:]
		if err := checkRecord(e, records[:headSize], payload, rest[:tailSize]); err != nil {
			return err
		}
		into, records = into[copy(into, payload):], rest[tailSize:]
	}
	return nil
}

func (f *fetcher) readHuge(e Extent, payload []byte) error {
	head, tail := make([]byte, headSize), make([]byte, tailSize)
	offset, _ := e.stored()
	for _, part := range [][]byte{head, payload, tail} {
		if err := f.readAt(e.File, part, offset); err != nil {
			return err
		}
		offset += int64(len(part))
	}
	return checkRecord(e, head, payload, tail)
}

func checkRecord(e Extent, head, payload, tail []byte) error {
	return checkTail(e, crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, payload), tail)
}

// checkTail is given the checksum of the record up to its tail.
func checkTail(e Extent, sum uint32, tail []byte) error {
	if binary.LittleEndian.Uint64(tail) != uint64(e.Length+frameSize) ||
		binary.LittleEndian.Uint32(tail[8:]) != crc32.Update(sum, crc32.IEEETable, tail[:8]) {
		return errs.Corrupt(e.File.Path, "the value at offset %d fails its checksum", e.Offset)
	}
	return nil
}
