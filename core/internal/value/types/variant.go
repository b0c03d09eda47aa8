package types

import "github.com/apache/arrow-go/v18/arrow"

const variantKeyword = "VARIANT"

// NewVariant returns the nullable type VARIANT. It is held as the ROW that Parquet stores, so whatever only
// moves values needs no case for it. Package variant says what the bytes of its two members mean.
func NewVariant() *Type {
	part := &Type{Kind: VarBinary, Length: MaxLength, NotNull: true}
	return &Type{
		Kind: Row, Source: `"` + variantKeyword + `"`,
		Children: []Field{{ID: 0, Name: "value", Type: part}, {ID: 1, Name: "metadata", Type: part}},
	}
}

// IsVariant reports whether t is VARIANT.
func (t *Type) IsVariant() bool { return t.Kind == Row && t.Source != "" }

// IsVariantStruct reports whether t is a ROW of a variant's parts, shredded or not and in any order.
func (t *Type) IsVariantStruct() bool {
	found := map[string]bool{}
	for _, f := range t.Children {
		if found[f.Name] = true; f.Name != "typed_value" && f.Type.Kind != VarBinary {
			return false
		}
	}
	hasValue := found["value"] || found["typed_value"]
	delete(found, "value")
	delete(found, "typed_value")
	return t.Kind == Row && hasValue && found["metadata"] && len(found) == 1
}

// isVariantExtension reports whether a column has Arrow's extension type for variants, registered or not.
func isVariantExtension(column arrow.Field) bool {
	name, _ := column.Metadata.GetValue("ARROW:extension:name")
	if registered, ok := column.Type.(arrow.ExtensionType); ok {
		name = registered.ExtensionName()
	}
	return name == "arrow.parquet.variant" || name == "parquet.variant"
}
