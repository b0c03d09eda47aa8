package expr

import (
	"errors"
	"math"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var (
	errOverflow = errors.New("overflow")
	errDivision = errors.New("division by zero")
)

// apply returns the value that kernel makes of the vectors of args.
func apply(t *types.Type, args []*Value, kernel func(in []*vec.Vector) (*vec.Vector, error)) *Value {
	return &Value{Type: t, Eval: func(r Rows) (*vec.Vector, error) {
		in := make([]*vec.Vector, len(args))
		for i, arg := range args {
			var err error
			if in[i], err = arg.Eval(r); err != nil {
				return nil, err
			}
		}
		return kernel(in)
	}}
}

// then is apply with one argument.
func then(x *Value, t *types.Type, kernel func(*vec.Vector) (*vec.Vector, error)) *Value {
	return apply(t, []*Value{x}, func(in []*vec.Vector) (*vec.Vector, error) { return kernel(in[0]) })
}

// anyNull flags the rows in which one of the vectors is NULL.
func anyNull(in ...*vec.Vector) (nulls []bool) {
	for _, v := range in {
		switch {
		case v.Nulls == nil:
		case nulls == nil:
			nulls = v.Nulls
		default:
			both := make([]bool, v.Len)
			for i := range both {
				both[i] = nulls[i] || v.Nulls[i]
			}
			nulls = both
		}
	}
	return nulls
}

// eachRow fills a fixed-width vector. It is NULL, and value is not asked, where an input is NULL.
func eachRow[R vec.Fixed](t *types.Type, in []*vec.Vector, value func(row int) (R, error)) (*vec.Vector, error) {
	values, nulls := make([]R, in[0].Len), anyNull(in...)
	for row := range values {
		if nulls != nil && nulls[row] {
			continue
		}
		var err error
		if values[row], err = value(row); err != nil {
			return nil, &vec.RowError{Row: row, Reason: err.Error()}
		}
	}
	out := vec.Of(t, values)
	out.Nulls = nulls
	return out, nil
}

func unary[X, R vec.Fixed](t *types.Type, x *Value, f func(X) (R, error)) *Value {
	return apply(t, []*Value{x}, func(in []*vec.Vector) (*vec.Vector, error) {
		xs := vec.Values[X](in[0])
		return eachRow(t, in, func(row int) (R, error) { return f(xs[row]) })
	})
}

func binary[X, Y, R vec.Fixed](t *types.Type, args []*Value, f func(X, Y) (R, error)) *Value {
	return apply(t, args, func(in []*vec.Vector) (*vec.Vector, error) {
		xs, ys := vec.Values[X](in[0]), vec.Values[Y](in[1])
		return eachRow(t, in, func(row int) (R, error) { return f(xs[row], ys[row]) })
	})
}

// textual returns the text or bytes that write appends for each row in which no argument is NULL.
func textual(t *types.Type, args []*Value, write func(dst []byte, in []*vec.Vector, row int) []byte) *Value {
	return apply(t, args, func(in []*vec.Vector) (*vec.Vector, error) {
		out := &vec.Vector{Type: t, Len: in[0].Len, Nulls: anyNull(in...), Offsets: make([]int32, in[0].Len+1)}
		for row := range out.Len {
			if !out.IsNull(row) {
				out.Data = write(out.Data, in, row)
			}
			if len(out.Data) > math.MaxInt32 {
				return nil, vec.ErrTooLarge
			}
			out.Offsets[row+1] = int32(len(out.Data))
		}
		return out, nil
	})
}
