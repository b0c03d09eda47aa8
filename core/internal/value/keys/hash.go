package keys

import (
	"math/bits"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/zeebo/xxh3"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

const (
	hashStep   = 512                // rows hashed at a time, so that they stay in the first-level cache
	nullHash   = 0x2545f4914f6cdd1d // stands in for a NULL's value
	goldenHash = 0x9e3779b97f4a7c15
)

// Hash fills out with a hash of each row. Rows that Match hash alike, in every process.
func Hash(columns []*vec.Vector, out []uint64) {
	if len(columns) > 0 {
		out = out[:columns[0].Len]
	}
	for start := 0; start < len(out); start += hashStep {
		hashRows(out[start:min(start+hashStep, len(out))], columns, start)
	}
}

// hashRows hashes at most hashStep rows from start on.
func hashRows(out []uint64, columns []*vec.Vector, start int) {
	var buffer [hashStep]int64
	values := buffer[:len(out)]
	clear(out)
	for _, v := range columns {
		digest(values, v, start)
		for i, n := range values {
			h := out[i] + goldenHash ^ uint64(n)
			h = (h ^ h>>32) * 0xd6e8feb86659fd93
			h = (h ^ h>>32) * 0xd6e8feb86659fd93
			out[i] = h ^ h>>32
		}
	}
}

// digest reduces each value to 64 bits that are equal where the values match.
func digest(out []int64, v *vec.Vector, start int) {
	if v.Type.IsBytes() {
		for i := range out {
			out[i] = int64(xxh3.Hash(v.Bytes(start + i)))
		}
	} else {
		ordinals(out, v, start)
	}
	switch {
	case v.Type.IsFloat():
		for i, rank := range out {
			if rank == negativeZero.Int() {
				out[i] = positiveZero.Int()
			}
		}
	case v.Type.Kind == types.Decimal:
		for i, d := range vec.Values[vec.Int128](v)[start:][:len(out)] {
			out[i] += int64(uint64(d.Hi^out[i]>>63) * goldenHash)
		}
	}
	if v.Nulls != nil {
		for i, null := range v.Nulls[start:][:len(out)] {
			if null {
				out[i] = nullHash
			}
		}
	}
}

// filteredFrom is the number of slots past which they outgrow the processor's
// cache, so that a Bloom filter, a sixteenth of their size, rejects a row sooner.
const filteredFrom = 1 << 17

// Table finds rows by key under Match equality. It is safe for concurrent use.
type Table struct {
	columns []*vec.Vector
	// A slot holds the high half of a key's hash above its last row plus one, or is zero.
	slots    []uint64
	shift    uint // of a hash, to get its first slot
	replaced []bool
	distinct int

	filter      *bloom.BloomFilter
	buildFilter sync.Once
}

// NewTable returns a table of the rows of columns, which it keeps.
func NewTable(columns []*vec.Vector) *Table {
	rows := columns[0].Len
	size := bits.Len(uint(rows)) + 1
	t := &Table{columns: columns, slots: make([]uint64, 1<<size), shift: uint(64 - size), replaced: make([]bool, rows)}
	var hashes [hashStep]uint64
	for start := 0; start < rows; start += hashStep {
		step := hashes[:min(hashStep, rows-start)]
		hashRows(step, columns, start)
		for i, h := range step {
			slot := t.slot(h, columns, start+i)
			if *slot == 0 {
				t.distinct++
			} else {
				t.replaced[uint32(*slot)-1] = true
			}
			*slot = h>>32<<32 | uint64(start+i+1)
		}
	}
	return t
}

// slot returns the slot that holds a row's key, or the empty one where it belongs.
func (t *Table) slot(hash uint64, columns []*vec.Vector, row int) *uint64 {
	for i := int(hash >> t.shift); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := t.slots[i]; s == 0 || (s^hash)>>32 == 0 && Match(t.columns, int(uint32(s))-1, columns, row) {
			return &t.slots[i]
		}
	}
}

// Distinct returns the last row of each key, ascending.
func (t *Table) Distinct() []int32 {
	rows := make([]int32, 0, t.distinct)
	for row, replaced := range t.replaced {
		if !replaced {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Find sets out[i] to the table's last row with the key of row i, or to -1.
func (t *Table) Find(columns []*vec.Vector, out []int32) {
	filtered := len(t.slots) > filteredFrom
	if filtered {
		t.buildFilter.Do(t.fillFilter)
	}
	var hashes [hashStep]uint64
	for start, rows := 0, columns[0].Len; start < rows; start += hashStep {
		step := hashes[:min(hashStep, rows-start)]
		hashRows(step, columns, start)
		found := 0
		for i, h := range step {
			row := int32(-1)
			if !filtered || t.mayHold(h) {
				row = int32(uint32(*t.slot(h, columns, start+i))) - 1
			}
			if out[start+i] = row; row >= 0 {
				found++
			}
		}
		// The filter only costs time while most rows match.
		filtered = len(t.slots) > filteredFrom && found < len(step)/2
	}
}

func (t *Table) fillFilter() {
	t.filter = bloom.New(uint(len(t.slots))*4, 2)
	for _, s := range t.slots {
		if s != 0 {
			for _, bit := range t.filterBits(s) {
				t.filter.BitSet().Set(uint(bit))
			}
		}
	}
}

func (t *Table) mayHold(hash uint64) bool {
	places := t.filterBits(hash)
	return t.filter.TestLocations(places[:])
}

// filterBits picks two bits of one word of the filter, from the half of a hash that slots keep.
func (t *Table) filterBits(hash uint64) [2]uint64 {
	hash = hash >> 32 << 32
	first := hash >> (t.shift - 2)
	return [2]uint64{first, first ^ hash>>32*goldenHash>>58}
}
