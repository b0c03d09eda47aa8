package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

var consumers = newRegistry[*core.Consumer]("consumer")

func (a *arguments) changeOptions(o *C.paimonidx_change_options) core.ChangeOptions {
	return core.ChangeOptions{Filter: core.Filter{Text: C.GoString(o.filter), Params: a.params(o.params)}, Columns: list(o.columns)}
}

//export goPlanChanges
func goPlanChanges(call *C.pidx_call, from, to C.int64_t, o *C.paimonidx_change_options, out *C.uintptr_t) {
	onTable(call, func(a *arguments) step {
		from, to, options := a.nonNegative("from_snapshot", from), a.nonNegative("to_snapshot", to), a.changeOptions(o)
		return func(ctx context.Context, t *core.Table) error {
			return asScan(out)(t.ScanChanges(ctx, from, to, options))
		}
	})
}

//export goOpenConsumer
func goOpenConsumer(call *C.pidx_call, name C.pidx_text, o *C.paimonidx_consumer_options, out *C.uintptr_t) {
	with(call, tables, func(ctx context.Context, t *core.Table) error {
		c, err := t.Consumer(ctx, C.GoString(name), core.ConsumerOptions{Start: C.GoString(o.start), FirstSnapshot: int64(o.first_snapshot)})
		if err == nil {
			*out = consumers.add(c)
		}
		return err
	})
}

//export goCloseConsumer
func goCloseConsumer(call *C.pidx_call) { consumers.close(call) }

//export goPollConsumer
func goPollConsumer(call *C.pidx_call, o *C.paimonidx_change_options, out *C.uintptr_t) {
	with(call, consumers, func(ctx context.Context, c *core.Consumer) error {
		var a arguments
		defer a.release()
		options := a.changeOptions(o)
		if a.err != nil {
			return a.err
		}
		changes, err := c.Poll(ctx, options)
		if changes == nil {
			return err
		}
		return asScan(out)(changes, err)
	})
}

//export goCommitConsumer
func goCommitConsumer(call *C.pidx_call, snapshotID C.int64_t) {
	with(call, consumers, func(ctx context.Context, c *core.Consumer) error {
		switch {
		case snapshotID < 0:
			return invalid("snapshot_id must not be negative, but is %d", int64(snapshotID))
		case snapshotID == 0:
			return c.Commit(ctx)
		}
		return c.CommitThrough(ctx, int64(snapshotID))
	})
}

//export goListConsumers
func goListConsumers(call *C.pidx_call, out *C.paimonidx_bytes) {
	with(call, tables, func(ctx context.Context, t *core.Table) error { return asJSON(out)(t.Consumers(ctx)) })
}

//export goDeleteConsumer
func goDeleteConsumer(call *C.pidx_call, name C.pidx_text) {
	with(call, tables, func(ctx context.Context, t *core.Table) error { return t.DeleteConsumer(ctx, C.GoString(name)) })
}
