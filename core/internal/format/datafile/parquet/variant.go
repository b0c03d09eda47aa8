package parquet

import (
	"unicode/utf8"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile/internal/columnar"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// readVariant reads a VARIANT. Each file shreds it in its own way, which only the file's schema tells.
func (s *assembler) readVariant(n *node, t *types.Type, in slots) (*vec.Vector, levels, error) {
	stored, err := storedType(n)
	if err != nil {
		return nil, levels{}, err
	}
	parts := &vec.Vector{Type: stored}
	if stored.Kind != types.Row {
		return nil, levels{}, columnar.Mismatch(t)
	}
	l, err := s.readRow(n, parts, in)
	if err != nil {
		return nil, l, err
	}
	// A required one still has a row under each NULL around it, whose flag keeps it from being decoded.
	v, err := vec.AssembleVariants(parts, t)
	return v, l, err
}

// storedType returns the type that holds a part of a shredded variant.
func storedType(n *node) (*types.Type, error) {
	if n.isLeaf() {
		return storedLeafType(n)
	}
	t, members := &types.Type{Kind: types.Row}, n.children
	if n.Logical == format.List {
		t.Kind = types.Array
		if members = membersOf(n, types.ArrayOf(types.NewVariant())); len(members) != 1 {
			return nil, errShape
		}
	}
	for i := range members {
		member, err := storedType(&members[i])
		if err != nil {
			return nil, err
		}
		if !utf8.ValidString(members[i].Name) {
			return nil, errSchema
		}
		t.Children = append(t.Children, types.Field{Name: members[i].Name, Type: member})
	}
	return t, nil
}

var plainLeafKinds = map[format.Physical]types.Kind{
	format.Boolean: types.Boolean, format.Int32: types.BigInt, format.Int64: types.BigInt,
	format.Float: types.Float, format.Double: types.Double,
}

func storedLeafType(n *node) (*types.Type, error) {
	switch kind, plain := plainLeafKinds[n.Physical]; {
	case n.Logical == format.Decimal && n.Scale >= 0 && n.Scale <= types.MaxPrecision:
		return &types.Type{Kind: types.Decimal, Precision: types.MaxPrecision, Scale: int(n.Scale)}, nil
	case n.Logical == format.Date:
		return &types.Type{Kind: types.Date}, nil
	case n.Logical == format.Timestamp && n.UTC:
		return &types.Type{Kind: types.TimestampLTZ, Precision: 3 * int(n.Unit)}, nil
	case n.Logical == format.Timestamp:
		return &types.Type{Kind: types.Timestamp, Precision: 3 * int(n.Unit)}, nil
	case n.Logical == format.String:
		return &types.Type{Kind: types.VarChar, Length: types.MaxLength}, nil
	case n.Physical == format.ByteArray:
		return &types.Type{Kind: types.VarBinary, Length: types.MaxLength}, nil
	case n.Physical == format.FixedBytes && int(n.Length) == vec.ShreddedUUID.Length:
		return vec.ShreddedUUID, nil
	case plain && (n.Logical == 0 || n.Logical == format.Integer):
		return &types.Type{Kind: kind}, nil
	}
	return nil, errs.Unsupported("a VARIANT is shredded into a time of day or another type that Paimon does not use there")
}
