package fileindex

import (
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/format/roaringbytes"
)

var (
	errLayout = errors.New("its parts do not fit together")
	errRows   = errors.New("its sets do not match the data file's rows")
)

// cursor reads bytes that may be damaged. Once it has failed, it returns zeros.
type cursor struct {
	data   []byte
	at     int
	failed bool
}

func (c *cursor) require(holds bool) { c.failed = c.failed || !holds }

func (c *cursor) done() bool { return !c.failed && c.at == len(c.data) }

func (c *cursor) bytes(n int) []byte {
	if c.require(n >= 0 && n <= len(c.data)-c.at); c.failed {
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

// signed reads a number of n bytes.
func (c *cursor) signed(n int) (x int64) {
	for _, b := range c.bytes(n) {
		x = x<<8 | int64(b)
	}
	return x << (64 - 8*n) >> (64 - 8*n)
}

func (c *cursor) int() int { return int(c.signed(4)) }

func (c *cursor) byte() int { return int(c.signed(1)) }

// count reads the length of a list, which the bytes that are left must be able to hold.
func (c *cursor) count() int {
	n := c.int()
	if c.require(n >= 0 && n <= len(c.data)-c.at); c.failed {
		return 0
	}
	return n
}

func (c *cursor) utf() string { return string(c.bytes(int(uint16(c.signed(2))))) }

// set reads a set of positions below rows.
func (c *cursor) set(rows int) *roaring.Bitmap {
	set, rest, err := roaringbytes.Cut(c.data[c.at:])
	if c.require(err == nil && (set.IsEmpty() || int(set.Maximum()) < rows)); c.failed {
		return roaring.New()
	}
	c.at = len(c.data) - len(rest)
	return set
}

func appendInts(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		dst = big.AppendUint32(dst, uint32(n))
	}
	return dst
}

func appendSet(dst []byte, set *roaring.Bitmap) []byte {
	set.RunOptimize()
	data, _ := set.ToBytes() // writing to memory cannot fail
	return append(dst, data...)
}
