package core

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/locate"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// Table is one branch of a Paimon table.
type Table struct {
	views *view.Table
}

// CreateOptions describes a new table.
type CreateOptions struct {
	PartitionBy, PrimaryKey []string
	// Options are stored with the table.
	Options map[string]string
	// StorageOptions configure the object store, and are never stored.
	StorageOptions map[string]string
}

// Create makes an empty table in the directory at location, a path or URL.
func Create(ctx context.Context, location string, schema *arrow.Schema, o CreateOptions) (*Table, error) {
	if schema == nil {
		return nil, errs.Invalid("a new table needs a schema")
	}
	if err := meta.RefuseSecrets(o.Options); err != nil {
		return nil, err
	}
	fields, highestID, err := types.FromArrow(schema, 0)
	if err != nil {
		return nil, err
	}
	first, err := meta.NewSchema(fields, highestID, o.PartitionBy, o.PrimaryKey, o.Options)
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, location, "", o.StorageOptions)
	if err != nil {
		return nil, err
	}
	return createIn(ctx, store, first)
}

func createIn(ctx context.Context, store *meta.Store, first *meta.Schema) (*Table, error) {
	layout, err := view.NewLayout(store, first)
	if err == nil {
		_, err = engineOf(layout)
	}
	if err != nil {
		return nil, err
	}
	// A table may have lost its first schema, so publishing it is not proof enough.
	if _, err = store.LatestSchema(ctx); errors.Is(err, errs.ErrNotFound) {
		err = store.PublishSchema(ctx, first)
	} else if err == nil {
		err = errs.ErrAlreadyExists
	}
	if errors.Is(err, errs.ErrAlreadyExists) {
		return nil, errs.AlreadyExists("a table already exists at %s; open it instead, or choose another path", store.Root)
	}
	if err != nil {
		return nil, err
	}
	return &Table{&view.Table{Store: store}}, nil
}

// OpenOptions selects a version of a table. At most one of Snapshot, Tag and AsOf
// may be set; each pins the table, and makes it read-only.
type OpenOptions struct {
	Snapshot int64
	Tag      string
	AsOf     time.Time
	Branch   string
	// Options override the table's for this handle only.
	Options        map[string]string
	StorageOptions map[string]string
}

// Open opens the table in the directory at location, a path or URL.
func Open(ctx context.Context, location string, o OpenOptions) (*Table, error) {
	if err := meta.RefuseSecrets(o.Options); err != nil {
		return nil, err
	}
	store, err := openStore(ctx, location, o.Branch, o.StorageOptions)
	if err != nil {
		return nil, err
	}
	views := &view.Table{Store: store, Overrides: maps.Clone(o.Options)}
	if views.Pinned, err = pin(ctx, store, o); err != nil {
		return nil, err
	}
	layout, _, err := views.Head(ctx)
	if err == nil {
		_, err = engineOf(layout)
	}
	if err != nil {
		return nil, err
	}
	return &Table{views}, nil
}

func openStore(ctx context.Context, location, branch string, options map[string]string) (*meta.Store, error) {
	fs, root, err := locate.Resolve(ctx, location, options)
	if err != nil {
		return nil, err
	}
	return meta.NewStore(fs, root, branch)
}

// pin returns the snapshot that o selects, or nil.
func pin(ctx context.Context, store *meta.Store, o OpenOptions) (*meta.Snapshot, error) {
	bySnapshot, byTag, byTime := o.Snapshot != 0, o.Tag != "", !o.AsOf.IsZero()
	if !bySnapshot && !byTag && !byTime {
		return nil, nil
	}
	if bySnapshot && (byTag || byTime) || byTag && byTime {
		return nil, errs.Invalid("give only one of snapshot, tag and as_of")
	}
	// A missing table should be reported as that, not as a missing snapshot.
	if _, err := store.LatestSchema(ctx); err != nil {
		return nil, err
	}
	switch {
	case o.Snapshot < 0:
		return nil, errs.Invalid("snapshot ids start at 1, so there is no snapshot %d", o.Snapshot)
	case bySnapshot:
		return store.Snapshot(ctx, o.Snapshot)
	case byTag:
		return store.Tag(ctx, o.Tag)
	}
	return store.AsOf(ctx, o.AsOf.UnixMilli())
}

// TableName is a table in a warehouse.
type TableName struct {
	Database string `json:"database"`
	Name     string `json:"name"`
	Path     string `json:"path"`
}

// ListTables returns the tables at <warehouse>/<database>.db/<table>, sorted by path.
func ListTables(ctx context.Context, warehouse string, storageOptions map[string]string) ([]TableName, error) {
	fs, root, err := locate.Resolve(ctx, warehouse, storageOptions)
	if err != nil {
		return nil, err
	}
	databases, err := fs.List(ctx, root)
	if err != nil {
		return nil, err
	}
	tables := []TableName{}
	for _, database := range databases {
		if !database.Dir || path.Ext(database.Name) != ".db" {
			continue
		}
		entries, err := fs.List(ctx, root+"/"+database.Name)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.Dir {
				continue
			}
			location := root + "/" + database.Name + "/" + entry.Name
			schemas, err := fs.List(ctx, location+"/schema")
			if err != nil {
				return nil, err
			}
			if len(schemas) > 0 {
				tables = append(tables, TableName{strings.TrimSuffix(database.Name, ".db"), entry.Name, location})
			}
		}
	}
	slices.SortFunc(tables, func(a, b TableName) int { return strings.Compare(a.Path, b.Path) })
	return tables, nil
}
