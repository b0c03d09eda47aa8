package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

//export goParseSchema
func goParseSchema(call *C.pidx_call, columns C.pidx_text, out *C.struct_ArrowSchema) {
	guard(call, func(context.Context) error {
		schema, err := core.ParseSchema(C.GoString(columns))
		if err == nil {
			exportSchema(schema, out)
		}
		return err
	})
}

//export goDescribeSchema
func goDescribeSchema(call *C.pidx_call, schema *C.struct_ArrowSchema, out *C.paimonidx_bytes) {
	guard(call, func(context.Context) error {
		imported, err := importSchema(schema)
		if err != nil {
			return err
		}
		return asJSON(out)(core.DescribeSchema(imported))
	})
}

//export goCheckRows
func goCheckRows(call *C.pidx_call, schema *C.struct_ArrowSchema, stream *C.struct_ArrowArrayStream) {
	guard(call, func(ctx context.Context) error {
		var a arguments
		defer a.release()
		schema, rows := a.schema(schema), a.rows("rows", stream)
		if a.err != nil {
			return a.err
		}
		return core.CheckRows(ctx, schema, rows)
	})
}
