package main

// #include "bridge.h"
import "C"

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"paimonidx/core"
)

// ballast spaces out garbage collections, which on a heap of a few megabytes
// would come every hundred lookups. It is never touched, so it is never resident.
var ballast []byte

func init() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 32<<20)
	}
}

// janitor gives memory back once the library has been left alone for a period.
// Go would hold the garbage of a large build for minutes.
type janitor struct {
	entered, left atomic.Int64
	armed         atomic.Bool
}

const (
	idlePeriod = 10 * time.Second
	// Below this, keeping the heap warm for the next call is worth more.
	maxIdleHeap = 128 << 20
)

var idle janitor

func (j *janitor) enter() {
	if calls := j.entered.Add(1); !j.armed.Load() && !j.armed.Swap(true) {
		j.checkLater(calls)
	}
}

func (j *janitor) leave() { j.left.Add(1) }

func (j *janitor) checkLater(calls int64) {
	time.AfterFunc(idlePeriod, func() {
		if now := j.entered.Load(); now != calls || j.left.Load() != now {
			j.checkLater(now)
			return
		}
		j.armed.Store(false)
		trimPool()
		if heldHeap() > maxIdleHeap {
			debug.FreeOSMemory()
		}
	})
}

// heldHeap counts the bytes of the Go heap that the system has not got back, in use or not.
func heldHeap() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

//export goReleaseMemory
func goReleaseMemory(call *C.pidx_call) {
	guard(call, func(context.Context) error {
		trimPool()
		debug.FreeOSMemory()
		return nil
	})
}

//export goSetCacheLimit
func goSetCacheLimit(call *C.pidx_call, bytes C.int64_t) {
	guard(call, func(context.Context) error {
		var a arguments
		if limit := a.natural("the cache limit", bytes); a.err == nil {
			core.SetCacheLimit(limit)
		}
		return a.err
	})
}

//export goBytesRead
func goBytesRead() C.int64_t { return C.int64_t(core.BytesRead()) }
