package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
)

// maxBound is the length to which the bounds of byte strings are cut in a file.
const maxBound = 64

// noRows is where merging starts. While a file is written, a NULL bound means that there is no value yet.
var noRows = types.Stats{Min: types.Null, Max: types.Null}

func mergeStats(a, b types.Stats) types.Stats {
	if a.Min.Null || !b.Min.Null && b.Min.Compare(a.Min) < 0 {
		a.Min = b.Min
	}
	if b.Max.Compare(a.Max) > 0 {
		a.Max = b.Max
	}
	a.Nulls, a.Rows = a.Nulls+b.Nulls, a.Rows+b.Rows
	return a
}

// wordBounds returns the least and the greatest of some values of type t.
func wordBounds(t *types.Type, words []int64) (low, high types.Value) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	if !t.IsFloat() {
		least, greatest = extremes(words)
		return types.IntValue(least), types.IntValue(greatest)
	}
	for _, word := range words {
		f := math.Float64frombits(uint64(word))
		if t.Kind == types.Float {
			f = float64(math.Float32frombits(uint32(word)))
		}
		rank := types.FloatRank(f)
		least, greatest = min(least, rank), max(greatest, rank)
	}
	return types.IntValue(least), types.IntValue(greatest)
}

func extremes(words []int64) (least, greatest int64) {
	least, greatest = words[0], words[0]
	for ; len(words) >= 4; words = words[4:] {
		least = min(least, min(words[0], words[1]), min(words[2], words[3]))
		greatest = max(greatest, max(words[0], words[1]), max(words[2], words[3]))
	}
	for _, word := range words {
		least, greatest = min(least, word), max(greatest, word)
	}
	return least, greatest
}

// stringBounds returns the least and the greatest of the strings from start up to end, whose data has slack.
func stringBounds(t *types.Type, values *columnar.Text, start, end int) (low, high types.Value) {
	if t.Kind == types.Decimal {
		low, high = decimalValue(values.At(start)), decimalValue(values.At(start))
		for i := start + 1; i < end; i++ {
			if v := decimalValue(values.At(i)); v.Compare(low) < 0 {
				low = v
			} else if v.Compare(high) > 0 {
				high = v
			}
		}
		return low, high
	}
	least, greatest := values.At(start), values.At(start)
	lowKey, highKey := sortPrefix(least), sortPrefix(least)
	for i := start + 1; i < end; i++ {
		value := values.At(i)
		if key := sortPrefix(value); key <= lowKey && bytes.Compare(value, least) < 0 {
			least, lowKey = value, key
		} else if key >= highKey && bytes.Compare(value, greatest) > 0 {
			greatest, highKey = value, key
		}
	}
	return types.BytesValue(string(least)), types.BytesValue(string(greatest))
}

// sortPrefix returns the first 8 bytes of a string that has slack, as a number that sorts as they do.
func sortPrefix(value []byte) uint64 {
	return bits.ReverseBytes64(binary.LittleEndian.Uint64(value[:8]) & keyMasks[min(len(value), 8)][0])
}

// appendBounds encodes statistics for the file. The result refers to the bytes appended to dst.
func (l *leaf) appendBounds(dst []byte, s types.Stats) ([]byte, format.Bounds) {
	if s.Min.Null {
		return dst, format.Bounds{Nulls: s.Nulls}
	}
	dst = columnar.Doubled(dst, 32) // so that an empty bound is not nil
	start := len(dst)
	dst = l.appendBound(dst, s.Min, false)
	middle := len(dst)
	dst = l.appendBound(dst, s.Max, true)
	return dst, format.Bounds{Min: dst[start:middle], Max: dst[middle:], Nulls: s.Nulls}
}

func (l *leaf) appendBound(dst []byte, v types.Value, upper bool) []byte {
	switch l.Physical {
	case format.ByteArray:
		return appendShortened(dst, v.Bytes, l.typ.IsText(), upper)
	case format.FixedBytes:
		return appendBigEndian(dst, v.Hi, v.Lo, int(l.Length))
	case format.Float:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(floatBound(v, upper))))
	case format.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(floatBound(v, upper)))
	default:
		return binary.LittleEndian.AppendUint64(dst, v.Lo)[:len(dst)+physicalWidth(l.Element)]
	}
}

// floatBound makes a bound of zero take in both zeros, as Parquet requires.
func floatBound(v types.Value, upper bool) float64 {
	switch f := v.Float(); {
	case f != 0:
		return f
	case upper:
		return 0
	default:
		return math.Copysign(0, -1)
	}
}

// appendBigEndian appends the last size bytes of a 128-bit number.
func appendBigEndian(dst []byte, high int64, low uint64, size int) []byte {
	var digits [16]byte
	binary.BigEndian.PutUint64(digits[:], uint64(high))
	binary.BigEndian.PutUint64(digits[8:], low)
	return append(dst, digits[16-size:]...)
}

// appendShortened appends a short bound for s: a prefix, whose last unit is raised if it is an upper bound.
// Text stays valid UTF-8. A string whose prefix cannot be raised is its own bound.
func appendShortened(dst []byte, s string, isText, upper bool) []byte {
	if len(s) <= maxBound {
		return append(dst, s...)
	}
	for end := maxBound; end >= 0; end-- {
		switch {
		case isText && !utf8.RuneStart(s[end]):
		case !upper:
			return append(dst, s[:end]...)
		case isText:
			if last, size := utf8.DecodeLastRuneInString(s[:end]); last != utf8.RuneError && utf8.ValidRune(last+1) {
				return utf8.AppendRune(append(dst, s[:end-size]...), last+1)
			}
		case end > 0 && s[end-1] < math.MaxUint8:
			return append(append(dst, s[:end-1]...), s[end-1]+1)
		}
	}
	return append(dst, s...)
}
