package meta

import (
	"math"
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
)

// Options is a table's options. The getters parse values as Java does, and their errors are errs.ErrInvalidInput.
type Options map[string]string

// String returns the value of the first of keys that is set, or def.
func (o Options) String(def string, keys ...string) string {
	for _, key := range keys {
		if value, ok := o[key]; ok {
			return value
		}
	}
	return def
}

// Bool returns a true-or-false option.
func (o Options) Bool(key string, def bool) (bool, error) {
	value, ok := o[key]
	switch {
	case !ok:
		return def, nil
	case strings.EqualFold(value, "true"):
		return true, nil
	case strings.EqualFold(value, "false"):
		return false, nil
	}
	return def, o.invalid(key, "true or false")
}

// Int returns a whole-number option.
func (o Options) Int(key string, def int64) (int64, error) {
	value, ok := o[key]
	if !ok {
		return def, nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return def, o.invalid(key, "a whole number")
	}
	return n, nil
}

// Size returns a memory size such as "64 kb", in bytes.
func (o Options) Size(key string, def int64) (int64, error) {
	return o.quantity(key, def, sizeUnits, `a size such as "64 kb" or "128 mb"`)
}

// Duration returns a duration such as "30 s". A bare number is milliseconds.
func (o Options) Duration(key string, def time.Duration) (time.Duration, error) {
	n, err := o.quantity(key, int64(def), durationUnits, `a duration such as "500 ms", "30 s" or "7 d"`)
	return time.Duration(n), err
}

type unit struct {
	labels string // each between spaces; the empty label is a bare number
	factor int64
}

var sizeUnits = []unit{
	{"  b bytes ", 1}, {" k kb kibibytes ", 1 << 10}, {" m mb mebibytes ", 1 << 20},
	{" g gb gibibytes ", 1 << 30}, {" t tb tebibytes ", 1 << 40},
}

var durationUnits = []unit{
	{" ns nano nanos nanosecond nanoseconds ", 1},
	{" µs micro micros microsecond microseconds ", int64(time.Microsecond)},
	{"  ms milli millis millisecond milliseconds ", int64(time.Millisecond)},
	{" s sec secs second seconds ", int64(time.Second)},
	{" m min minute minutes ", int64(time.Minute)},
	{" h hour hours ", int64(time.Hour)},
	{" d day days ", int64(24 * time.Hour)},
}

// quantity parses a number and a unit. A result past 64 bits saturates.
func (o Options) quantity(key string, def int64, units []unit, want string) (int64, error) {
	value, ok := o[key]
	if !ok {
		return def, nil
	}
	value = strings.TrimSpace(value)
	label := strings.TrimLeft(value, "0123456789")
	n, err := strconv.ParseInt(value[:len(value)-len(label)], 10, 64)
	label = strings.ToLower(strings.TrimSpace(label))
	for _, u := range units {
		if err == nil && !strings.Contains(label, " ") && strings.Contains(u.labels, " "+label+" ") {
			if n > math.MaxInt64/u.factor {
				return math.MaxInt64, nil
			}
			return n * u.factor, nil
		}
	}
	return def, o.invalid(key, want)
}

func (o Options) invalid(key, want string) error {
	return errs.Invalid("option %s is %q, but must be %s", key, o[key], want)
}

// is returns a true-or-false option that CheckReadable vouches for, or whose misspelling does no harm.
func (o Options) is(key string, def bool) bool {
	value, _ := o.Bool(key, def)
	return value
}

// choice returns an option that names one of a few things, in lower case.
func (o Options) choice(key, def string) string { return strings.ToLower(o.String(def, key)) }

// List returns the items of a comma-separated option.
func (o Options) List(key string) []string { return options.SplitList(o[key]) }

// RefuseSecrets keeps a credential out of options that are stored or sent to other machines.
func RefuseSecrets(given map[string]string) error { return options.RefuseSecrets(given) }
