package expr

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
)

// builder checks the types of a function's arguments, and returns its value.
type builder func(args []*Value) (*Value, error)

type function struct {
	fewest, most int // arguments
	build        builder
}

const anyNumber = math.MaxInt

// functions holds each operator by its symbol, and each function by its name in lower case.
var functions = map[string]function{
	"+": {2, 2, plus}, "-": {2, 2, minus}, "*": {2, 2, multiplication.build}, "/": {2, 2, division.build},
	"//": {2, 2, integerDivision.build}, "%": {2, 2, remainder.build}, "||": {2, 2, concatenate},

	"negative": {1, 1, negate}, "abs": {1, 1, absolute}, "round": {1, 2, round},
	"floor": {1, 1, toWhole(-1, math.Floor)}, "ceil": {1, 1, toWhole(1, math.Ceil)},

	"coalesce": {1, anyNumber, coalesce}, "nullif": {2, 2, picking(unlessEqual)},
	"least": {1, anyNumber, picking(extreme(-1))}, "greatest": {1, anyNumber, picking(extreme(1))},

	"upper": {1, 1, upper}, "lower": {1, 1, lower}, "length": {1, 1, length}, "concat": {1, anyNumber, concat},
	"trim": {1, 2, trimming(bytes.Trim)}, "ltrim": {1, 2, trimming(bytes.TrimLeft)}, "rtrim": {1, 2, trimming(bytes.TrimRight)},
	"substring": {2, 3, substring}, "left": {2, 2, left}, "right": {2, 2, right}, "replace": {3, 3, replace},
	"starts_with": {2, 2, searching(bytes.HasPrefix)}, "ends_with": {2, 2, searching(bytes.HasSuffix)},
	"contains": {2, 2, searching(bytes.Contains)},

	"year": {1, 1, extracting("year")}, "quarter": {1, 1, extracting("quarter")}, "month": {1, 1, extracting("month")},
	"week": {1, 1, extracting("week")}, "day": {1, 1, extracting("day")}, "hour": {1, 1, extracting("hour")},
	"minute": {1, 1, extracting("minute")}, "second": {1, 1, extracting("second")},
	"date_part": {2, 2, withUnit(extract)}, "date_trunc": {2, 2, withUnit(truncate)},

	"variant_get": {2, 3, variantGet(false)}, "try_variant_get": {2, 3, variantGet(true)},
}

var aliases = map[string]string{"substr": "substring", "ceiling": "ceil", "ifnull": "coalesce", "mod": "%"}

// Call returns the value of an operator or function.
func Call(name string, args ...*Value) (*Value, error) {
	own := strings.ToLower(name)
	if alias, ok := aliases[own]; ok {
		own = alias
	}
	f, ok := functions[own]
	switch {
	case !ok:
		remedy := "the manual's page on filters lists those there are"
		if near := errs.Nearest(own, slices.Sorted(maps.Keys(functions))); near != "" {
			remedy = "did you mean " + near + "?"
		}
		return nil, fmt.Errorf("there is no function %.60s; %s", name, remedy)
	case len(args) < f.fewest:
		return nil, fmt.Errorf("%s has %d arguments, but needs %d", name, len(args), f.fewest)
	case len(args) > f.most:
		return nil, fmt.Errorf("%s has %d arguments, but takes no more than %d", name, len(args), f.most)
	}
	value, err := f.build(args)
	if err != nil {
		return nil, fmt.Errorf("cannot compute %s: %w", name, err)
	}
	return value, nil
}
