package vec

import "bytes"

// Differ sets differ[i] wherever row i of x and of y differ bit for bit, and
// reports whether any does. NULL equals NULL. It never clears a flag.
func Differ(x, y *Vector, differ []bool) (found bool) {
	if x.Type.Width() > 0 {
		return kernelsFor(x.Type).differ(x, y, differ)
	}
	for i := range x.Len {
		if !sameRow(x, i, y, i) {
			differ[i], found = true, true
		}
	}
	return found
}

func sameRow(x *Vector, i int, y *Vector, j int) bool {
	if x.IsNull(i) || y.IsNull(j) {
		return x.IsNull(i) == y.IsNull(j)
	}
	if x.Type.IsBytes() {
		return bytes.Equal(x.Bytes(i), y.Bytes(j))
	}
	if !x.Type.IsNested() {
		width := x.Type.Width()
		return bytes.Equal(x.Data[i*width:][:width], y.Data[j*width:][:width])
	}
	xFrom, xTo := x.extent(i, i+1)
	yFrom, yTo := y.extent(j, j+1)
	if xTo-xFrom != yTo-yFrom {
		return false
	}
	for c, child := range x.Children {
		for k := range xTo - xFrom {
			if !sameRow(child, xFrom+k, y.Children[c], yFrom+k) {
				return false
			}
		}
	}
	return true
}
