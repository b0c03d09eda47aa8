package variant

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path leads to a part of a value.
type Path []step

// step enters an element of an array or, with index -1, a field of an object.
type step struct {
	field string
	index int
}

var stepText = regexp.MustCompile(`^(?:\[(\d{1,9})\]|\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\])`)

// ParsePath reads $ and then any of .name, ['name'], ["name"] and [index].
func ParsePath(text string) (Path, error) {
	var path Path
	rest, ok := strings.CutPrefix(text, "$")
	for ok && rest != "" {
		match := stepText.FindStringSubmatch(rest)
		if ok = match != nil; ok {
			s := step{match[2] + match[3] + match[4], -1}
			if match[1] != "" {
				s.index, _ = strconv.Atoi(match[1])
			}
			path, rest = append(path, s), rest[len(match[0]):]
		}
	}
	if !ok {
		return nil, fmt.Errorf("%.60q is no path into a VARIANT; write one such as $.items[0]['unit price']", text)
	}
	return path, nil
}

// Find returns the part of v at the path, or nil if there is none. It does not rely on the
// order of fields, which releases of Paimon disagree about.
func (p Path) Find(m Metadata, v Value) Value {
	for _, s := range p {
		if v.IsScalar() || v.IsObject() != (s.index < 0) {
			return nil
		}
		parts, i := v.container(), s.index
		if i < 0 {
			for i = 0; i < parts.count && string(m.name(parts.id(i))) != s.field; i++ {
			}
		}
		if i >= parts.count {
			return nil
		}
		v = parts.item(i)
	}
	return v
}
