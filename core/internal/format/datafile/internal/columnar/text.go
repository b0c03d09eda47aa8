package columnar

import (
	"math"

	"paimonidx/core/internal/value/vec"
)

// Text is a growing list of byte strings.
type Text struct {
	Offsets []int32 // one more than there are strings
	Data    []byte
}

// Reset empties the list. A new one needs it too.
func (t *Text) Reset() { t.Offsets, t.Data = append(t.Offsets[:0], 0), t.Data[:0] }

// Len returns the number of strings.
func (t *Text) Len() int { return len(t.Offsets) - 1 }

// At returns string i, without copying.
func (t *Text) At(i int) []byte { return t.Data[t.Offsets[i]:t.Offsets[i+1]] }

// Add adds a string.
func (t *Text) Add(value []byte) error {
	if len(t.Data)+len(value) > math.MaxInt32 {
		return vec.ErrTooLarge
	}
	t.Push(value)
	return nil
}

// Push is Add for a list that is known to stay small.
func (t *Text) Push(value []byte) {
	t.Data = append(t.Data, value...)
	t.Offsets = append(t.Offsets, int32(len(t.Data)))
}

// Extend adds n strings of at most size bytes in all. The caller stores their ends, writes their bytes
// from the old length of t.Data on in the returned buffer, which has slack, and then calls FinishExtend.
func (t *Text) Extend(n, size int) (ends []int32, data []byte, err error) {
	if len(t.Data)+size > math.MaxInt32 {
		return nil, nil, vec.ErrTooLarge
	}
	t.Data = Doubled(t.Data, size+Slack)
	t.Offsets = Doubled(t.Offsets, n)[:len(t.Offsets)+n]
	return t.Offsets[len(t.Offsets)-n:], t.Data[:cap(t.Data)], nil
}

// FinishExtend takes in the bytes that were written after Extend.
func (t *Text) FinishExtend() { t.Data = t.Data[:t.Offsets[t.Len()]] }

// AddRun adds the strings that lie between consecutive offsets in data.
func (t *Text) AddRun(offsets []int32, data []byte) error {
	run := data[offsets[0]:offsets[len(offsets)-1]]
	ends, dst, err := t.Extend(len(offsets)-1, len(run))
	if err != nil {
		return err
	}
	copy(dst[len(t.Data):], run)
	shift := int32(len(t.Data)) - offsets[0]
	for i, end := range offsets[1:] {
		ends[i] = end + shift
	}
	t.FinishExtend()
	return nil
}
