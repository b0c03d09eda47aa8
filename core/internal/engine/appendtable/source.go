package appendtable

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/budget"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// sourceRow numbers the rows of a source, for error messages.
var sourceRow = types.Field{ID: -1, Name: "row", Type: types.RowID.Type}

// hashBuckets is how finely a source that exceeds memory is divided.
const hashBuckets = 1024

// source is the rows of an upsert, kept so that it can be planned again. One that
// exceeds memory is divided by the hash of its keys, so equal keys stay together.
type source struct {
	*spill.Store
	fields []types.Field // the caller's columns, then sourceRow
	key    []types.Field
	strict bool // a repeated key is an error
	memory budget.Limit
}

func readSource(ctx context.Context, in *input.Input, rows array.RecordReader, u input.Upsert, memory budget.Limit) (*source, error) {
	limit := memory.Rows()
	s := &source{fields: append(slices.Clip(in.Fields), sourceRow), key: u.Key, strict: u.Strict, memory: memory}
	s.Store = spill.New(types.TypesOf(s.fields), limit)
	var whole []vec.Batch // while the source may yet fit
	var size int64
	err := in.Each(ctx, rows, func(b vec.Batch, release func()) (err error) {
		defer release()
		numbers := make([]int64, b.Len)
		for i := range numbers {
			numbers[i] = in.Rows() - int64(b.Len-i)
		}
		b.Columns = append(b.Columns, vec.Of(sourceRow.Type, numbers))
		if size += b.Size(); size <= limit {
			b, err = vec.ConcatBatches(nil, []vec.Batch{b})
			whole = append(whole, b)
			return err
		}
		for _, b := range append(whole, b) {
			if err := s.scatter(b); err != nil {
				return err
			}
		}
		whole = nil
		return nil
	})
	for i := 0; i < len(whole) && err == nil; i++ {
		err = s.Add(0, whole[i])
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) scatter(b vec.Batch) error {
	hashes := make([]uint64, b.Len)
	keys.Hash(pick(b, s.fields, s.key), hashes)
	var rows [hashBuckets][]int32
	for row, hash := range hashes {
		// Mixing again keeps a bucket's keys from sharing the bits that a hash table uses.
		bucket := hash * 0x9e3779b97f4a7c15 >> 32 % hashBuckets
		rows[bucket] = append(rows[bucket], int32(row))
	}
	for bucket, rows := range rows {
		if rows == nil {
			continue
		}
		part, err := vec.TakeBatch(nil, b, rows)
		if err == nil {
			err = s.Add(int64(bucket), part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// load returns the rows of a run of buckets, and their keys. Where repeats of a key
// have made a bucket exceed memory, it leaves out those that cannot matter.
func (s *source) load(run []int64) (vec.Batch, *query.KeySet, error) {
	var parts []vec.Batch
	size, room := int64(0), s.memory.Rows()/2
	err := s.Each(run, func(b vec.Batch) error {
		if vec.Reclaim(s.memory); size > room {
			kept, err := s.withoutRepeats(parts)
			if err != nil {
				return err
			}
			parts, size, room = []vec.Batch{kept}, kept.Size(), max(room, 2*kept.Size())
		}
		parts, size = append(parts, b), size+b.Size()
		return nil
	})
	if err != nil {
		return vec.Batch{}, nil, err
	}
	b := parts[0]
	if len(parts) > 1 {
		if b, err = vec.ConcatBatches(nil, parts); err != nil {
			return b, nil, err
		}
	}
	return b, query.NewKeySet(s.key, pick(b, s.fields, s.key)), nil
}

// withoutRepeats keeps the last row of each key or, if a repeat is an error, the first two, which it names.
func (s *source) withoutRepeats(parts []vec.Batch) (vec.Batch, error) {
	b, err := vec.ConcatBatches(nil, parts)
	if err != nil {
		return b, err
	}
	key, last, seen := pick(b, s.fields, s.key), make([]int32, b.Len), make([]int32, b.Len)
	keys.NewTable(key).Find(key, last)
	var kept []int32
	for row, same := range last {
		if seen[same]++; s.strict && seen[same] <= 2 || !s.strict && int(same) == row {
			kept = append(kept, int32(row))
		}
	}
	return vec.TakeBatch(nil, b, kept)
}

// refuseRepeats names the first key that occurs twice in the source, whichever run it is in.
func (s *source) refuseRepeats() (refusal error) {
	earliest := int64(math.MaxInt64)
	for _, run := range s.Runs() {
		b, set, err := s.load(run)
		if err != nil {
			return err
		}
		if number, err := firstRepeat(set, vec.Values[int64](b.Columns[len(b.Columns)-1])); err != nil && number < earliest {
			earliest, refusal = number, err
		}
	}
	return refusal
}

// firstRepeat returns the lowest number of a row whose key occurs again, and the error that names it.
func firstRepeat(set *query.KeySet, numbers []int64) (int64, error) {
	last := make([]int32, len(numbers))
	set.Find(set.Columns, last)
	first := -1
	for row, same := range last {
		if int(same) != row && (first < 0 || numbers[row] < numbers[first]) {
			first = row
		}
	}
	if first < 0 {
		return 0, nil
	}
	second := first + 1 + slices.Index(last[first+1:], last[first])
	return numbers[first], errs.Invalid("duplicate key (%s) in rows %d and %d of the data; remove one, or let the last win "+
		`with duplicates="last"`, input.FormatKey(set.Fields, set.Columns, first), numbers[first], numbers[second])
}
