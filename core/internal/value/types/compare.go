package types

import (
	"slices"

	"paimonidx/core/internal/base/errs"
)

// Equal reports whether t and u are the same type, apart from their own nullability.
// The members of a ROW must agree in id and name.
func (t *Type) Equal(u *Type) bool {
	return t == u || t.Kind == u.Kind && t.Length == u.Length && t.Precision == u.Precision && t.Scale == u.Scale &&
		t.Source == u.Source && slices.EqualFunc(t.Children, u.Children, func(a, b Field) bool {
		sameMember := t.Kind != Row || a.ID == b.ID && a.Name == b.Name
		return sameMember && a.Type.NotNull == b.Type.NotNull && a.Type.Equal(b.Type)
	})
}

// SameValues reports whether every vector or Value of t is, bit for bit, the same one of u.
func (t *Type) SameValues(u *Type) bool {
	switch {
	case t == u:
		return true
	case t.IsBlob() != u.IsBlob():
		return false
	case t.IsBytes():
		if u.Kind == Char || u.Kind == Binary { // a cast to these pads
			return t.Kind == u.Kind && t.Length == u.Length
		}
		return u.IsBytes() && t.IsText() == u.IsText() && t.Length <= u.Length
	case t.Kind != u.Kind:
		return false
	case t.Kind == Opaque:
		return t.Source == u.Source
	case t.Kind == Decimal:
		return t.Scale == u.Scale && t.Precision <= u.Precision
	case t.IsTimestamp():
		return t.TicksPerSecond() == u.TicksPerSecond() && t.Precision <= u.Precision
	default:
		return slices.EqualFunc(t.Children, u.Children, func(a, b Field) bool {
			return (t.Kind != Row || a.ID == b.ID) && a.Type.SameValues(b.Type)
		})
	}
}

// Nullable returns t without its NOT NULL.
func (t *Type) Nullable() *Type {
	if !t.NotNull {
		return t
	}
	nullable := *t
	nullable.NotNull = false
	return &nullable
}

// Check refuses a column whose type is, or holds, one that we cannot read or write.
func (t *Type) Check(column string) error {
	if t.Kind == Opaque {
		return errs.Unsupported("column %q holds %s values, which are not supported; leave the column out",
			column, t.sourceName())
	}
	for _, child := range t.Children {
		if err := child.Type.Check(column); err != nil {
			return err
		}
	}
	return nil
}

// Find returns the field with the given name.
func Find(fields []Field, name string) (Field, error) {
	for _, f := range fields {
		if f.Name == name {
			return f, nil
		}
	}
	return Field{}, errs.UnknownColumn(name, Names(fields))
}

// ArrayOf returns the nullable type ARRAY<element>.
func ArrayOf(element *Type) *Type {
	return &Type{Kind: Array, Children: []Field{{Name: "element", Type: element}}}
}

// MapOf returns the nullable type MAP<key, value>.
func MapOf(key, value *Type) *Type {
	return &Type{Kind: Map, Children: []Field{{Name: "key", Type: key}, {Name: "value", Type: value}}}
}
