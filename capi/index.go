package main

// #include "bridge.h"
import "C"

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core"
)

func (a *arguments) indexOptions(o *C.paimonidx_index_options) core.IndexOptions {
	return core.IndexOptions{Kind: C.GoString(o.kind), Options: a.pairs("build_options", o.build_options), Partitions: a.partitions(o.partitions)}
}

// partitions returns nil only for NULL, which means all.
func (a *arguments) partitions(streams **C.struct_ArrowArrayStream) (batches []arrow.RecordBatch) {
	if streams != nil {
		batches = []arrow.RecordBatch{}
	}
	for _, stream := range untilNull(streams) {
		batches = append(batches, a.batches("partitions", stream)...)
	}
	return batches
}

//export goBuildIndex
func goBuildIndex(call *C.pidx_call, columns C.pidx_list, o *C.paimonidx_index_options) {
	onTable(call, func(a *arguments) step {
		options := a.indexOptions(o)
		return func(ctx context.Context, t *core.Table) error {
			return withProgress(ctx, call, o, func(ctx context.Context, report func(done, total int64)) error {
				options.Progress = report
				return asResult(call)(t.BuildIndex(ctx, list(columns), options))
			})
		}
	})
}

// withProgress runs build, whose workers report from any goroutine, and calls the callback on the caller's thread.
// A report waits for the callback's answer, so that a refusal always comes before the commit.
func withProgress(
	ctx context.Context, call *C.pidx_call, o *C.paimonidx_index_options,
	build func(ctx context.Context, report func(done, total int64)) error,
) error {
	if o.progress == nil {
		return build(ctx, func(done, total int64) { recordProgress(call.token, done, total) })
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type report struct {
		done, total int64
		answered    chan struct{}
	}
	reports, ended := make(chan report), make(chan error)
	go func() {
		ended <- catchPanic(func() error {
			return build(ctx, func(done, total int64) {
				r := report{done, total, make(chan struct{})}
				reports <- r
				<-r.answered
			})
		})
	}()
	for {
		select {
		case err := <-ended:
			return err
		case r := <-reports:
			recordProgress(call.token, r.done, r.total)
			stopped := ctx.Err() != nil || interrupted(call)
			if stopped || !bool(C.pidx_report_progress(o, C.int64_t(r.done), C.int64_t(r.total))) {
				cancel()
			}
			close(r.answered)
		}
	}
}

//export goDropIndex
func goDropIndex(call *C.pidx_call, columns C.pidx_list, o *C.paimonidx_index_options) {
	onTable(call, func(a *arguments) step {
		options := a.indexOptions(o)
		return func(ctx context.Context, t *core.Table) error {
			return asResult(call)(t.DropIndex(ctx, list(columns), options))
		}
	})
}

//export goListIndexes
func goListIndexes(call *C.pidx_call, out *C.paimonidx_bytes) {
	with(call, tables, func(ctx context.Context, t *core.Table) error { return asJSON(out)(t.Indexes(ctx)) })
}
