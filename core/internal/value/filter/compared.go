package filter

import "paimonidx/core/internal/value/types"

// Compared returns those of Fields(e) whose values matter, and not just whether they are NULL.
func Compared(e Expr) (fields []types.Field) {
	if in, ok := e.(*In); ok && (len(in.Domain.Ranges) == 0 || in.Domain.Ranges[0] == everything) {
		return nil
	}
	if children(e) == nil {
		return Fields(e)
	}
	for _, child := range children(e) {
		fields = types.With(fields, Compared(child))
	}
	return fields
}
