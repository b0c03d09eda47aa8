package bucket

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"

	"paimonidx/core/internal/base/errs"
)

// mostDynamic is how many buckets Java's index can number.
const mostDynamic = 32767

// Index assigns the key hashes of one partition to dynamic buckets. A bucket's
// hashes are kept as its index file has them:
//
//	hash hash …   4 bytes each, big-endian, in no order
type Index struct {
	target  int64
	most    int32
	capped  bool
	files   map[int32][]byte
	changed map[int32]bool
}

// NewIndex returns an empty index whose buckets take target hashes each. If most is
// positive, that many buckets take all the hashes.
func NewIndex(target, most int64) *Index {
	x := &Index{target: max(target, 1), most: mostDynamic, files: map[int32][]byte{}, changed: map[int32]bool{}}
	if x.capped = most > 0; x.capped {
		x.most = int32(min(most, mostDynamic))
	}
	return x
}

// Load adds the index file of a bucket. It keeps data and never changes it.
func (x *Index) Load(bucket int32, path string, data []byte) error {
	if len(data)%4 != 0 {
		return errs.Corrupt(path, "its %d bytes are not a list of hashes", len(data))
	}
	if earlier := x.files[bucket]; earlier != nil {
		data = slices.Concat(earlier, data)
	}
	x.files[bucket] = slices.Clip(data)
	return nil
}

// Assign replaces each hash by its bucket. A known hash keeps its own, and a new one
// goes to the first with room.
func (x *Index) Assign(hashes []int32) error {
	buckets := x.bucketsOf(hashes)
	var open int32
	for i, hash := range hashes {
		if hashes[i] = buckets[hash]; hashes[i] >= 0 {
			continue
		}
		for open < x.most && int64(len(x.files[open])/4) >= x.target {
			open++
		}
		bucket := open
		if open == x.most && !x.capped {
			return errs.Invalid("a partition has filled its %d buckets; raise dynamic-bucket.target-row-num", x.most)
		} else if open == x.most {
			bucket = int32(uint32(hash) % uint32(x.most))
		}
		x.files[bucket], x.changed[bucket] = binary.BigEndian.AppendUint32(x.files[bucket], uint32(hash)), true
		hashes[i], buckets[hash] = bucket, bucket
	}
	return nil
}

// bucketsOf returns the bucket of each of hashes, or -1. One pass over the files costs
// less than a table of them all, for a write is mostly the smaller.
func (x *Index) bucketsOf(hashes []int32) map[int32]int32 {
	buckets := make(map[int32]int32, len(hashes))
	// A bit for each sought hash spares nearly every stored one the map.
	sought := make([]uint64, 1<<max(bits.Len(uint(len(hashes))), 9))
	mask := uint32(len(sought) - 1)
	for _, hash := range hashes {
		buckets[hash] = -1
		sought[uint32(hash)>>6&mask] |= 1 << (hash & 63)
	}
	for bucket, data := range x.files {
		for ; len(data) >= 4; data = data[4:] {
			hash := binary.BigEndian.Uint32(data)
			if sought[hash>>6&mask]>>(hash&63)&1 != 0 && buckets[int32(hash)] < 0 {
				buckets[int32(hash)] = bucket
			}
		}
	}
	return buckets
}

// Len returns the number of hashes.
func (x *Index) Len() (n int) {
	for _, data := range x.files {
		n += len(data) / 4
	}
	return n
}

// Changed returns the buckets that gained a hash, ascending.
func (x *Index) Changed() []int32 { return slices.Sorted(maps.Keys(x.changed)) }

// File returns the content of a bucket's index file.
func (x *Index) File(bucket int32) []byte { return x.files[bucket] }

// Owners returns the bucket of each hash, and whether none has two.
func (x *Index) Owners() (owners map[int32]int32, distinct bool) {
	owners, distinct = map[int32]int32{}, true
	for bucket, data := range x.files {
		for word := range slices.Chunk(data, 4) {
			hash := int32(binary.BigEndian.Uint32(word))
			other, listed := owners[hash]
			owners[hash], distinct = bucket, distinct && (!listed || other == bucket)
		}
	}
	return owners, distinct
}
