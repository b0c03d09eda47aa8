package btree

import (
	"context"
	"hash/crc32"
	"slices"
	"sync"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/roaringbytes"
	"paimonidx/core/internal/format/sortedfile"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// Reader reads one file for one query. Calls may overlap, but run one at a time.
type Reader struct {
	mu     sync.Mutex
	source sortedfile.Source
	*directory
	seeker
	key [32]byte // room for a key to hash
}

// directory is what every query needs of a file. It is cached.
type directory struct {
	footer   footer
	index    block
	dataSize int64
}

// Open opens a file whose keys c describes.
func Open(ctx context.Context, fs storage.FS, path string, size int64, c *keys.Codec) (*Reader, error) {
	r := &Reader{seeker: seeker{codec: c}}
	err := r.source.Open(ctx, fs, path, size)
	if err != nil {
		return nil, err
	}
	if r.directory, err = cache.Load(cache.Key{File: r.source.File().ID()}, r.readDirectory); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) readDirectory() (*directory, int64, error) {
	tail, err := r.source.Footer(footerSize)
	if err != nil {
		return nil, 0, err
	}
	f, ok := parseFooter(tail)
	if !ok {
		return nil, 0, r.source.Corrupt("it does not end as a BTree index file does")
	}
	if f.version != 1 && f.version != 2 {
		return nil, 0, errs.Unsupported("%s is a BTree index file of version %d; versions 1 and 2 can be read",
			r.source.File().Path(), f.version)
	}
	body, err := r.source.Own(sortedfile.Want{Handle: f.index})
	if err != nil {
		return nil, 0, err
	}
	d := &directory{footer: f}
	if d.index, ok = parseBlock(body); ok && d.index.count > 0 {
		var last sortedfile.Handle
		last, ok = d.index.handle(d.index.count - 1)
		d.dataSize = last.Offset + last.Size + sortedfile.TrailerSize
	}
	if !ok || !f.adjoins(d.dataSize, r.source.File().Size()) {
		return nil, 0, r.source.Corrupt("its footer and its index block disagree")
	}
	return d, int64(cap(body)) + 160, nil
}

// Close releases the file.
func (r *Reader) Close() { r.source.Close() }

// SinglePass promises one Find or Walk only, which then holds few blocks at a time.
func (r *Reader) SinglePass() { r.source.SinglePass() }

// Blocks returns the number of blocks that this reader has read from the file.
func (r *Reader) Blocks() int64 { return r.source.Blocks() }

func (r *Reader) checked(err error) error {
	if err == nil && r.malformed {
		return r.source.Corrupt("a block is malformed, or its keys do not fit the index's column types")
	}
	return err
}

// span is the data blocks, from first to last, that may hold keys of some intervals.
// It has several intervals only if they all widen to the same one.
type span struct {
	intervals   []keys.Interval
	first, last int
	point       bool // one entry at most
}

const (
	// A query fills the cache only with the blocks of short spans, and only if it has few.
	cachedSpanBlocks = 8
	cachedSpans      = 4096

	cancelStep = 1024 // intervals between checks of the context
)

// plan appends the spans of sorted intervals, from the index block and the Bloom filter.
func (r *Reader) plan(spans []span, sorted []keys.Interval) ([]span, error) {
	filter, first := bloomFilter{}, 0
	for i := 0; i < len(sorted); i++ {
		if i%cancelStep == cancelStep-1 && r.source.Err() != nil {
			return nil, r.source.Err()
		}
		key, point := r.codec.Point(sorted[i])
		if point && r.footer.bloom.Size > 0 {
			if err := r.loadFilter(&filter); err != nil {
				return nil, err
			}
			if !filter.mayHold(hashKey(r.codec.Append(r.key[:0], key))) {
				continue
			}
		}
		start := i
		iv, widened := r.codec.Widen(sorted[i])
		for widened && i+1 < len(sorted) && r.widensTo(sorted[i+1], iv) {
			i++
		}
		if r.codec.Scalar() && len(iv.Hi) > 0 && iv.Hi[0].Null {
			continue
		}
		if first = r.seek(&r.index, first, iv.Lo, iv.LoOpen); first == r.index.count {
			break
		}
		last := first
		if !point {
			last = min(r.seek(&r.index, first, iv.Hi, !iv.HiOpen), r.index.count-1)
		}
		spans = append(spans, span{sorted[start : i+1], first, last, point})
	}
	return spans, nil
}

func (r *Reader) widensTo(iv, wide keys.Interval) bool {
	iv, _ = r.codec.Widen(iv)
	return iv.LoOpen == wide.LoOpen && iv.HiOpen == wide.HiOpen &&
		slices.Equal(iv.Lo, wide.Lo) && slices.Equal(iv.Hi, wide.Hi)
}

// loadFilter reads the Bloom filter, unless it already is in filter.
func (r *Reader) loadFilter(filter *bloomFilter) error {
	if filter.bits != nil {
		return nil
	}
	bits, err := r.source.Get(sortedfile.Want{Handle: r.footer.bloom, Bare: true, Cache: true})
	if err != nil {
		return err
	}
	// The number of keys sets the probes, and a wrong one would hide rows. The slack
	// allows for writers whose logarithms round differently.
	n, size := r.footer.bloomKeys, int64(len(bits))
	if n <= 0 || n > 8*size || max(bloomSize(n)-size, size-bloomSize(n)) > size/1024 {
		return r.source.Corrupt("its Bloom filter does not have the size for %d keys", n)
	}
	*filter = newBloomFilter(bits, n)
	return nil
}

// Find appends the ids of the rows in sorted, disjoint intervals, in no order.
func (r *Reader) Find(sorted []keys.Interval, ids []int64) ([]int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if nulls, err := r.nullRows(sorted); err != nil {
		return nil, err
	} else if nulls != nil {
		if ids, err = roaringbytes.AppendIDs(ids, nulls); err != nil {
			return nil, r.source.Corrupt("its NULL rows: %w", err)
		}
	}
	var few [4]span
	spans, err := r.plan(few[:0], sorted)
	if err != nil {
		return nil, err
	}
	var data block
	loaded, from := -1, 0 // the block in data, and the entry at which the last span began
	for i := range spans {
		s := &spans[i]
		for b := s.first; b <= s.last && !r.malformed; b++ {
			if b != loaded {
				if data, err = r.dataBlock(b, spans[i:], len(spans) <= cachedSpans); err != nil {
					return nil, err
				}
				loaded, from = b, 0
			}
			before := len(ids)
			if ids, from = r.scan(ids, &data, from, s, b); b == s.first+1 {
				ids = grow(ids, r.idsAfter(b, s.last, len(ids)-before))
			}
		}
	}
	return ids, r.checked(nil)
}

// idsAfter guesses the ids of the blocks after b up to last, from the number that b had.
func (r *Reader) idsAfter(b, last, inBlock int) int {
	h := r.handle(b)
	size := min(max(r.handle(last).Offset-h.Offset, 0), r.dataSize)
	return int(float64(size) * min(1.1*float64(inBlock)/float64(h.Size+1), 1))
}

// nullRows returns the bitmap of the NULL rows, if there are any and the intervals take them in.
func (r *Reader) nullRows(sorted []keys.Interval) ([]byte, error) {
	h := r.footer.nulls
	if h.Size == 0 || !keys.WantNulls(sorted) {
		return nil, nil
	}
	h.Size += crcSize
	data, err := r.source.Get(sortedfile.Want{Handle: h, Bare: true, Cache: true})
	if err != nil {
		return nil, err
	}
	end := len(data) - crcSize
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != little.Uint32(data[end:]) {
		return nil, r.source.Corrupt("the checksum of its NULL rows is wrong")
	}
	return data[:end], nil
}

// dataBlock returns block b of the first span. If it must be read, later blocks of the spans are too.
func (r *Reader) dataBlock(b int, spans []span, cacheable bool) (block, error) {
	want := func(s *span, b int) sortedfile.Want {
		return sortedfile.Want{Handle: r.handle(b), Cache: cacheable && r.source.WorthCaching() && s.last-s.first < cachedSpanBlocks}
	}
	first := want(&spans[0], b)
	body, held := r.source.Held(first.Handle)
	err := r.source.Err()
	if !held && err == nil {
		batch := r.source.NewBatch(first)
		for i, next := 0, b+1; i < len(spans) && !batch.Full(); i++ {
			for next = max(next, spans[i].first); next <= spans[i].last && !batch.Full(); next++ {
				batch.Add(want(&spans[i], next))
			}
		}
		body, err = batch.Read()
	}
	data, ok := parseBlock(body)
	r.malformed = r.malformed || err == nil && !ok
	return data, r.checked(err)
}

// scan appends the rows that span s has in data, its block b. They start at or after
// entry from, and it returns where.
func (r *Reader) scan(ids []int64, data *block, from int, s *span, b int) ([]int64, int) {
	iv, widened := r.codec.Widen(s.intervals[0])
	if b == s.first {
		from = r.seek(data, from, iv.Lo, iv.LoOpen)
	}
	end := data.count
	switch {
	case s.point:
		if end = from; from < data.count && r.compare(data, from, iv.Hi) == 0 {
			end++
		}
	case b == s.last:
		end = r.seek(data, from, iv.Hi, !iv.HiOpen)
	}
	for i := from; i < end; i++ {
		if r.footer.version == 1 && !widened {
			if ids, i = appendShortEntries(ids, data, i, end); i == end {
				break
			}
		}
		key, value, ok := data.entry(i)
		if ok && (!widened || r.inAny(key, s.intervals)) {
			ids, ok = appendRows(ids, value, r.footer.version)
		}
		r.malformed = r.malformed || !ok
	}
	return ids, from
}

func (r *Reader) inAny(key []byte, sorted []keys.Interval) bool {
	values := r.decode(key)
	return len(keys.Meta{Min: values, Max: values}.Select(sorted)) > 0
}

func (r *Reader) decode(key []byte) []types.Value {
	values, err := r.codec.Decode(key)
	r.malformed = r.malformed || err != nil
	return values
}

// Walk visits the keys in the file's order, or in reverse, until visit returns false.
// It leaves out the NULL rows of a scalar key. The next visit overwrites ids, and
// visit must not use the reader.
func (r *Reader) Walk(descending bool, visit func(key []types.Value, ids []int64) (more bool)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	nth := func(i, count int) int {
		if descending {
			return count - 1 - i
		}
		return i
	}
	var ids []int64
	for n := range r.index.count {
		// A walk that stops early reads little, and a long one reads ahead.
		b := nth(n, r.index.count)
		ahead := span{first: b, last: b}
		if !descending {
			ahead.last = min(b+n, r.index.count-1)
		}
		data, err := r.dataBlock(b, []span{ahead}, n < cachedSpanBlocks)
		if err != nil {
			return err
		}
		for i := range data.count {
			key, value, ok := data.entry(nth(i, data.count))
			if ok {
				ids, ok = appendRows(ids[:0], value, r.footer.version)
			}
			values := r.decode(key)
			if r.malformed = r.malformed || !ok; r.malformed || !visit(values, ids) {
				return r.checked(nil)
			}
		}
	}
	return nil
}
