package meta

import (
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

const fixedSizeList = "fixed_size_list"

// ArrowForms returns the Arrow types in which the table's VARIANT and VECTOR columns are handed out.
//
// Release 0.1.0 returns a VECTOR as a list. It can neither create one nor read vector files,
// so only in those two cases is fixed_size_list the default.
func (s *Schema) ArrowForms() types.Forms {
	vectors := options.VectorAs.Get(s.Options)
	if s.hasVectorFiles() {
		vectors = options.VectorAs.Or(s.Options, fixedSizeList)
	}
	return types.Forms{VariantsAsJSON: options.VariantAs.Get(s.Options) == "json", FixedSizeVectors: vectors == fixedSizeList}
}

// markFirstVectors chooses fixed_size_list if s has a VECTOR and the columns before it had none.
func (s *Schema) markFirstVectors(before []types.Field) {
	if types.AnyHolds(s.Fields, (*types.Type).IsVector) && !types.AnyHolds(before, (*types.Type).IsVector) {
		s.setIfUnset(options.VectorAs.Key(), fixedSizeList)
	}
}
