package vec

import "paimonidx/core/internal/value/types"

// fixedKernels are the loops over fixed-width values, which depend on nothing but the width.
type fixedKernels interface {
	take(out, v *Vector, rows []int32)
	gather(out *Vector, parts []*Vector, refs []Ref)
	scatter(out *Vector, rows []int32, values *Vector)
	differ(x, y *Vector, differ []bool) bool
}

func kernelsFor(t *types.Type) fixedKernels {
	switch t.Width() {
	case 1:
		return kernelsOf[uint8]{}
	case 2:
		return kernelsOf[uint16]{}
	case 4:
		return kernelsOf[uint32]{}
	case 8:
		return kernelsOf[uint64]{}
	default:
		return kernelsOf[Int128]{}
	}
}

type kernelsOf[T Fixed] struct{}

func (kernelsOf[T]) take(out, v *Vector, rows []int32) {
	var zero T
	takeValues(Values[T](out), Values[T](v), rows, zero)
}

// takeValues sets into[i] to from[rows[i]], or to absent where the row is -1.
func takeValues[T Fixed](into, from []T, rows []int32, absent T) {
	into = into[:len(rows)]
	for i, row := range rows {
		if row >= 0 {
			into[i] = from[row]
		} else {
			into[i] = absent
		}
	}
}

func (kernelsOf[T]) gather(out *Vector, parts []*Vector, refs []Ref) {
	from := make([][]T, len(parts))
	for p, part := range parts {
		from[p] = Values[T](part)
	}
	var zero T
	into := Values[T](out)[:len(refs)]
	for i, ref := range refs {
		if ref.Part >= 0 {
			into[i] = from[ref.Part][ref.Row]
		} else {
			into[i] = zero
		}
	}
}

func (kernelsOf[T]) scatter(out *Vector, rows []int32, values *Vector) {
	into, from := Values[T](out), Values[T](values)[:len(rows)]
	for i, row := range rows {
		into[row] = from[i]
	}
}

func (kernelsOf[T]) differ(x, y *Vector, differ []bool) (found bool) {
	xs, ys := Values[T](x), Values[T](y)[:x.Len]
	for i := range xs {
		if null := x.IsNull(i); null != y.IsNull(i) || xs[i] != ys[i] && !null {
			differ[i], found = true, true
		}
	}
	return found
}
