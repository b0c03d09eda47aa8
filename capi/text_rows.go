package main

// #include "bridge.h"
import "C"

import (
	"context"
	"math"
	"unsafe"

	"paimonidx/core"
)

//export goParseRows
func goParseRows(call *C.pidx_call, columns C.pidx_text, values C.pidx_list, count C.size_t, out *C.struct_ArrowArrayStream) {
	guard(call, func(ctx context.Context) error {
		if values == nil && count > 0 || count > math.MaxInt32 {
			return invalid("values is NULL, or count is not its length")
		}
		texts := make([]*string, count)
		for i, text := range unsafe.Slice((**C.char)(values), count) {
			if text != nil {
				texts[i] = new(C.GoString(text))
			}
		}
		return exportStream(ctx, call, out, func(ctx context.Context) (*core.Reader, error) {
			return core.ParseRows(ctx, C.GoString(columns), texts, allocator{})
		})
	})
}
