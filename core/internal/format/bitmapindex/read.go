package bitmapindex

import (
	"context"
	"math"
	"slices"
	"sort"
	"sync"
	"unsafe"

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
	codec  *keys.Codec
	*dictionary
}

// dictionary is all the keys of a file; a bitmap index has few. It is cached. pypaimon
// orders them by their bytes and Java by value, and no file says which, so we sort them.
type dictionary struct {
	footer  footer
	entries []entry // in file order
	sorted  []*entry
	size    int64 // of the keys' row sets
}

type entry struct {
	key  [1]types.Value
	rows sortedfile.Handle
}

// cachedBytes is the most that one query adds to the cache.
const cachedBytes = 8 << 20

// Open opens a file whose keys c describes.
func Open(ctx context.Context, fs storage.FS, path string, size int64, c *keys.Codec) (*Reader, error) {
	r := &Reader{codec: c}
	if err := r.source.Open(ctx, fs, path, size); err != nil {
		return nil, err
	}
	d, err := cache.Load(cache.Key{File: r.source.File().ID(), Part: int64(c.Types()[0].Kind)}, r.readDictionary)
	if err != nil {
		r.Close()
		return nil, err
	}
	r.dictionary = d
	return r, nil
}

func (r *Reader) readDictionary() (*dictionary, int64, error) {
	f, blocks, err := r.readIndex()
	if err != nil {
		return nil, 0, err
	}
	d, memory := &dictionary{footer: f}, int64(0)
	add := func(key []byte, h sortedfile.Handle) bool {
		values, err := r.codec.Decode(key)
		if err == nil {
			d.entries = append(d.entries, entry{[1]types.Value(values), h})
			d.size, memory = d.size+h.Size, memory+int64(len(key))+int64(unsafe.Sizeof(entry{}))+8
		}
		return err == nil && len(d.entries) <= f.keys
	}
	for i := range blocks {
		body, err := r.part(blocks[i:])
		if err != nil {
			return nil, 0, err
		}
		if !parseList(body, add) {
			return nil, 0, r.source.Corrupt("its dictionary is malformed, or does not fit the index's column type")
		}
	}
	if len(d.entries) != f.keys || d.size > r.source.File().Size() {
		return nil, 0, r.source.Corrupt("its footer and its dictionary disagree")
	}
	d.sorted = make([]*entry, len(d.entries))
	for i := range d.entries {
		d.sorted[i] = &d.entries[i]
	}
	slices.SortFunc(d.sorted, func(x, y *entry) int { return x.key[0].Compare(y.key[0]) })
	return d, memory, nil
}

// readIndex returns the footer and the dictionary blocks.
func (r *Reader) readIndex() (f footer, blocks []sortedfile.Want, err error) {
	tail, err := r.source.Footer(footerSize)
	if err != nil {
		return f, nil, err
	}
	f, ok := parseFooter(tail)
	if !ok {
		return f, nil, r.source.Corrupt("it does not end as a bitmap index file of Paimon 2 does")
	}
	if f.version != version {
		return f, nil, errs.Unsupported("%s is a bitmap index file of version %d; only version %d can be read",
			r.source.File().Path(), f.version, version)
	}
	body, err := r.source.Own(sortedfile.Want{Handle: f.index})
	if err == nil && !parseList(body, func(_ []byte, h sortedfile.Handle) bool {
		blocks = append(blocks, sortedfile.Want{Handle: h})
		return true
	}) {
		err = r.source.Corrupt("its block index is malformed")
	}
	return f, blocks, err
}

// part returns the first of the wanted parts. If it must be read, the next ones are too.
func (r *Reader) part(wants []sortedfile.Want) ([]byte, error) {
	if data, held := r.source.Held(wants[0].Handle); held {
		return data, r.source.Err()
	}
	batch := r.source.NewBatch(wants[0])
	for i := 1; i < len(wants) && !batch.Full(); i++ {
		batch.Add(wants[i])
	}
	return batch.Read()
}

// Close releases the file.
func (r *Reader) Close() { r.source.Close() }

// SinglePass promises one Find or Walk only, which makes no difference to this format.
func (r *Reader) SinglePass() {}

// Blocks returns the number of blocks and row sets that this reader has read from the file.
func (r *Reader) Blocks() int64 { return r.source.Blocks() }

// rowSets returns the row sets of sorted intervals, and their size.
func (r *Reader) rowSets(sorted []keys.Interval) (sets []sortedfile.Want, size int64) {
	add := func(h sortedfile.Handle) {
		size += h.Size
		sets = append(sets, sortedfile.Want{Handle: h, Bare: true, Cache: size <= cachedBytes})
	}
	if keys.WantNulls(sorted) {
		add(r.footer.nulls)
	}
	rest := r.sorted
	for _, iv := range sorted {
		above := keys.Interval{Lo: iv.Lo, LoOpen: iv.LoOpen}
		rest = rest[sort.Search(len(rest), func(i int) bool { return above.Contains(rest[i].key[:]) }):]
		for ; len(rest) > 0 && iv.Contains(rest[0].key[:]); rest = rest[1:] {
			add(rest[0].rows)
		}
	}
	return sets, size
}

// Find appends the ids of the rows in sorted, disjoint intervals, in no order.
func (r *Reader) Find(sorted []keys.Interval, ids []int64) (_ []int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sets, _ := r.rowSets(sorted)
	for i := 0; i < len(sets) && err == nil; i++ {
		ids, err = r.appendRows(ids, sets[i:])
	}
	return ids, err
}

// appendRows appends the ids of the first row set.
func (r *Reader) appendRows(ids []int64, sets []sortedfile.Want) ([]int64, error) {
	data, err := r.part(sets)
	if err != nil {
		return nil, err
	}
	if ids, err = roaringbytes.AppendIDs(ids, data); err != nil {
		return nil, r.source.Corrupt("the rows at offset %d: %w", sets[0].Offset, err)
	}
	return ids, nil
}

// Estimate returns about how many ids Find would give, of a file with that many rows,
// from the sizes of the row sets.
func (r *Reader) Estimate(sorted []keys.Interval, fileRows int64) (int64, error) {
	_, size := r.rowSets(sorted)
	return int64(math.Ceil(float64(size) / float64(max(r.size+r.footer.nulls.Size, 1)) * float64(fileRows))), nil
}

// Walk visits the keys in the file's order, or in reverse, until visit returns false.
// It leaves out the NULL rows. The next visit overwrites ids, and visit must not use the reader.
func (r *Reader) Walk(descending bool, visit func(key []types.Value, ids []int64) (more bool)) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := slices.Clone(r.entries)
	if descending {
		slices.Reverse(entries)
	}
	sets := make([]sortedfile.Want, len(entries))
	for i, e := range entries {
		sets[i] = sortedfile.Want{Handle: e.rows, Bare: true}
	}
	var ids []int64
	for i := range entries {
		if ids, err = r.appendRows(ids[:0], sets[i:]); err != nil || !visit(entries[i].key[:], ids) {
			break
		}
	}
	return err
}
