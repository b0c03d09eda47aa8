package vec

import (
	"errors"
	"slices"
	"unicode/utf8"

	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/variant"
)

// A stored variant is a ROW of its metadata and of one or both of these members:
//
//	value        the encoded value; beside an object in typed_value, its other fields
//	typed_value  a scalar, an ARRAY of such pairs, or a ROW with such a pair for each field of an object
//
// Where both are NULL, an object lacks that field. All encoded parts of a row share its metadata.

// ShreddedUUID is the type of a typed_value that holds UUIDs.
var ShreddedUUID = &types.Type{Kind: types.Binary, Length: 16}

var errShredding = errors.New("its shredded parts do not fit together")

// AssembleVariants checks the stored parts of variants, and joins them into a vector of the VARIANT to.
// The result may share memory with them. An error has no kind: the caller names the file.
func AssembleVariants(parts *Vector, to *types.Type) (*Vector, error) {
	return assembleVariants(parts, to, false)
}

func assembleVariants(parts *Vector, to *types.Type, storing bool) (*Vector, error) {
	root, err := shreddingOf(parts)
	metadata := parts.member("metadata")
	if err != nil || metadata == nil || !metadata.Type.IsBytes() {
		return nil, errorAt(-1, "%v", errShredding)
	}
	a := assembly{checker: variant.Checker{Storing: storing}}
	if root.typed != nil || root.value.NullCount() > 0 && !slices.Equal(root.value.Nulls, parts.Nulls) {
		return buildVariants(to, parts.Len, storing, func(b *variant.Builder, row int) (bool, error) {
			if parts.IsNull(row) {
				return false, nil
			}
			a.builder, a.metadata = b, metadata.Bytes(row)
			return true, a.add(root, row)
		})
	}
	for row := range parts.Len {
		if !parts.IsNull(row) {
			if err := a.checker.Check(metadata.Bytes(row), root.value.Bytes(row)); err != nil {
				return nil, badVariant(row, err)
			}
		}
	}
	return parts.withPlainParts(to, root.value, metadata), nil
}

// member returns the member of a ROW with that name, or nil.
func (v *Vector) member(name string) *Vector {
	if i := slices.Index(types.Names(v.Type.Children), name); i >= 0 && v.Type.Kind == types.Row {
		return v.Children[i]
	}
	return nil
}

// shredding is a pair of value and typed_value, either of which may be nil.
type shredding struct {
	pair, value, typed *Vector
	below              []*shredding // parallel to typed.Children
}

func shreddingOf(pair *Vector) (*shredding, error) {
	s := &shredding{pair: pair, value: pair.member("value"), typed: pair.member("typed_value")}
	if s.value == nil && s.typed == nil || s.value != nil && !s.value.Type.IsBytes() {
		return nil, errShredding
	}
	for i := 0; s.typed != nil && i < len(s.typed.Children); i++ {
		below, err := shreddingOf(s.typed.Children[i])
		if err != nil || s.typed.Type.Kind == types.Map {
			return nil, errShredding
		}
		s.below = append(s.below, below)
	}
	return s, nil
}

// holds reports whether part, which is s.value or s.typed, has something in a row.
func (s *shredding) holds(part *Vector, row int) bool {
	return part != nil && !part.IsNull(row) && !s.pair.IsNull(row)
}

// assembly encodes one row after another.
type assembly struct {
	checker  variant.Checker
	builder  *variant.Builder
	metadata variant.Metadata
}

func (a *assembly) add(s *shredding, row int) error {
	var encoded variant.Value
	if s.holds(s.value, row) {
		encoded = s.value.Bytes(row)
		if err := a.checker.Check(a.metadata, encoded); err != nil {
			return err
		}
	}
	switch typed := s.holds(s.typed, row); {
	case !typed && encoded == nil:
		a.builder.Null() // only a field can be missing
	case !typed:
		a.builder.Copy(a.metadata, encoded)
	case s.typed.Type.Kind == types.Row && (encoded == nil || encoded.IsObject()):
		return a.addObject(s, row, encoded)
	case encoded != nil:
		return errShredding
	case s.typed.Type.Kind == types.Array:
		return a.addArray(s, row)
	case s.typed.Type == ShreddedUUID:
		a.builder.UUID(s.typed.Bytes(row))
	case s.typed.Type.IsText() && !utf8.Valid(s.typed.Bytes(row)):
		return errors.New("it holds text that is not UTF-8")
	default:
		addAsVariant(a.builder, s.typed, row)
	}
	return nil
}

func (a *assembly) addObject(s *shredding, row int, others variant.Value) error {
	c := a.builder.Begin()
	for i, field := range s.below {
		if field.holds(field.value, row) || field.holds(field.typed, row) {
			a.builder.Field(s.typed.Type.Children[i].Name)
			if err := a.add(field, row); err != nil {
				return err
			}
		}
	}
	if others != nil {
		a.builder.CopyFields(a.metadata, others)
	}
	a.builder.EndObject(c)
	return nil
}

func (a *assembly) addArray(s *shredding, row int) error {
	c := a.builder.Begin()
	for i, end := s.typed.extent(row, row+1); i < end; i++ {
		a.builder.Element()
		if err := a.add(s.below[0], i); err != nil {
			return err
		}
	}
	a.builder.EndArray(c)
	return nil
}
