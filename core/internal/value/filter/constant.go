package filter

// Everything is the filter that every row passes.
var Everything Expr = Const(true)

// IsConst reports whether e is the constant value.
func IsConst(e Expr, value bool) bool {
	c, ok := e.(Const)
	return ok && bool(c) == value
}
