package main

// #include "bridge.h"
import "C"

import (
	"context"

	"paimonidx/core"
)

var catalogs = newRegistry[*core.Catalog]("catalog")

//export goOpenCatalog
func goOpenCatalog(call *C.pidx_call, options C.pidx_list, out *C.uintptr_t) {
	guard(call, func(ctx context.Context) error {
		var a arguments
		syncEnvironment()
		options := a.pairs("options", options)
		if a.fail(ctx.Err()); a.err != nil {
			return a.err
		}
		c, err := core.OpenCatalog(ctx, options)
		if err == nil {
			*out = catalogs.add(c)
		}
		return err
	})
}

//export goCloseCatalog
func goCloseCatalog(call *C.pidx_call) { catalogs.close(call) }

// onName guards a call of a catalog that is about a database or a table.
func onName(call *C.pidx_call, what string, name C.pidx_text, run func(ctx context.Context, c *core.Catalog, name string) error) {
	with(call, catalogs, func(ctx context.Context, c *core.Catalog) error {
		var a arguments
		name := a.required("the "+what+"'s name", name)
		if a.fail(ctx.Err()); a.err != nil {
			return a.err
		}
		return run(ctx, c, name)
	})
}

//export goCatalogListDatabases
func goCatalogListDatabases(call *C.pidx_call, out *C.paimonidx_bytes) {
	with(call, catalogs, func(ctx context.Context, c *core.Catalog) error { return asJSON(out)(orEmpty(c.ListDatabases(ctx))) })
}

//export goCatalogCreateDatabase
func goCatalogCreateDatabase(call *C.pidx_call, name C.pidx_text, existOK C.bool) {
	onName(call, "database", name, func(ctx context.Context, c *core.Catalog, name string) error {
		return c.CreateDatabase(ctx, name, bool(existOK))
	})
}

//export goCatalogDropDatabase
func goCatalogDropDatabase(call *C.pidx_call, name C.pidx_text) {
	onName(call, "database", name, func(ctx context.Context, c *core.Catalog, name string) error { return c.DropDatabase(ctx, name) })
}

//export goCatalogListTables
func goCatalogListTables(call *C.pidx_call, database C.pidx_text, out *C.paimonidx_bytes) {
	onName(call, "database", database, func(ctx context.Context, c *core.Catalog, name string) error {
		return asJSON(out)(orEmpty(c.ListTables(ctx, name)))
	})
}

//export goCatalogCreateTable
func goCatalogCreateTable(
	call *C.pidx_call, name C.pidx_text, schema *C.struct_ArrowSchema, o *C.paimonidx_create_options, out *C.uintptr_t,
) {
	onName(call, "table", name, func(ctx context.Context, c *core.Catalog, name string) error {
		var a arguments
		schema, options := a.schema(schema), a.createOptions(o)
		if a.err != nil {
			return a.err
		}
		return asTable(out)(c.CreateTable(ctx, name, schema, options))
	})
}

//export goCatalogOpenTable
func goCatalogOpenTable(call *C.pidx_call, name C.pidx_text, o *C.paimonidx_open_options, out *C.uintptr_t) {
	onName(call, "table", name, func(ctx context.Context, c *core.Catalog, name string) error {
		var a arguments
		options := a.openOptions(o)
		if a.err != nil {
			return a.err
		}
		return asTable(out)(c.OpenTable(ctx, name, options))
	})
}

//export goCatalogDropTable
func goCatalogDropTable(call *C.pidx_call, name C.pidx_text) {
	onName(call, "table", name, func(ctx context.Context, c *core.Catalog, name string) error { return c.DropTable(ctx, name) })
}

//export goCatalogRenameTable
func goCatalogRenameTable(call *C.pidx_call, name, newName C.pidx_text) {
	onName(call, "table", name, func(ctx context.Context, c *core.Catalog, name string) error {
		return c.RenameTable(ctx, name, C.GoString(newName))
	})
}
