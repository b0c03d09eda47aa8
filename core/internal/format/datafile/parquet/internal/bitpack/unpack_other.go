//go:build !amd64

package bitpack

// unpackVector leaves every value to the portable kernel.
func unpackVector([]uint32, []byte, int) int { return 0 }
