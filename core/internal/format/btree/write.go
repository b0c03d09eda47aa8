package btree

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/format/sortedfile"
	"paimonidx/core/internal/value/keys"
)

// Write writes rows to files of at most maxRows rows each, at the paths that newPath
// gives. No rows make no file. After a failure the caller removes the files.
func Write(
	ctx context.Context, fs storage.FS, newPath func() string, _ *keys.Codec, rows *keys.Sorted, maxRows int64, o Options,
) ([]keys.IndexFile, error) {
	o = o.withDefaults()
	w := sortedfile.NewWriter(ctx, fs, newPath, maxRows, func(out *sortedfile.Output) *builder {
		return newBuilder(ctx, out, o)
	})
	defer w.Abort()
	prepare := func(e *keys.Entries, inner *encoded) { inner.encode(e, o) }
	err := keys.Drain(ctx, rows, prepare, func(e *keys.Entries, inner *encoded) error {
		if err := w.Add(e, func(b *builder) error { return b.addEncoded(inner) }); err != nil {
			return err
		}
		return w.EndFileIf((*builder).hasLargeIndex)
	})
	if err != nil {
		return nil, err
	}
	return w.Close()
}

// encoded is the entries of a piece but its first and last, which may be incomplete.
type encoded struct {
	data   []byte
	ends   []int
	hashes []uint32
	rows   postings
}

// shortList is the most ids whose version 1 value always has a one-byte length.
const shortList = 14

func (c *encoded) encode(e *keys.Entries, o Options) {
	count := max(e.Len()-2, 0)
	// An entry has three varints beside its ids, and putVarint writes ahead.
	data := slices.Grow(c.data[:0], len(e.Keys)+binary.MaxVarintLen64*(len(e.IDs)+e.Len()+2))
	c.ends, c.hashes, c.rows.version = slices.Grow(c.ends[:0], count)[:count], c.hashes[:0], o.Version
	for i := range c.ends {
		key, ids := e.Key(i+1), e.Rows(i+1)
		if o.Version == 1 && len(ids) <= shortList && len(key) < 0x80 {
			data = data[:putShortEntry(data[:cap(data)], len(data), key, ids)]
		} else {
			c.rows.add(ids)
			data = c.rows.appendEntry(data, key)
		}
		c.ends[i] = len(data)
		if o.Bloom {
			c.hashes = append(c.hashes, hashKey(key))
		}
	}
	c.data = data
}

// putShortEntry writes a version 1 entry whose lengths and count take a byte each.
func putShortEntry(b []byte, at int, key []byte, ids []int64) int {
	b[at] = byte(len(key))
	if len(key) <= 16 && cap(key) >= 16 {
		*(*[16]byte)(b[at+1:]) = [16]byte(key[:16])
	} else {
		copy(b[at+1:], key)
	}
	value := at + len(key) + 2
	b[value], at = byte(len(ids)), value+1
	for _, id := range ids {
		at = putVarint(b, at, uint64(id))
	}
	b[value-1] = byte(at - value)
	return at
}

// builder lays out one file. It gathers data blocks uncompressed in the output's
// pending bytes, each followed by room for its trailer.
type builder struct {
	ctx     context.Context
	options Options
	out     *sortedfile.Output
	rows    postings
	hashes  []uint32

	block      blockBuilder
	lastEntry  int // the size of the open block's last entry
	closed     []closedBlock
	index      blockBuilder
	indexBody  []byte
	blocks     int // in the index
	compressed [][]byte
}

func newBuilder(ctx context.Context, out *sortedfile.Output, o Options) *builder {
	return &builder{ctx: ctx, options: o, out: out, rows: postings{version: o.Version}}
}

// hasLargeIndex reports whether wide keys have made the index block large. It has a key
// of every data block, and both the writer and each reader hold it whole.
func (b *builder) hasLargeIndex() bool {
	const largeIndex, wideKey = 2 << 20, 256
	return len(b.indexBody) > largeIndex && len(b.indexBody) > wideKey*b.blocks
}

// closedBlock locates a body, and its last entry, in the pending bytes.
type closedBlock struct{ start, lastEntry, end int }

// AddRows implements sortedfile.Builder.
func (b *builder) AddRows(ids []int64) { b.rows.add(ids) }

// EndKey implements sortedfile.Builder.
func (b *builder) EndKey(key []byte) error {
	if b.options.Bloom {
		b.hashes = append(b.hashes, hashKey(key))
	}
	start := len(b.out.Pending)
	b.out.Pending = b.rows.appendEntry(b.out.Pending, key)
	if b.lastEntry = len(b.out.Pending) - start; b.block.add(b.lastEntry) > b.options.BlockSize {
		return b.closeBlock()
	}
	return nil
}

func (b *builder) addEncoded(c *encoded) error {
	b.hashes = append(b.hashes, c.hashes...)
	b.out.Pending = slices.Grow(b.out.Pending, min(len(c.data)+4*len(c.ends)+256, 2*sortedfile.FlushSize))
	copied, start := 0, 0
	for _, end := range c.ends {
		b.lastEntry, start = end-start, end
		if b.block.add(b.lastEntry) > b.options.BlockSize {
			b.out.Pending, copied = append(b.out.Pending, c.data[copied:end]...), end
			if err := b.closeBlock(); err != nil {
				return err
			}
		}
	}
	b.out.Pending = append(b.out.Pending, c.data[copied:]...)
	return nil
}

func (b *builder) closeBlock() error {
	data := b.out.Pending
	closed := closedBlock{start: len(data) - b.block.size, lastEntry: len(data) - b.lastEntry}
	data = b.block.finish(data)
	closed.end = len(data)
	if err := sortedfile.CheckBlockSize(closed.end - closed.start); err != nil {
		return err
	}
	data = append(data, make([]byte, sortedfile.TrailerSize)...)
	b.closed, b.out.Pending = append(b.closed, closed), data
	if len(data) < sortedfile.FlushSize {
		return nil
	}
	if err := b.storeBlocks(); err != nil {
		return err
	}
	return b.out.Flush()
}

// storeBlocks gives the closed blocks, which are all the pending bytes, their stored
// form and their entries in the index block.
func (b *builder) storeBlocks() error {
	data, closed := b.out.Pending, b.closed
	b.out.Pending, b.closed = data[:0], closed[:0]
	compress := b.options.Compression.ID != sortedfile.None
	if compress {
		b.compressed = append(b.compressed, make([][]byte, max(len(closed)-len(b.compressed), 0))...)
		err := par.Each(b.ctx, len(closed), func(i int) error {
			b.compressed[i] = b.options.Compression.AppendBlock(b.compressed[i][:0], data[closed[i].start:closed[i].end])
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, c := range closed {
		h := sortedfile.Handle{Offset: b.out.Offset(), Size: int64(c.end - c.start)}
		lastKey, _, _ := sortedfile.CutSized(data[c.lastEntry:])
		if compress {
			h.Size = int64(len(b.compressed[i]) - sortedfile.TrailerSize)
			b.addToIndex(lastKey, h)
			b.out.Pending = append(b.out.Pending, b.compressed[i]...) // never reaches the next body
		} else {
			b.addToIndex(lastKey, h)
			b.out.Pending = sortedfile.AppendTrailer(data[:c.end], c.start, sortedfile.None)
		}
	}
	return nil
}

func (b *builder) addToIndex(lastKey []byte, h sortedfile.Handle) {
	var value [2 * binary.MaxVarintLen64]byte
	b.indexBody = sortedfile.AppendSized(sortedfile.AppendSized(b.indexBody, lastKey), h.Append(value[:0]))
	b.index.add(len(b.indexBody) - b.index.size)
	b.blocks++
}

// Finish implements sortedfile.Builder.
func (b *builder) Finish(nulls *roaring64.Bitmap) (err error) {
	if b.block.size > 0 {
		if err := b.closeBlock(); err != nil {
			return err
		}
	}
	if err := b.storeBlocks(); err != nil {
		return err
	}
	out, f := b.out, footer{version: b.options.Version}
	if !nulls.IsEmpty() {
		bitmap := roaringbytes.Append(nil, nulls)
		f.nulls = sortedfile.Handle{Offset: out.Offset(), Size: int64(len(bitmap))}
		out.Pending = little.AppendUint32(append(out.Pending, bitmap...), crc32.ChecksumIEEE(bitmap))
	}
	if f.bloomKeys = int64(len(b.hashes)); f.bloomKeys > 0 {
		f.bloom = sortedfile.Handle{Offset: out.Offset(), Size: bloomSize(f.bloomKeys)}
		filter := newBloomFilter(make([]byte, f.bloom.Size), f.bloomKeys)
		for _, hash := range b.hashes {
			filter.add(hash)
		}
		out.Pending = append(out.Pending, filter.bits...)
	}
	f.index, err = out.AddBlock(b.options.Compression, b.index.finish(b.indexBody))
	out.Pending = f.append(out.Pending)
	return err
}
