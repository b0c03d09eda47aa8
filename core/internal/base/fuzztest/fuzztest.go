// Package fuzztest holds what the fuzz targets share.
package fuzztest

import (
	"runtime/metrics"
	"testing"
)

// allowance is what any input may cost. Since it may be compressed, each of its bytes adds perByte.
const (
	allowance = 64 << 20
	perByte   = 1 << 10
)

// LimitAllocation fails a test that, from here to its end, allocates out of all
// proportion to an input of the given size. It counts the whole process.
func LimitAllocation(t testing.TB, inputSize int) {
	before := allocated()
	t.Cleanup(func() {
		if n := allocated() - before; n > allowance+perByte*uint64(inputSize) {
			t.Errorf("%d bytes of input caused %d MiB of allocations", inputSize, n>>20)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
