// Package filesystem is Paimon's filesystem catalog, in which a table's directory says everything:
//
//	schema/schema-<id>         snapshot/snapshot-<id>     tag/tag-<name>
//	consumer/consumer-<name>   snapshot/LATEST, EARLIEST  changelog/changelog-<id>
//	branch/branch-<name>/      the same again, for each branch but main
//
// No other package knows these names. A catalog that keeps some of them in a server can
// embed a table of this one, and override the rest.
package filesystem

import (
	"context"
	"path"
	"slices"
	"strings"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
)

// Catalog finds tables by their location.
type Catalog struct {
	// Resolve returns the store of a path or URL, and the location's absolute form within it.
	Resolve func(ctx context.Context, location string) (fs storage.FS, root string, err error)
}

// Table implements catalog.Catalog.
func (c Catalog) Table(ctx context.Context, ref catalog.Ref) (catalog.Table, error) {
	fs, root, err := c.Resolve(ctx, ref.Root)
	if err != nil {
		return nil, err
	}
	return Open(fs, catalog.Ref{Root: root, Branch: ref.Branch})
}

// CreateTable implements catalog.Catalog.
func (c Catalog) CreateTable(ctx context.Context, ref catalog.Ref, first *meta.Schema) (catalog.Table, error) {
	t, err := c.Table(ctx, ref)
	if err != nil {
		return nil, err
	}
	return t, Initialize(ctx, t, first)
}

// Listed is a table in a warehouse.
type Listed struct{ Database, Name, Path string }

// ListTables returns the tables at <warehouse>/<database>.db/<table>, sorted by path.
func (c Catalog) ListTables(ctx context.Context, warehouse string) ([]Listed, error) {
	fs, root, err := c.Resolve(ctx, warehouse)
	if err != nil {
		return nil, err
	}
	databases, err := fs.List(ctx, root)
	if err != nil {
		return nil, err
	}
	tables := []Listed{}
	for _, database := range databases {
		if !database.Dir || path.Ext(database.Name) != ".db" {
			continue
		}
		dir := root + "/" + database.Name
		names, err := tablesIn(ctx, fs, dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			tables = append(tables, Listed{strings.TrimSuffix(database.Name, ".db"), name, dir + "/" + name})
		}
	}
	slices.SortFunc(tables, func(a, b Listed) int { return strings.Compare(a.Path, b.Path) })
	return tables, nil
}
