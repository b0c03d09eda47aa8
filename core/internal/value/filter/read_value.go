package filter

import (
	"unicode/utf8"

	"paimonidx/core/internal/value/types"
)

// ReadValue reads text as a cast of it to the scalar type t does. It reports false if t lacks that
// very value, but for a float, which is the nearest.
func ReadValue(text string, t *types.Type) (types.Value, bool) {
	l, err := literal{family: textFamily, text: text}.readAs(familyOf(t)).coerced(t)
	if err != nil || t.IsText() && !utf8.ValidString(text) {
		return types.Null, false
	}
	found := l.locate(t)
	return found.value, found.side == 0
}
