package main

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
	"unsafe"
)

// stamp marks one byte of every page, and the last: enough to notice two buffers that overlap.
func stamp(buffer []byte, visit func(b *byte)) {
	for i := 0; i < len(buffer); i += 4096 {
		visit(&buffer[i])
	}
	visit(&buffer[len(buffer)-1])
}

func TestBuffersAreAlignedAndDisjoint(t *testing.T) {
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			held := make([][]byte, 50)
			for range 600 {
				slot := random.IntN(len(held))
				mark := byte(int(seed)*len(held) + slot)
				if old := held[slot]; old != nil {
					stamp(old, func(b *byte) {
						if *b != mark {
							t.Errorf("a buffer of %d bytes was overwritten", len(old))
						}
					})
				}
				allocator{}.Free(held[slot])
				held[slot] = allocator{}.Allocate(1 + random.IntN(1<<random.IntN(24)))
				if address := uintptr(unsafe.Pointer(&held[slot][0])); address%64 != 0 {
					t.Errorf("buffer at %#x", address)
				}
				stamp(held[slot], func(b *byte) { *b = mark })
			}
			for _, buffer := range held {
				allocator{}.Free(buffer)
			}
		})
	}
	workers.Wait()
	if live := liveBytes(); live != 0 {
		t.Errorf("%d bytes are still live", live)
	}
}

func TestPoolIsCappedAndRecycles(t *testing.T) {
	var held [][]byte
	for _, size := range []int{40 << 20, 32<<20 - 64, 32<<20 - 64, 30 << 20, 30 << 20, 3 << 20} {
		held = append(held, allocator{}.Allocate(size))
	}
	for _, buffer := range held {
		allocator{}.Free(buffer)
	}
	if idle := idleBytes(); idle != 64<<20 {
		t.Errorf("%d bytes are idle, want the cap", idle)
	}
	reused := allocator{}.Allocate(5 << 20)
	if idle := idleBytes(); idle != 58<<20 {
		t.Errorf("%d bytes are idle after taking three pages", idle)
	}
	allocator{}.Free(reused)
	trimPool()
	if idle := idleBytes(); idle != 0 {
		t.Errorf("%d bytes are idle after a trim", idle)
	}
}

func TestABufferLastsUntilItsLastReference(t *testing.T) {
	buffer := allocator{}.Allocate(3)
	copy(buffer, "abc")
	references(unsafe.Pointer(&buffer[0])).Add(1)
	grown := allocator{}.Reallocate(100_000, buffer)
	if !bytes.HasPrefix(grown, []byte("abc")) {
		t.Errorf("reallocating left %q", grown[:3])
	}
	allocator{}.Free(grown)
	if liveBytes() == 0 {
		t.Error("the shared buffer was freed")
	}
	allocator{}.Free(buffer)
	if live := liveBytes(); live != 0 {
		t.Errorf("%d bytes are still live", live)
	}
}
