package types

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// declaredTypeKey is the metadata in which an Arrow column carries the SQL of its
// type, since Arrow has no VARCHAR(10) and no TIMESTAMP(2).
const declaredTypeKey = "paimonidx.type"

// DeclaredSchema is ArrowSchema with the metadata from which FromArrow restores lengths and precisions.
func DeclaredSchema(fields []Field) *arrow.Schema {
	columns := arrowFields(fields)
	for i, f := range fields {
		columns[i].Metadata = declaring(f.Type)
	}
	return arrow.NewSchema(columns, nil)
}

func declaring(t *Type) arrow.Metadata {
	return arrow.NewMetadata([]string{declaredTypeKey}, []string{t.String()})
}

// applyDeclared gives t, the new type of an Arrow column, the lengths and precisions in the column's metadata.
func applyDeclared(t *Type, column arrow.Field) {
	text, ok := column.Metadata.GetValue(declaredTypeKey)
	if isVariantExtension(column) {
		text, ok = variantKeyword, true
	}
	if !ok {
		return
	}
	p := parser{Tokens: newScanner(text), dialect: inColumnList}
	if declared := p.anyType(); p.wanted == "" {
		copyParameters(t, declared)
	}
}

// copyParameters skips the parts that disagree: metadata stays on a column whose Arrow type is changed.
func copyParameters(t, declared *Type) {
	switch {
	case t.Kind == VarBinary && declared.IsBlob():
		t.Source = declared.Source
	case t.IsScalar() && arrow.TypeEqual(ToArrow(t), ToArrow(declared)):
		t.Kind, t.Length, t.Precision = declared.Kind, declared.Length, declared.Precision
	case declared.IsVariant() && (t.IsText() || t.IsVariantStruct()),
		declared.IsVector() && t.Kind == Array && t.Children[0].Type.Kind == declared.Children[0].Type.Kind:
		notNull := t.NotNull
		*t = *declared
		t.NotNull = notNull
	case t.Kind == declared.Kind && len(t.Children) == len(declared.Children):
		if t.Kind == Map && declared.Children[1].Type.NotNull { // arrow-go drops it from a map that comes from C
			t.Children[1].Type.NotNull = true
		}
		for i, child := range t.Children {
			if child.Name == declared.Children[i].Name {
				copyParameters(child.Type, declared.Children[i].Type)
			}
		}
	}
}
