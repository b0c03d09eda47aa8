package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

//export goPlanIndex
func goPlanIndex(call *C.pidx_call, columns C.pidx_list, o *C.paimonidx_index_options, out *C.paimonidx_bytes) {
	onTable(call, func(a *arguments) step {
		options := a.indexOptions(o)
		return func(ctx context.Context, t *core.Table) error {
			return asJSON(out)(t.PlanIndex(ctx, list(columns), options))
		}
	})
}

//export goReadIndexTask
func goReadIndexTask(call *C.pidx_call, task C.pidx_text, storage C.pidx_list, out *C.struct_ArrowArrayStream) {
	guard(call, func(ctx context.Context) error {
		var a arguments
		task, storage := a.required("task", task), a.storageOptions(storage)
		if a.err != nil {
			return a.err
		}
		return exportStream(ctx, call, out, func(ctx context.Context) (*core.Reader, error) {
			return core.ReadIndexTask(ctx, task, storage, allocator{})
		})
	})
}

//export goWriteIndex
func goWriteIndex(
	call *C.pidx_call, plan C.pidx_text, rows *C.struct_ArrowArrayStream, storage C.pidx_list, out *C.paimonidx_bytes,
) {
	guard(call, func(ctx context.Context) error {
		var a arguments
		defer a.release()
		plan, storage, rows := a.required("plan", plan), a.storageOptions(storage), a.rows("rows", rows)
		if a.err != nil {
			return a.err
		}
		message, err := core.WriteIndex(ctx, plan, rows, storage)
		if err != nil {
			return err
		}
		return setBytes(out, []byte(message))
	})
}

//export goCommitIndex
func goCommitIndex(call *C.pidx_call, plan C.pidx_text, messages C.pidx_list) {
	onTable(call, func(a *arguments) step {
		plan := a.required("plan", plan)
		return func(ctx context.Context, t *core.Table) error {
			return asResult(call)(t.CommitIndex(ctx, plan, list(messages)))
		}
	})
}

//export goAbortIndex
func goAbortIndex(call *C.pidx_call, plan C.pidx_text) {
	onTable(call, func(a *arguments) step {
		plan := a.required("plan", plan)
		return func(ctx context.Context, t *core.Table) error { return t.AbortIndex(ctx, plan) }
	})
}
