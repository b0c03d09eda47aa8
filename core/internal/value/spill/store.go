package spill

import (
	"maps"
	"slices"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Store holds batches in numbered buckets: in memory up to a limit, and past it in a File.
// Load may run concurrently with itself, but not with Add.
type Store struct {
	types   []*types.Type
	limit   int64
	buckets map[int64]*bucket
	held    int64
	file    File
}

type bucket struct {
	spilled []extent // older than the batches in memory
	batches []vec.Batch
	size    int64
}

type extent struct{ offset, length int64 }

// New returns a store for batches of the given types that holds at most limit bytes in memory.
func New(ts []*types.Type, limit int64) *Store {
	return &Store{types: ts, limit: limit, buckets: map[int64]*bucket{}}
}

// Add appends a batch, which must live on the Go heap, to a bucket.
func (s *Store) Add(number int64, b vec.Batch) error {
	to := s.buckets[number]
	if to == nil {
		to = &bucket{}
		s.buckets[number] = to
	}
	const columnOverhead = 160
	size := b.Size()
	to.batches, to.size = append(to.batches, b), to.size+size
	if s.held += size + int64(len(b.Columns))*columnOverhead; s.held <= s.limit {
		return nil
	}
	return s.spill()
}

func (s *Store) spill() error {
	var data []byte
	for _, b := range s.buckets {
		if len(b.batches) == 0 {
			continue
		}
		all, err := concat(b.batches)
		if err != nil {
			return err
		}
		data = vec.AppendEncoded(data[:0], all)
		offset, err := s.file.Append(data)
		if err != nil {
			return err
		}
		b.batches, b.spilled = nil, append(b.spilled, extent{offset, int64(len(data))})
	}
	s.held = 0
	return nil
}

// Runs lists the buckets in ascending order, in runs that fit the limit together if they can.
func (s *Store) Runs() [][]int64 {
	var runs [][]int64
	var size int64
	for _, number := range slices.Sorted(maps.Keys(s.buckets)) {
		if size += s.buckets[number].size; runs == nil || size > s.limit {
			runs, size = append(runs, nil), s.buckets[number].size
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], number)
	}
	return runs
}

// Load returns the rows of some buckets that Runs listed, each bucket's in the order added.
func (s *Store) Load(numbers ...int64) (vec.Batch, error) {
	var batches []vec.Batch
	for _, number := range numbers {
		from := s.buckets[number]
		for _, e := range from.spilled {
			data := make([]byte, e.length)
			if err := s.file.ReadAt(data, e.offset); err != nil {
				return vec.Batch{}, err
			}
			b, err := vec.DecodeBatch(data, s.types)
			if err != nil {
				return vec.Batch{}, err
			}
			batches = append(batches, b)
		}
		batches = append(batches, from.batches...)
	}
	return concat(batches)
}

func concat(batches []vec.Batch) (vec.Batch, error) {
	if len(batches) == 1 {
		return batches[0], nil
	}
	return vec.ConcatBatches(nil, batches)
}

// Close frees the temporary file.
func (s *Store) Close() { s.file.Close() }
