// Package columnar has what the formats share in turning stored values into vectors.
package columnar

import (
	"slices"
	"unsafe"
)

const (
	// Slack is spare room after a buffer, which lets kernels move short values in whole blocks.
	Slack = 2*BlockSize + 8
	// MaxPooled is the size above which a scratch buffer is dropped rather than kept for reuse.
	MaxPooled = 32 << 20
)

// Sized makes *buf n elements long, with arbitrary content, and returns it.
func Sized[T any](buf *[]T, n int) []T {
	if cap(*buf) < n {
		*buf = make([]T, n, n+n/4)
	}
	*buf = (*buf)[:n]
	return *buf
}

// Doubled makes room for n more elements, at least doubling the capacity if it has to move them.
func Doubled[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, max(n, cap(s)))
}

// BlockSize is what short strings are copied in: moving a fixed size is quicker than a call.
const BlockSize = 32

// CopyBlock moves halves, because the compiler turns a larger assignment into a call.
func CopyBlock(dst, src *[BlockSize]byte) {
	*(*[16]byte)(dst[:16]) = *(*[16]byte)(src[:16])
	*(*[16]byte)(dst[16:]) = *(*[16]byte)(src[16:])
}

// BlockAt returns the block at an offset, unchecked: the caller knows that it lies within the capacity of b.
func BlockAt(b []byte, offset int) *[BlockSize]byte {
	return (*[BlockSize]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), offset))
}
