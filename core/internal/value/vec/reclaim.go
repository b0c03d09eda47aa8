package vec

import (
	"runtime"
	"runtime/metrics"
	"sync"

	"paimonidx/core/internal/base/budget"
)

// reclaiming makes the other workers wait for a collection, rather than start their own.
var reclaiming sync.Mutex

// Reclaim keeps garbage and idle scratch buffers within their share of a low limit. Work calls it between batches.
//
// Go collects once the heap has doubled, and lets a busy process run further past that, which
// for a limit of some tens of megabytes is more than all the rows that the work holds.
func Reclaim(limit budget.Limit) {
	// Above roomy, Go's own pace stays within the limit. Above largeHeap, the heap is
	// mostly not this work's, and collecting it often would cost much and free little.
	const roomy, largeHeap = 512 << 20, 256 << 20
	if limit >= roomy {
		return
	}
	reclaiming.Lock()
	defer reclaiming.Unlock()
	heap := [...]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap[:])
	all, live := int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64())
	if all-live > limit.Garbage() && live < largeHeap+int64(limit) {
		scratch.trim(int(limit.Garbage() / 2))
		runtime.GC()
	}
}
