package vec

import (
	"math/bits"
	"sync"
)

const (
	// scratchLimit bounds the bytes that wait for reuse.
	scratchLimit = 64 << 20
	// smallestScratch is the size of the smallest buffer.
	smallestScratch = 64
)

var scratch = pool{idle: map[int][][]byte{}}

// Scratch returns an arena of recycled Go memory, which spares the runtime zeroing
// and collecting each batch's buffers. Free it when its vectors are no longer used.
func Scratch() *Arena { return NewArena(&scratch) }

// pool is an allocator that keeps freed buffers for reuse.
type pool struct {
	mu    sync.Mutex
	idle  map[int][][]byte // by capacity
	bytes int
}

// capacityFor rounds n up to one of four sizes between two powers of two.
func capacityFor(n int) int {
	n = max(n, smallestScratch)
	step := 1 << (bits.Len(uint(n)) - 3)
	return (n + step - 1) &^ (step - 1)
}

func (p *pool) Allocate(n int) []byte {
	capacity := capacityFor(n)
	p.mu.Lock()
	b := p.pop(capacity)
	p.mu.Unlock()
	if b == nil {
		return make([]byte, n, capacity)
	}
	return b[:n]
}

func (p *pool) pop(capacity int) (b []byte) {
	if stack := p.idle[capacity]; len(stack) > 0 {
		last := len(stack) - 1
		b, stack[last] = stack[last], nil
		p.idle[capacity] = stack[:last]
		p.bytes -= capacity
	}
	return b
}

func (p *pool) Reallocate(n int, old []byte) []byte {
	b := p.Allocate(n)
	copy(b, old)
	p.Free(old)
	return b
}

func (p *pool) Free(b []byte) {
	if cap(b) > scratchLimit/2 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shrink(scratchLimit - cap(b))
	p.idle[cap(b)] = append(p.idle[cap(b)], b)
	p.bytes += cap(b)
}

// trim drops idle buffers until at most so many bytes are left.
func (p *pool) trim(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shrink(bytes)
}

// shrink drops buffers at random, or sizes that a past workload used would fill the pool for good.
func (p *pool) shrink(bytes int) {
	for p.bytes > bytes {
		for capacity := range p.idle {
			if p.pop(capacity) != nil {
				break
			}
		}
	}
}
