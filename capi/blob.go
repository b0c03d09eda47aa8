package main

// #include "bridge.h"
import "C"

import (
	"context"
	"math"
	"unsafe"

	"paimonidx/core"
)

var blobs = newRegistry[*core.Blob]("blob")

//export goOpenBlob
func goOpenBlob(call *C.pidx_call, descriptor C.pidx_text, size C.size_t, out *C.uintptr_t, length *C.int64_t) {
	with(call, tables, func(ctx context.Context, t *core.Table) error {
		if descriptor == nil || size > math.MaxInt32 {
			return invalid("the descriptor is NULL, or its size is not that of a descriptor")
		}
		blob, err := t.OpenBlob(ctx, C.GoBytes(unsafe.Pointer(descriptor), C.int(size)))
		if err == nil {
			*out, *length = blobs.add(blob), C.int64_t(blob.Size())
		}
		return err
	})
}

//export goReadBlob
func goReadBlob(call *C.pidx_call, offset C.int64_t, buffer unsafe.Pointer, size C.size_t, out *C.int64_t) {
	with(call, blobs, func(ctx context.Context, blob *core.Blob) error {
		if buffer == nil && size > 0 || size > math.MaxInt64 {
			return invalid("the buffer is NULL, or its size is not that of a buffer")
		}
		n, err := blob.ReadAt(ctx, unsafe.Slice((*byte)(buffer), int(size)), int64(offset))
		*out = C.int64_t(n)
		return err
	})
}

//export goCloseBlob
func goCloseBlob(call *C.pidx_call) { blobs.close(call) }

//export goBlobDescriptor
func goBlobDescriptor(call *C.pidx_call, path C.pidx_text, offset, length C.int64_t, out *C.paimonidx_bytes) {
	guard(call, func(context.Context) error {
		descriptor, err := core.BlobDescriptor(C.GoString(path), int64(offset), int64(length))
		if err != nil {
			return err
		}
		return setBytes(out, descriptor)
	})
}
