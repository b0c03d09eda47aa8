package vec

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Arena owns the buffers of one batch, so that a result can be decoded straight
// into the caller's memory and scratch buffers can be recycled. A nil Arena
// allocates on the Go heap. It is safe for concurrent use.
type Arena struct {
	allocator memory.Allocator
	mu        sync.Mutex
	buffers   [][]byte
}

// NewArena returns an arena that draws from allocator.
func NewArena(allocator memory.Allocator) *Arena { return &Arena{allocator: allocator} }

// Bytes returns n bytes, aligned for any value. Their content is arbitrary.
func (a *Arena) Bytes(n int) []byte {
	if a == nil || n == 0 {
		return make([]byte, n, (n+7)&^7)
	}
	b := a.allocator.Allocate(n)
	a.mu.Lock()
	a.buffers = append(a.buffers, b)
	a.mu.Unlock()
	return b[:n:n]
}

// Make returns n values from the arena. Their content is arbitrary.
func Make[T Fixed](a *Arena, n int) []T {
	var one [1]T
	return View[T](a.Bytes(n * len(Raw(one[:]))))
}

// Free returns every buffer to the allocator. Vectors in the arena must not be used again.
func (a *Arena) Free() {
	if a == nil {
		return
	}
	for _, b := range a.buffers {
		a.allocator.Free(b)
	}
	a.buffers = a.buffers[:0]
}

// transfer gives up the allocation that begins with data, and returns it. It
// returns nil if there is none, or if a result would pin far more than it uses.
func (a *Arena) transfer(data []byte) []byte {
	const tolerated = 4096
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, b := range a.buffers {
		if &b[0] == &data[0] && len(b) <= 2*len(data)+tolerated {
			last := len(a.buffers) - 1
			a.buffers[i], a.buffers = a.buffers[last], a.buffers[:last]
			return b
		}
	}
	return nil
}
