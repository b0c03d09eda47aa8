package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
)

const (
	// createdBy has the form that parquet-java must be able to parse before it trusts bounds of text.
	// Its version is that of the writer, not of the library.
	createdBy = writerName + " version 1.0.0 (build 1)"
	// writerName begins the CreatedBy of our files.
	writerName = "paimonidx"
	// parallelBytes is the size of a row group from which more goroutines pay for themselves.
	parallelBytes = 256 << 10
	// writeBytes is the size below which pieces are joined before they are written.
	writeBytes = 256 << 10
)

var errClosed = errors.New("the data file is already closed")

// output lays encoded chunks out in a file.
type output struct {
	*layout
	ctx     context.Context
	file    storage.Writer
	options Options
	err     error // sticky
	// alignedRows is the length of every page of the current row group, or 0 if each chunk chooses its own.
	alignedRows int

	buffer                       []byte // the end of the file, not yet written
	size, rows                   int64
	groups                       []format.RowGroup
	columnIndexes, offsetIndexes []byte // until close, the chunks' extents count from the start of these
	stats                        []types.Stats
}

func newOutput(ctx context.Context, fs storage.FS, path string, fields []types.Field, o Options) (*output, error) {
	l, err := newLayout(fields)
	if err != nil {
		return nil, err
	}
	file, err := fs.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	out := &output{layout: l, ctx: ctx, file: file, options: o.withDefaults(), size: int64(len(format.Magic))}
	out.buffer = append(make([]byte, 0, 512*len(fields)), format.Magic...)
	out.stats = slices.Repeat([]types.Stats{noRows}, len(fields))
	return out, nil
}

// fail drops the file.
func (o *output) fail(err error) error {
	o.file.Abort()
	o.err = err
	return err
}

// addGroup adds a row group, calling encode for the chunks of each field. sizes estimates the work of each call.
func (o *output) addGroup(rows int64, sizes []int64, encode func(*encoder, int) ([]*chunkBuilder, error)) error {
	o.groups = append(o.groups, format.RowGroup{Rows: rows, Chunks: make([]format.Chunk, 0, len(o.leaves))})
	o.rows, o.alignedRows = o.rows+rows, o.alignedPageRows(rows, sizes)
	workers, order := schedule(sizes)
	queue := chunkQueue{out: o, ready: make([][]*chunkBuilder, len(sizes))}
	err := par.EachOn(o.ctx, workers, len(sizes), func(i int) error {
		e := newEncoder(o)
		chunks, err := encode(e, order[i])
		e.release()
		if err != nil {
			return err
		}
		return queue.deliver(order[i], chunks)
	})
	if err != nil {
		return o.fail(err)
	}
	return nil
}

// schedule starts with the largest field, which would otherwise finish last and
// alone, and takes the others in the order in which they can be written.
func schedule(sizes []int64) (workers int, order []int) {
	var total int64
	largest := 0
	order = make([]int, len(sizes))
	for i, size := range sizes {
		order[i], total = i, total+size
		if size > sizes[largest] {
			largest = i
		}
	}
	if total < parallelBytes {
		return 1, order
	}
	copy(order[1:], order[:largest])
	order[0] = largest
	return par.Cores(), order
}

// chunkQueue writes fields in schema order as they become ready, while other workers go on encoding.
type chunkQueue struct {
	out     *output
	mu      sync.Mutex
	ready   [][]*chunkBuilder
	next    int
	writing bool
}

func (q *chunkQueue) deliver(field int, chunks []*chunkBuilder) error {
	q.mu.Lock()
	q.ready[field] = chunks
	for !q.writing && q.next < len(q.ready) && q.ready[q.next] != nil {
		field, chunks = q.next, q.ready[q.next]
		q.writing = true
		q.mu.Unlock()
		for _, c := range chunks {
			if err := q.out.addChunk(field, c); err != nil {
				return err
			}
		}
		q.mu.Lock()
		q.next, q.writing = field+1, false
	}
	q.mu.Unlock()
	return nil
}

func (o *output) addChunk(field int, c *chunkBuilder) error {
	defer c.release()
	meta := c.meta
	meta.Extent = format.Extent{Offset: o.size, Size: int64(len(c.data))}
	meta.DataOffset = o.size + c.pages[0].Offset

	start := len(o.offsetIndexes)
	o.offsetIndexes = format.AppendOffsetIndex(o.offsetIndexes, c.pages, o.size)
	meta.OffsetIndex = format.Extent{Offset: int64(start), Size: int64(len(o.offsetIndexes) - start)}
	if start = len(o.columnIndexes); !c.unordered {
		o.columnIndexes = format.AppendColumnIndex(o.columnIndexes, c.bounds)
	}
	meta.ColumnIndex = format.Extent{Offset: int64(start), Size: int64(len(o.columnIndexes) - start)}

	group := &o.groups[len(o.groups)-1]
	group.Chunks = append(group.Chunks, meta)
	o.stats[field] = mergeStats(o.stats[field], c.stats)
	return o.write(c.data)
}

func (o *output) write(data []byte) error {
	o.size += int64(len(data))
	if len(o.buffer)+len(data) >= writeBytes && len(o.buffer) > 0 {
		if _, err := o.file.Write(o.buffer); err != nil {
			return err
		}
		o.buffer = o.buffer[:0]
	}
	if len(data) < writeBytes {
		o.buffer = append(o.buffer, data...)
		return nil
	}
	_, err := o.file.Write(data)
	return err
}

// close writes the page indexes and the footer.
func (o *output) close() (datafile.Written, error) {
	for _, g := range o.groups {
		for i := range g.Chunks {
			g.Chunks[i].ColumnIndex.Offset += o.size
			g.Chunks[i].OffsetIndex.Offset += o.size + int64(len(o.columnIndexes))
		}
	}
	tail := append(append(o.buffer, o.columnIndexes...), o.offsetIndexes...)
	start := len(tail)
	tail = (&format.Footer{Schema: o.elements, Rows: o.rows, Groups: o.groups, CreatedBy: createdBy}).Append(tail)
	tail = append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail)-start)), format.Magic...)
	o.size += int64(len(tail) - len(o.buffer))
	if _, err := o.file.Write(tail); err != nil {
		return datafile.Written{}, o.fail(err)
	}
	if err := o.file.Close(); err != nil {
		return datafile.Written{}, o.fail(err)
	}
	o.err = errClosed
	for i, f := range o.fields {
		if f.Type.IsNested() {
			o.stats[i] = types.UnknownStats(o.rows)
		}
	}
	return datafile.Written{Size: o.size, Rows: o.rows, Stats: o.stats}, nil
}
