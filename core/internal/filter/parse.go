package filter

// MaxLength is the longest filter, in bytes.
const MaxLength = 64 << 20
