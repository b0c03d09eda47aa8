package main

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"
)

// All kinds of handle count up together, so none is reused or mistaken for another kind.
var lastHandle, liveHandles atomic.Int64

// registry holds the open objects of one kind.
type registry[T any] struct {
	kind    string
	mu      sync.RWMutex
	objects map[C.uintptr_t]T
}

func newRegistry[T any](kind string) *registry[T] {
	return &registry[T]{kind: kind, objects: map[C.uintptr_t]T{}}
}

func (r *registry[T]) add(object T) C.uintptr_t {
	handle := C.uintptr_t(lastHandle.Add(1))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects[handle] = object
	liveHandles.Add(1)
	return handle
}

func (r *registry[T]) get(handle C.uintptr_t) (T, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.find(handle)
}

func (r *registry[T]) remove(handle C.uintptr_t) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	object, err := r.find(handle)
	if err == nil {
		delete(r.objects, handle)
		liveHandles.Add(-1)
	}
	return object, err
}

func (r *registry[T]) find(handle C.uintptr_t) (T, error) {
	object, ok := r.objects[handle]
	if !ok {
		return object, invalid("the %[1]s is closed, or its handle is NULL or not that of a %[1]s", r.kind)
	}
	return object, nil
}

// close removes the call's handle. Calls in progress keep the object alive.
func (r *registry[T]) close(call *C.pidx_call) {
	guard(call, func(context.Context) error {
		_, err := r.remove(call.handle)
		return err
	})
}

//export goLiveHandles
func goLiveHandles() C.int64_t { return C.int64_t(liveHandles.Load()) }
