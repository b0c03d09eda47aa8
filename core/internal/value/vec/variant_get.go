package vec

import (
	"math"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/variant"
)

// VariantGet returns the part of each row of a VARIANT that lies at a path, as the type to: a scalar or VARIANT.
// The result is NULL where there is no such part, and where it is the variant's null and to is a scalar.
// A part that cannot be cast is NULL too if orNull is set, and else an error.
func VariantGet(v *Vector, path variant.Path, to *types.Type, orNull bool) (*Vector, error) {
	find := func(row int) (variant.Metadata, variant.Value) {
		if v.IsNull(row) {
			return nil, nil
		}
		metadata, value := v.variantAt(row)
		return metadata, path.Find(metadata, value)
	}
	if to.IsVariant() {
		return buildVariants(to, v.Len, false, func(b *variant.Builder, row int) (bool, error) {
			metadata, part := find(row)
			if part != nil {
				b.Copy(metadata, part)
			}
			return part != nil, nil
		})
	}
	out, nulls := &Vector{Type: to, Len: v.Len, Data: (*Arena)(nil).Bytes(v.Len * to.Width())}, make([]bool, v.Len)
	if to.IsBytes() {
		out.Offsets = make([]int32, v.Len+1)
	}
	for row := range v.Len {
		value, ok := types.Null, true
		metadata, part := find(row)
		if part != nil && !part.IsNull() {
			value, ok = castVariant(metadata, part, to)
		}
		switch {
		case !ok && !orNull:
			const longest = 60
			return nil, errs.Invalid("the VARIANT value %.*s cannot be cast to %s; try_variant_get gives NULL for such values",
				longest, variant.AppendJSON(nil, metadata, part, longest), to)
		case !ok:
			value = types.Null
		case len(out.Data)+len(value.Bytes) > math.MaxInt32:
			return nil, ErrTooLarge
		}
		nulls[row] = value.Null
		out.set(row, value)
	}
	out.Nulls = ifAny(nulls)
	return out, nil
}

// castVariant casts as Spark does: a fraction is cut off an integer and rounded in a decimal, but nothing may overflow.
func castVariant(metadata variant.Metadata, part variant.Value, to *types.Type) (types.Value, bool) {
	if !part.IsScalar() {
		if !to.IsText() {
			return types.Null, false
		}
		return types.BytesValue(string(variant.AppendJSON(nil, metadata, part, math.MaxInt32))), true
	}
	switch from, value := part.Scalar(); {
	case to.IsText():
		return types.BytesValue(variant.ScalarText(from, value)), true
	case to.IsBytes():
		return value, from.IsBytes()
	case from.IsText():
		value, ok := parseAs(strings.TrimSpace(value.Bytes), to)
		return value, ok && !value.Null
	case isNumeric(from) || from.Kind == types.Boolean:
		return castNumber(from, value, to)
	case (from.Kind == types.Date || from.IsTimestamp()) && (to.Kind == types.Date || to.IsTimestamp()):
		ticks, fits, _ := changeUnit(value.Int(), ticksPerDay(from), ticksPerDay(to))
		return types.IntValue(ticks), fits
	default:
		return types.Null, false
	}
}

func castNumber(from *types.Type, v types.Value, to *types.Type) (types.Value, bool) {
	if from.IsFloat() {
		return castFloat(v.Float(), 8*from.Width(), to)
	}
	x := Int128{Lo: v.Lo, Hi: v.Hi}
	switch {
	case to.Kind == types.Boolean:
		return booleanValue(x != Int128{}), true
	case to.Kind == types.Decimal:
		r := rescale(x, from.Scale, to)
		return types.Value{Hi: r.value.Hi, Lo: r.value.Lo}, r.fits
	case to.IsFloat():
		f, _ := decimalToFloat(x, from.Scale, to)
		return types.FloatValue(f), true
	case !to.IsInteger():
		return types.Null, false
	}
	n, small := x.int64()
	if small && from.Scale <= maxInt64Digits {
		n /= pow10(from.Scale)
	} else {
		whole := x.big()
		n, small = whole.Quo(whole, bigPow10(from.Scale)).Int64(), whole.IsInt64()
	}
	return types.IntValue(n), small && fitsWidth(n, to.Width())
}

func castFloat(f float64, bits int, to *types.Type) (types.Value, bool) {
	switch {
	case to.Kind == types.Boolean:
		return booleanValue(f != 0), true
	case to.IsFloat():
		return types.FloatValue(f), true
	case to.IsInteger():
		n, fits := wholeFloat(math.Trunc(f))
		return types.IntValue(n), fits && fitsWidth(n, to.Width())
	case to.Kind == types.Decimal && math.Abs(f) <= math.MaxFloat64:
		r := rescaleFloat(f, bits, to)
		return types.Value{Hi: r.value.Hi, Lo: r.value.Lo}, r.fits
	default:
		return types.Null, false
	}
}

func booleanValue(b bool) types.Value {
	if b {
		return types.IntValue(1)
	}
	return types.IntValue(0)
}
