package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

// asResult returns a function that takes the results of a write, and gives them to C.
func asResult(call *C.pidx_call) func(written core.WriteResult, err error) error {
	return func(written core.WriteResult, err error) error {
		if err != nil {
			return err
		}
		result := C.paimonidx_write_result{
			rows:        C.int64_t(written.Rows),
			files:       C.int64_t(written.Files),
			inserted:    C.int64_t(written.Inserted),
			updated:     C.int64_t(written.Updated),
			snapshot_id: C.int64_t(written.SnapshotID),
		}
		for i := range min(len(written.Strategy), len(result.strategy)-1) {
			result.strategy[i] = C.char(written.Strategy[i])
		}
		C.pidx_set_result(call, &result)
		return nil
	}
}

//export goAppend
func goAppend(call *C.pidx_call, rows *C.struct_ArrowArrayStream, o *C.paimonidx_append_options) {
	onTable(call, func(a *arguments) step {
		rows := a.rows("rows", rows)
		return func(ctx context.Context, t *core.Table) error {
			return asResult(call)(t.Append(ctx, rows, core.AppendOptions{Mode: C.GoString(o.mode)}))
		}
	})
}

//export goUpsert
func goUpsert(call *C.pidx_call, rows *C.struct_ArrowArrayStream, o *C.paimonidx_upsert_options) {
	onTable(call, func(a *arguments) step {
		rows := a.rows("rows", rows)
		options := core.UpsertOptions{
			On:         list(o.on),
			Update:     list(o.update),
			Duplicates: C.GoString(o.duplicates),
			Strategy:   C.GoString(o.strategy),
		}
		return func(ctx context.Context, t *core.Table) error { return asResult(call)(t.Upsert(ctx, rows, options)) }
	})
}

// writeFilter requires a filter, so that forgetting one cannot change every row.
func (a *arguments) writeFilter(text C.pidx_text, params *C.struct_ArrowArrayStream) core.Filter {
	return core.Filter{Text: a.required(`the filter ("TRUE" for every row)`, text), Params: a.params(params)}
}

//export goUpdate
func goUpdate(call *C.pidx_call, values *C.struct_ArrowArrayStream, filter C.pidx_text, o *C.paimonidx_update_options) {
	onTable(call, func(a *arguments) step {
		values, filter := a.oneRow("values", values), a.writeFilter(filter, o.params)
		return func(ctx context.Context, t *core.Table) error {
			return asResult(call)(t.Update(ctx, values, filter, C.GoString(o.strategy)))
		}
	})
}

//export goDelete
func goDelete(call *C.pidx_call, filter C.pidx_text, o *C.paimonidx_delete_options) {
	onTable(call, func(a *arguments) step {
		filter := a.writeFilter(filter, o.params)
		return func(ctx context.Context, t *core.Table) error { return asResult(call)(t.Delete(ctx, filter)) }
	})
}
