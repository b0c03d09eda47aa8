package main

/*
#cgo nocallback pidx_allocate
#cgo nocallback pidx_unreference
#include "bridge.h"
*/
import "C"

import (
	"sync/atomic"
	"unsafe"
)

// allocator is the memory.Allocator over memory.c. Its buffers are not zeroed,
// and count references, so that C can go on holding one that Go has freed.
type allocator struct{}

func (allocator) Allocate(size int) []byte {
	if size == 0 {
		return nil
	}
	buffer := C.pidx_allocate(C.size_t(size))
	if buffer == nil {
		panic(errNoMemory)
	}
	return unsafe.Slice((*byte)(buffer), size)
}

func (a allocator) Reallocate(size int, old []byte) []byte {
	buffer := a.Allocate(size)
	copy(buffer, old)
	a.Free(old)
	return buffer
}

func (allocator) Free(buffer []byte) {
	if cap(buffer) == 0 {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(buffer))
	// Only the last reference needs to cross into C.
	count := references(start)
	if n := count.Load(); n == 1 || !count.CompareAndSwap(n, n-1) {
		C.pidx_unreference(start)
	}
}

// references returns the count of a buffer that allocator made.
func references(buffer unsafe.Pointer) *atomic.Int64 {
	header := (*C.pidx_header)(unsafe.Add(buffer, -C.PIDX_ALIGNMENT))
	if header.self != C.uintptr_t(uintptr(buffer)) {
		panic("a buffer does not start an allocation of the C allocator")
	}
	return (*atomic.Int64)(unsafe.Pointer(&header.references))
}

func liveBytes() int64 { return int64(C.paimonidx_live_bytes()) }
func idleBytes() int64 { return int64(C.pidx_idle_bytes()) }
func trimPool()        { C.pidx_trim() }
