package bitmapindex

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/format/sortedfile"
	"paimonidx/core/internal/value/keys"
)

// Options says how to write files. The zero value is the defaults.
type Options struct {
	// BlockSize is the size that a dictionary block of several keys stays within.
	BlockSize   int
	Compression sortedfile.Compression
}

// ParseOptions reads the bitmap-index.* table options.
func ParseOptions(m options.Map) Options {
	return Options{
		BlockSize:   int(options.BitmapBlockSize.Get(m)),
		Compression: sortedfile.CompressionNamed(options.BitmapCompression.Get(m), options.BitmapCompressionLevel.Get(m)),
	}
}

// Write writes rows to files of at most maxRows rows each, at the paths that newPath
// gives. No rows make no file. After a failure the caller removes the files.
func Write(
	ctx context.Context, fs storage.FS, newPath func() string, c *keys.Codec, rows *keys.Sorted, maxRows int64, o Options,
) ([]keys.IndexFile, error) {
	if !c.Scalar() {
		return nil, errs.Invalid("a bitmap index has one column; use a btree index for %d", len(c.Types()))
	}
	o.BlockSize = cmp.Or(o.BlockSize, int(options.BitmapBlockSize.Get(nil)))
	w := sortedfile.NewWriter(ctx, fs, newPath, maxRows, func(out *sortedfile.Output) *builder {
		return &builder{options: o, out: out, others: idSet{}}
	})
	defer w.Abort()
	add := func(e *keys.Entries, _ *struct{}) error { return w.Add(e, nil) }
	if err := keys.Drain(ctx, rows, func(*keys.Entries, *struct{}) {}, add); err != nil {
		return nil, err
	}
	return w.Close()
}

// builder lays out one file.
type builder struct {
	options           Options
	out               *sortedfile.Output
	rows              roaring64.Bitmap // of the current key
	others            idSet            // of every key
	dictionary, index listBuilder
	entry             []byte
	keys              int
}

// idSet collects ids in any order as plain bits, which is many times faster than Roaring does.
type idSet map[int64]*[idPage / 64]uint64

const idPage = 1 << 16

func (s idSet) add(ids []int64) {
	var page *[idPage / 64]uint64
	for i, id := range ids {
		if i == 0 || id/idPage != ids[i-1]/idPage {
			if page = s[id/idPage]; page == nil {
				page = new([idPage / 64]uint64)
				s[id/idPage] = page
			}
		}
		page[id%idPage/64] |= 1 << (id % 64)
	}
}

func (s idSet) bitmap() *roaring64.Bitmap {
	set := roaring64.New()
	var ids []uint64
	for number, page := range s {
		ids = ids[:0]
		for i, word := range page {
			for ; word != 0; word &= word - 1 {
				ids = append(ids, uint64(number*idPage)+uint64(64*i+bits.TrailingZeros64(word)))
			}
		}
		set.AddMany(ids)
	}
	return set
}

// AddRows implements sortedfile.Builder.
func (b *builder) AddRows(ids []int64) {
	sortedfile.AddIDs(&b.rows, ids)
	b.others.add(ids)
}

// EndKey implements sortedfile.Builder.
func (b *builder) EndKey(key []byte) error {
	b.entry = appendEntry(b.entry[:0], key, b.addRowSet(&b.rows))
	b.rows.Clear()
	if b.dictionary.sizeWith(b.entry) > b.options.BlockSize {
		if err := b.closeDictionary(); err != nil {
			return err
		}
	}
	b.dictionary.add(b.entry)
	if b.keys++; len(b.out.Pending) < sortedfile.FlushSize {
		return nil
	}
	return b.out.Flush()
}

func (b *builder) addRowSet(rows *roaring64.Bitmap) sortedfile.Handle {
	start := b.out.Offset()
	b.out.Pending = roaringbytes.Append(b.out.Pending, rows)
	return sortedfile.Handle{Offset: start, Size: b.out.Offset() - start}
}

func (b *builder) closeDictionary() error {
	if b.dictionary.count == 0 {
		return nil
	}
	h, err := b.out.AddBlock(b.options.Compression, b.dictionary.body())
	firstKey, _, _ := sortedfile.CutSized(b.dictionary.entries)
	b.index.add(appendEntry(nil, firstKey, h))
	b.dictionary = listBuilder{entries: b.dictionary.entries[:0]}
	return err
}

// Finish implements sortedfile.Builder.
func (b *builder) Finish(nulls *roaring64.Bitmap) (err error) {
	if err := b.closeDictionary(); err != nil {
		return err
	}
	f := footer{nulls: b.addRowSet(nulls), others: b.addRowSet(b.others.bitmap()), keys: b.keys, version: version}
	f.index, err = b.out.AddBlock(b.options.Compression, b.index.body())
	b.out.Pending = f.append(b.out.Pending)
	return err
}
