package expr

import (
	"errors"
	"fmt"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/variant"
	"paimonidx/core/internal/value/vec"
)

// variantGet builds variant_get(column, path[, type]) or, with orNull, try_variant_get.
func variantGet(orNull bool) builder {
	return func(args []*Value) (*Value, error) {
		text, constant := args[1].constantText()
		if !args[0].Type.IsVariant() || !constant {
			return nil, errors.New("it takes a VARIANT and then a path, such as '$.items[0]'")
		}
		path, err := variant.ParsePath(text)
		if err != nil {
			return nil, err
		}
		to := types.NewVariant()
		if len(args) > 2 {
			if to, err = partType(args[2]); err != nil {
				return nil, err
			}
		}
		return then(args[0], to, func(v *vec.Vector) (*vec.Vector, error) { return vec.VariantGet(v, path, to, orNull) }), nil
	}
}

func partType(name *Value) (*types.Type, error) {
	text, _ := name.constantText()
	t, err := types.ParseType(text)
	if err != nil || !t.IsScalar() && !t.IsVariant() {
		return nil, fmt.Errorf("it takes a scalar type last, such as 'bigint' or 'string', not %.60q", text)
	}
	return unbounded(t.Nullable()), nil
}
