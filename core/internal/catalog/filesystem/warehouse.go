package filesystem

import (
	"context"
	"errors"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
)

// warehouse is the catalog.Metastore whose tables lie at <warehouse>/<database>.db/<table>.
type warehouse struct {
	config catalog.Config
	access storage.Access
	root   string
}

// OpenWarehouse returns the filesystem catalog that config describes. Its directory need not exist yet.
func OpenWarehouse(ctx context.Context, config catalog.Config) (catalog.Metastore, error) {
	location, err := config.Require("warehouse", "the directory or URL that holds the databases")
	if err != nil {
		return nil, err
	}
	if locks, err := config.Flag("lock.enabled", false); err != nil {
		return nil, err
	} else if locks {
		return nil, errs.Unsupported("the filesystem catalog has no lock, so lock.enabled cannot be true; use metastore=hive or metastore=jdbc")
	}
	w := &warehouse{config: config, access: config.Access(false, nil)}
	_, w.root, err = config.Resolve(ctx, location, w.access)
	return w, err
}

// DatabaseDir returns the directory of a database in a warehouse.
func DatabaseDir(warehouse, database string) string {
	return strings.TrimSuffix(warehouse, "/") + "/" + database + ".db"
}

// TableDir returns the directory of a table in a warehouse.
func TableDir(warehouse string, name catalog.Name) string {
	return DatabaseDir(warehouse, name.Database) + "/" + name.Table
}

// RefuseOwnPath refuses an external table, in a catalog that stores no locations.
func RefuseOwnPath(first *meta.Schema) error {
	if options.Path.IsSet(first.Options) {
		return errs.Unsupported("this catalog keeps every table in its warehouse, so the option path cannot be given")
	}
	return nil
}

func (w *warehouse) Config() catalog.Config { return w.config }
func (*warehouse) Duties() catalog.Duties   { return catalog.Duties{} }

// store returns a new one each time, because a store remembers files, and a name may pass to another table.
func (w *warehouse) store(ctx context.Context, dir string) (storage.FS, error) {
	fs, _, err := w.config.Resolve(ctx, dir, w.access)
	return fs, err
}

func (w *warehouse) list(ctx context.Context, dir string) (storage.FS, []storage.Entry, error) {
	fs, err := w.store(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	entries, err := fs.List(ctx, dir)
	return fs, entries, err
}

func (w *warehouse) Databases(ctx context.Context) (names []string, _ error) {
	_, entries, err := w.list(ctx, w.root)
	for _, e := range entries {
		if name, ok := strings.CutSuffix(e.Name, ".db"); ok && e.Dir {
			names = append(names, name)
		}
	}
	return names, err
}

func (w *warehouse) CreateDatabase(ctx context.Context, database string) error {
	if err := catalog.CheckDatabase(ctx, w, database); err == nil {
		return catalog.DatabaseExists(database)
	} else if !errors.Is(err, errs.ErrNotFound) {
		return err
	}
	fs, err := w.store(ctx, w.root)
	if err != nil {
		return err
	}
	return makeDir(ctx, fs, DatabaseDir(w.root, database))
}

func (w *warehouse) DropDatabase(ctx context.Context, database string) error {
	if err := catalog.CheckDatabase(ctx, w, database); err != nil {
		return err
	}
	dir := DatabaseDir(w.root, database)
	fs, entries, err := w.list(ctx, dir)
	switch {
	case err != nil:
		return err
	case len(entries) > 0:
		return catalog.NotEmpty(database, entries[0].Name)
	}
	return fs.Remove(ctx, dirName(fs, dir))
}

func (w *warehouse) Tables(ctx context.Context, database string) ([]string, error) {
	if err := catalog.CheckDatabase(ctx, w, database); err != nil {
		return nil, err
	}
	fs, err := w.store(ctx, w.root)
	if err != nil {
		return nil, err
	}
	return tablesIn(ctx, fs, DatabaseDir(w.root, database))
}

func (w *warehouse) at(ctx context.Context, name catalog.Name, branch string) (catalog.Table, error) {
	root := TableDir(w.root, name)
	fs, err := w.store(ctx, root)
	if err != nil {
		return nil, err
	}
	return Open(fs, name.At(root, branch))
}

func (w *warehouse) Table(ctx context.Context, ref catalog.Ref) (catalog.Table, error) {
	t, err := w.at(ctx, ref.Name(), "")
	if err != nil {
		return nil, err
	}
	if _, err := t.LatestSchema(ctx); errors.Is(err, errs.ErrNotFound) {
		return nil, catalog.NoTable(ref.Name())
	} else if err != nil || ref.Branch == "" {
		return t, err
	}
	return t.Reopen(t.Store(), ref.Branch)
}

func (w *warehouse) CreateTable(ctx context.Context, ref catalog.Ref, first *meta.Schema) (catalog.Table, error) {
	if err := RefuseOwnPath(first); err != nil {
		return nil, err
	}
	if err := catalog.CheckDatabase(ctx, w, ref.Database); err != nil {
		return nil, err
	}
	t, err := w.at(ctx, ref.Name(), "")
	if err != nil {
		return nil, err
	}
	if err = Initialize(ctx, t, first); errors.Is(err, errs.ErrAlreadyExists) {
		return nil, catalog.TableExists(ref.Name())
	}
	return t, err
}

func (w *warehouse) DropTable(ctx context.Context, name catalog.Name) error {
	t, err := w.Table(ctx, name.At("", ""))
	if err != nil {
		return err
	}
	if err := Remove(ctx, t); err != nil || t.Store().Capabilities().Directories {
		return err
	}
	// The database may have shown only through this table's files.
	return errs.WithOutcome(errs.Committed, makeDir(ctx, t.Store(), DatabaseDir(w.root, name.Database)))
}

func (w *warehouse) RenameTable(ctx context.Context, from, to catalog.Name) error {
	t, err := w.Table(ctx, from.At("", ""))
	if err == nil {
		err = catalog.CheckDatabase(ctx, w, to.Database)
	}
	if err != nil {
		return err
	}
	return Move(ctx, t.Store(), t.Ref().Root, TableDir(w.root, to))
}
