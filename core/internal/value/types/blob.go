package types

import "slices"

// A BLOB is BYTES that a table keeps outside its normal files. In memory the two are alike.
const blobSource = `"BLOB"`

var blobType = Type{Kind: VarBinary, Length: MaxLength, Source: blobSource}

// IsBlob reports whether t is BLOB.
func (t *Type) IsBlob() bool { return t.Source == blobSource }

// HoldsBlob reports whether t is BLOB, or has one at any depth.
func (t *Type) HoldsBlob() bool {
	return t.IsBlob() || slices.ContainsFunc(t.Children, func(f Field) bool { return f.Type.HoldsBlob() })
}
