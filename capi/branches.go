package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

//export goListBranches
func goListBranches(call *C.pidx_call, out *C.paimonidx_bytes) {
	with(call, tables, func(ctx context.Context, t *core.Table) error { return asJSON(out)(orEmpty(t.Branches(ctx))) })
}

// onBranch guards a call of a table that is about one of its branches.
func onBranch(call *C.pidx_call, name C.pidx_text, run func(*core.Table, context.Context, string) error) {
	onTable(call, func(a *arguments) step {
		name := a.required("the branch's name", name)
		return func(ctx context.Context, t *core.Table) error { return run(t, ctx, name) }
	})
}

//export goCreateBranch
func goCreateBranch(call *C.pidx_call, name, tag C.pidx_text) {
	onTable(call, func(a *arguments) step {
		name, tag := a.required("the branch's name", name), C.GoString(tag)
		return func(ctx context.Context, t *core.Table) error { return t.CreateBranch(ctx, name, tag) }
	})
}

//export goDeleteBranch
func goDeleteBranch(call *C.pidx_call, name C.pidx_text) {
	onBranch(call, name, (*core.Table).DeleteBranch)
}

//export goFastForward
func goFastForward(call *C.pidx_call, name C.pidx_text) {
	onBranch(call, name, (*core.Table).FastForward)
}
