package columnar

import (
	"errors"
	"math"
	"slices"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Dictionary is the distinct values of part of a column.
type Dictionary struct {
	vec.Vector     // the Data of strings has Slack beyond its length
	longest    int // the size of its longest string
}

// ErrPosition means that a position lies outside its dictionary.
var ErrPosition = errors.New("a value is missing from its dictionary")

// NewDictionary takes over n values.
func NewDictionary(t *types.Type, n int, values *Values) *Dictionary {
	dict := &Dictionary{Vector: vec.Vector{Type: t, Len: n, Data: values.Fixed}}
	if values.Width == 0 {
		dict.Offsets, dict.Data = values.Text.Offsets, slices.Grow(values.Text.Data, Slack)
		for i := range n {
			dict.longest = max(dict.longest, len(dict.Bytes(i)))
		}
	}
	return dict
}

// Memory returns the bytes that the dictionary occupies.
func (dict *Dictionary) Memory() int64 { return int64(128 + cap(dict.Data) + 4*cap(dict.Offsets)) }

// GatherStrings adds the strings at some positions to out. It may refuse to let out grow beyond room.
func (dict *Dictionary) GatherStrings(out *Text, positions []uint32, room int64) error {
	if dict.longest > BlockSize || len(out.Data)+len(positions)*dict.longest > math.MaxInt32 {
		return dict.gatherLong(out, positions, room)
	}
	ends, dst, err := out.Extend(len(positions), len(positions)*dict.longest)
	if err != nil {
		return err
	}
	if !gatherShort(ends, dst, len(out.Data), dict.Offsets, dict.Data, positions) {
		return ErrPosition
	}
	out.FinishExtend()
	return nil
}

// gatherShort copies strings that fit a block to dst from end on, and reports whether
// every position was valid. Both dst and src have slack.
func gatherShort(ends []int32, dst []byte, end int, offsets []int32, src []byte, positions []uint32) bool {
	ends, starts := ends[:len(positions)], offsets[:len(offsets)-1]
	stops := offsets[1:][:len(starts)]
	for i, at := range positions {
		if uint(at) >= uint(len(starts)) {
			return false
		}
		from, to := int(starts[at]), int(stops[at])
		CopyBlock(BlockAt(dst, end), BlockAt(src, from))
		end += to - from
		ends[i] = int32(end)
	}
	return true
}

// gatherLong checks the room first, since one small page can stand for any number of bytes.
func (dict *Dictionary) gatherLong(out *Text, positions []uint32, room int64) error {
	size := 0
	for _, at := range positions {
		if int(at) >= dict.Len {
			return ErrPosition
		}
		size += int(dict.Offsets[at+1] - dict.Offsets[at])
	}
	if int64(len(out.Data)+size) > room {
		return vec.ErrTooLarge
	}
	ends, dst, err := out.Extend(len(positions), size)
	if err != nil {
		return err
	}
	end := len(out.Data)
	for i, at := range positions {
		end += copy(dst[end:], dict.Bytes(int(at)))
		ends[i] = int32(end)
	}
	out.FinishExtend()
	return nil
}
