package types

import "slices"

// With returns fields followed by those of more that it lacks.
func With(fields, more []Field) []Field {
	fields = slices.Clip(fields)
	for _, f := range more {
		if IndexOf(fields, f.ID) < 0 {
			fields = append(fields, f)
		}
	}
	return fields
}

// Without returns the fields that are not among others, or nil if there are none.
func Without(fields, others []Field) (rest []Field) {
	for _, f := range fields {
		if IndexOf(others, f.ID) < 0 {
			rest = append(rest, f)
		}
	}
	return rest
}
