//go:build !amd64

package bitpack

// unpackSIMD leaves every value to the portable kernel.
func unpackSIMD([]uint32, []byte, int) int { return 0 }
