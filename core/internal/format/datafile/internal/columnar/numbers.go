package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// ErrMisfit marks the errors of a file that may be well formed, but disagrees with the table's schema.
var ErrMisfit = errors.New("does not fit")

// Mismatch is the error for a column that is stored as some other type than the table's.
func Mismatch(t *types.Type) error { return fmt.Errorf("its stored type %w %v", ErrMisfit, t) }

// OutOfRange is the error for a stored value that its type cannot hold.
func OutOfRange(t *types.Type) error {
	if t.IsTimestamp() && t.TicksPerSecond() == 1e9 {
		return errs.Unsupported("a %v value lies outside the years 1677 to 2262, which 64 bits of nanoseconds hold", t)
	}
	return fmt.Errorf("a value %w %v", ErrMisfit, t)
}

// BigEndianDecimal reads a two's-complement number of any length, and reports whether it fits.
func BigEndianDecimal(b []byte) (vec.Int128, bool) {
	if len(b) == 0 {
		return vec.Int128{}, false
	}
	sign := int64(int8(b[0])) >> 7
	if n := len(b); n > 8 && n <= 16 {
		high := int64(binary.BigEndian.Uint64(b)) >> (8 * (16 - n))
		return vec.Int128{Lo: binary.BigEndian.Uint64(b[n-8:]), Hi: high}, true
	}
	v := vec.Int128{Lo: uint64(sign), Hi: sign}
	for _, digit := range b {
		if v.Hi>>55 != sign {
			return v, false
		}
		v = vec.Int128{Lo: v.Lo<<8 | uint64(digit), Hi: v.Hi<<8 | int64(v.Lo>>56)}
	}
	return v, true
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(v, by int64) (quotient, remainder int64) {
	quotient, remainder = v/by, v%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}
