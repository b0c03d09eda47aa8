package aggregate

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// operation computes with two numbers that are not NULL. Its result may be.
type operation func(x, y types.Value) (types.Value, error)

func (op operation) fold(acc, next Value) (Value, error) {
	result, err := op(acc.Scalar(), next.Scalar())
	if err != nil || result.Null {
		return Value{}, err
	}
	return acc.become(made{number: result}), nil
}

func (f *Function) defineArithmetic(t *types.Type, o fieldOptions) {
	f.Fallible = !t.IsFloat()
	// A product of decimals rounds, and a wide sum that overflows to NULL starts again.
	f.Associative = t.IsInteger() || t.Kind == types.Decimal && t.Precision <= 18 && f.name == "sum"
	if t.IsFloat() {
		f.Rounding = rounding(t, f.name == "sum")
	}
	if f.name == "product" {
		n := numbers{t, !o.flag(options.ProductFails)}
		f.add, f.retract = skippingNulls(operation(n.multiply).fold), unlessNull(operation(n.divide).fold)
		return
	}
	n := numbers{t, !o.flag(options.SumFails)}
	var zero types.Value
	if t.IsFloat() {
		zero = types.FloatValue(math.Copysign(0, -1)) // so that subtracting from it negates a zero too
	}
	subtract := unlessNull(operation(n.subtract).fold)
	f.add = skippingNulls(operation(n.add).fold)
	f.retract = func(acc, gone Value) (Value, error) {
		if acc.IsNull() && !gone.IsNull() {
			acc = acc.become(made{number: zero})
		}
		return subtract(acc, gone)
	}
}

// rounding allows each operation one unit in the last place: of a product's result, or of a sum's terms together.
func rounding(t *types.Type, sums bool) func(result float64, operands []float64) float64 {
	unit := 0x1p-52
	if t.Kind == types.Float {
		unit = 0x1p-23
	}
	return func(result float64, operands []float64) float64 {
		size := math.Abs(result)
		for i := 0; sums && i < len(operands); i++ {
			size += math.Abs(operands[i])
		}
		return float64(len(operands)) * unit * min(size, math.MaxFloat64)
	}
}

// numbers is the arithmetic of one type.
type numbers struct {
	*types.Type
	wraps bool // an integer that overflows, and a short decimal may outgrow its precision
}

// float rounds to the type. A double has enough digits that rounding twice does no harm.
func (n numbers) float(f float64) (types.Value, error) {
	if n.Kind == types.Float {
		f = float64(float32(f))
	}
	return types.FloatValue(f), nil
}

func (n numbers) add(x, y types.Value) (types.Value, error) {
	if n.IsFloat() {
		return n.float(x.Float() + y.Float())
	}
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	return n.checkSum(types.Value{Hi: x.Hi + y.Hi + int64(carry), Lo: lo})
}

func (n numbers) subtract(x, y types.Value) (types.Value, error) {
	if n.IsFloat() {
		return n.float(x.Float() - y.Float())
	}
	lo, borrow := bits.Sub64(x.Lo, y.Lo, 0)
	return n.checkSum(types.Value{Hi: x.Hi - y.Hi - int64(borrow), Lo: lo})
}

// checkSum fits a sum to the type. As in Java, a decimal of more than 18 digits overflows
// to NULL. A sum that wraps around 128 bits still has too many.
func (n numbers) checkSum(sum types.Value) (types.Value, error) {
	width := n.Width()
	switch {
	case n.Kind != types.Decimal:
	case n.Precision > 18:
		return n.decimal(sum.Big()), nil
	case !n.wraps && !n.holds(sum):
		return sum, n.overflow()
	case n.Precision > 9:
		width = 8
	default:
		width = 4 // as Parquet stores it
	}
	unused := 64 - 8*width
	wrapped := types.IntValue(sum.Int() << unused >> unused)
	if sum != wrapped && (!n.wraps || n.Kind == types.Decimal) {
		return sum, n.overflow()
	}
	return wrapped, nil
}

// holds reports whether a value is within the precision of a decimal of at most 18 digits.
func (n numbers) holds(v types.Value) bool {
	limit := int64(math.Pow10(n.Precision)) // exact up to 10^22
	return -limit < v.Int() && v.Int() < limit
}

func (n numbers) overflow() error { return fmt.Errorf("the result overflows %s", n.Nullable()) }

func (n numbers) multiply(x, y types.Value) (types.Value, error) {
	if n.IsFloat() {
		return n.float(x.Float() * y.Float())
	}
	product := new(big.Int).Mul(x.Big(), y.Big())
	if n.Kind == types.Decimal {
		return n.decimal(roundedQuotient(product, powerOfTen(n.Scale))), nil
	}
	return n.integer(product)
}

func (n numbers) divide(x, y types.Value) (types.Value, error) {
	if n.IsFloat() {
		return n.float(x.Float() / y.Float())
	}
	dividend, divisor := x.Big(), y.Big()
	if divisor.Sign() == 0 {
		return x, errors.New("a zero cannot be retracted")
	}
	if n.Kind != types.Decimal {
		return n.integer(dividend.Quo(dividend, divisor))
	}
	if _, exact := new(big.Rat).SetFrac(dividend, divisor).FloatPrec(); !exact {
		return x, errors.New("retracting the value leaves no exact decimal")
	}
	return n.decimal(roundedQuotient(dividend.Mul(dividend, powerOfTen(n.Scale)), divisor)), nil
}

func (n numbers) integer(x *big.Int) (types.Value, error) {
	if !x.IsInt64() && !n.wraps {
		return types.Null, n.overflow()
	}
	return n.checkSum(types.IntValue(int64(lowWord(x))))
}

// decimal returns the value with these unscaled digits, or NULL if they are too many.
func (n numbers) decimal(x *big.Int) types.Value {
	if x.CmpAbs(powerOfTen(n.Precision)) >= 0 {
		return types.Null
	}
	return types.Value{Hi: new(big.Int).Rsh(x, 64).Int64(), Lo: lowWord(x)}
}

// lowWord returns the last 64 bits of x in two's complement.
func lowWord(x *big.Int) uint64 {
	return new(big.Int).And(x, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// roundedQuotient rounds half away from zero.
func roundedQuotient(x, y *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(x, y, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(y) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(x.Sign()*y.Sign())))
	}
	return quotient
}
