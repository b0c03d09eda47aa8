// Package jdbc is Paimon's JDBC catalog, on PostgreSQL and MySQL. The database holds only
// names, a copy of each table's options, and locks. Tables lie as in the filesystem catalog.
package jdbc

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/filesystem"
	"paimonidx/core/internal/catalog/locked"
	"paimonidx/core/internal/format/meta"
)

type metastore struct {
	db        *database
	config    catalog.Config
	key       string // several catalogs may share the tables
	warehouse string
	access    storage.Access
	locks     *locked.Locks
	mirrors   bool // table options are copied to paimon_table_properties
}

// Open connects to the database that config names and, as Java does, creates the catalog's tables if they are missing.
func Open(ctx context.Context, config catalog.Config) (catalog.Metastore, error) {
	location, err := config.Require("warehouse", "the directory or URL that holds the databases")
	if err != nil {
		return nil, err
	}
	m := &metastore{config: config, key: cmp.Or(config.Get("catalog-key"), "jdbc")}
	if m.mirrors, err = config.Flag("sync-all-properties", true); err != nil {
		return nil, err
	}
	m.locks, err = locked.New(config, location, func(database, object string) locked.Claim {
		return &claim{db: m.db, id: m.key + "." + database + "." + object}
	}, lockRemedy)
	if err != nil {
		return nil, err
	}
	m.access = config.Access(m.locks.Enabled, nil)
	if _, m.warehouse, err = config.Resolve(ctx, location, m.access); err != nil {
		return nil, err
	}
	if m.db, err = connect(config); err != nil {
		return nil, err
	}
	if err := m.createTables(ctx); err != nil {
		return nil, errors.Join(err, m.db.pool.Close())
	}
	runtime.AddCleanup(m.db, func(closePool func() error) { _ = closePool() }, m.db.pool.Close)
	return m, nil
}

func (m *metastore) createTables(ctx context.Context) error {
	keyed := func(others string, keys ...string) string {
		return strings.Join(keys, " VARCHAR(255) NOT NULL, ") + " VARCHAR(255) NOT NULL, " + others + "PRIMARY KEY (" + strings.Join(keys, ", ") + ")"
	}
	const value = "property_value VARCHAR(1000), "
	tables := map[string]string{
		"paimon_tables":              keyed("", "catalog_key", "database_name", "table_name"),
		"paimon_database_properties": keyed(value, "catalog_key", "database_name", "property_key"),
		"paimon_table_properties":    keyed(value, "catalog_key", "database_name", "table_name", "property_key"),
	}
	if m.locks.Enabled {
		tables["paimon_distributed_locks"] = keyed(
			"acquired_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL, expire_time_seconds BIGINT DEFAULT 0 NOT NULL, ", "lock_id")
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		// Looking first lets an account that may not create tables in.
		look := stmt("SELECT 'x' FROM " + name + " WHERE 1 = 0")
		_, err := m.db.names(ctx, look)
		if errors.Is(err, errs.ErrNotFound) {
			_, err = m.db.change(ctx, stmt("CREATE TABLE IF NOT EXISTS "+name+" ("+tables[name]+")"+m.db.charset))
			if _, lookErr := m.db.names(ctx, look); lookErr == nil {
				err = nil // another client may have come first
			}
		}
		if err != nil {
			return errs.WithOutcome(errs.NotCommitted, err)
		}
	}
	return nil
}

func (m *metastore) Config() catalog.Config { return m.config }
func (m *metastore) Duties() catalog.Duties { return m.locks.Duties() }

// views runs a query on paimon_views, which only newer releases of Java create.
func (m *metastore) views(ctx context.Context, s statement) ([]string, error) {
	names, err := m.db.names(ctx, s)
	if errors.Is(err, errs.ErrNotFound) {
		return nil, nil
	}
	return names, err
}

func (m *metastore) Databases(ctx context.Context) ([]string, error) {
	names, err := m.db.names(ctx, stmt("SELECT database_name FROM paimon_tables WHERE catalog_key = ? "+
		"UNION SELECT database_name FROM paimon_database_properties WHERE catalog_key = ?", m.key, m.key))
	if err != nil {
		return nil, err
	}
	more, err := m.views(ctx, stmt("SELECT DISTINCT database_name FROM paimon_views WHERE catalog_key = ?", m.key))
	return append(names, more...), err
}

func (m *metastore) CreateDatabase(ctx context.Context, database string) error {
	err := catalog.CheckDatabase(ctx, m, database)
	if errors.Is(err, errs.ErrNotFound) {
		const insert = "INSERT INTO paimon_database_properties (catalog_key, database_name, property_key, property_value) VALUES (?, ?, ?, ?)"
		_, err = m.db.change(ctx, stmt(insert, m.key, database, "exists", "true"),
			stmt(insert, m.key, database, "location", filesystem.DatabaseDir(m.warehouse, database)))
		if !errors.Is(err, errs.ErrAlreadyExists) {
			return err
		}
	} else if err != nil {
		return err
	}
	return catalog.DatabaseExists(database)
}

const (
	ofDatabase = " WHERE catalog_key = ? AND database_name = ?"
	ofTable    = ofDatabase + " AND table_name = ?"
)

func (m *metastore) DropDatabase(ctx context.Context, database string) error {
	tables, err := m.Tables(ctx, database)
	if err != nil {
		return err
	}
	views, err := m.views(ctx, stmt("SELECT view_name FROM paimon_views"+ofDatabase, m.key, database))
	if err != nil {
		return err
	}
	if held := slices.Concat(tables, views); len(held) > 0 {
		return catalog.NotEmpty(database, held[0])
	}
	_, err = m.db.change(ctx, stmt("DELETE FROM paimon_database_properties"+ofDatabase, m.key, database))
	return err
}

func (m *metastore) Tables(ctx context.Context, database string) ([]string, error) {
	if err := catalog.CheckDatabase(ctx, m, database); err != nil {
		return nil, err
	}
	return m.db.names(ctx, stmt("SELECT table_name FROM paimon_tables"+ofDatabase, m.key, database))
}

// has compares the names again, because MySQL ignores their case and the directories do not.
func (m *metastore) has(ctx context.Context, name catalog.Name) (bool, error) {
	found, err := m.db.names(ctx, stmt("SELECT CONCAT(database_name, '/', table_name) FROM paimon_tables"+ofTable, m.key, name.Database, name.Table))
	return slices.Contains(found, name.Database+"/"+name.Table), err
}

// checkFree returns nil if a table may take the name.
func (m *metastore) checkFree(ctx context.Context, name catalog.Name) error {
	if taken, err := m.has(ctx, name); err != nil {
		return err
	} else if taken {
		return catalog.TableExists(name)
	}
	return catalog.CheckDatabase(ctx, m, name.Database)
}

func (m *metastore) at(ctx context.Context, name catalog.Name, branch string) (catalog.Table, error) {
	fs, root, err := m.config.Resolve(ctx, filesystem.TableDir(m.warehouse, name), m.access)
	if err != nil {
		return nil, err
	}
	return m.open(fs, name.At(root, branch))
}

func (m *metastore) Table(ctx context.Context, ref catalog.Ref) (catalog.Table, error) {
	if found, err := m.has(ctx, ref.Name()); err != nil {
		return nil, err
	} else if !found {
		return nil, catalog.NoTable(ref.Name())
	}
	return m.at(ctx, ref.Name(), ref.Branch)
}

func (m *metastore) CreateTable(ctx context.Context, ref catalog.Ref, first *meta.Schema) (catalog.Table, error) {
	name := ref.Name()
	if err := filesystem.RefuseOwnPath(first); err != nil {
		return nil, err
	}
	release, err := m.locks.Hold(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := m.checkFree(ctx, name); err != nil {
		return nil, err
	}
	t, err := m.at(ctx, name, "")
	if err != nil {
		return nil, err
	}
	return t, locked.Register(ctx, t.(*table).Table, first, func(ctx context.Context) error {
		insert := stmt("INSERT INTO paimon_tables (catalog_key, database_name, table_name) VALUES (?, ?, ?)", m.key, name.Database, name.Table)
		_, err := m.db.change(ctx, append([]statement{insert}, m.mirror(name, first)...)...)
		if errors.Is(err, errs.ErrAlreadyExists) {
			return catalog.TableExists(name)
		}
		return err
	})
}

// mirror returns the statements that copy a schema's options, less any that the columns cannot hold.
func (m *metastore) mirror(name catalog.Name, s *meta.Schema) []statement {
	if !m.mirrors {
		return nil
	}
	statements := []statement{stmt("DELETE FROM paimon_table_properties"+ofTable, m.key, name.Database, name.Table)}
	properties := locked.Properties(s)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if value := properties[key]; utf8.RuneCountInString(key) <= 255 && utf8.RuneCountInString(value) <= 1000 {
			statements = append(statements, stmt("INSERT INTO paimon_table_properties "+
				"(catalog_key, database_name, table_name, property_key, property_value) VALUES (?, ?, ?, ?, ?)", m.key, name.Database, name.Table, key, value))
		}
	}
	return statements
}

func (m *metastore) DropTable(ctx context.Context, name catalog.Name) error {
	t, err := m.Table(ctx, name.At("", ""))
	if err == nil {
		_, err = filesystem.CheckRemovable(ctx, t)
	}
	if err != nil {
		return err
	}
	dropped, err := m.db.change(ctx, stmt("DELETE FROM paimon_tables"+ofTable, m.key, name.Database, name.Table),
		stmt("DELETE FROM paimon_table_properties"+ofTable, m.key, name.Database, name.Table))
	switch {
	case err != nil:
		return err
	case dropped == 0:
		return catalog.NoTable(name)
	}
	return locked.RemoveDropped(ctx, t)
}

// RenameTable changes the row first, since that claims the new name, and takes it back if the directory cannot follow.
func (m *metastore) RenameTable(ctx context.Context, from, to catalog.Name) error {
	t, err := m.Table(ctx, from.At("", ""))
	if err != nil {
		return err
	}
	if err := cmp.Or(m.checkFree(ctx, to), filesystem.CheckMovable(t.Store(), t.Ref().Root)); err != nil {
		return err
	}
	release, err := t.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := m.rename(ctx, from, to); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	err = filesystem.Move(ctx, t.Store(), t.Ref().Root, filesystem.TableDir(m.warehouse, to))
	if err != nil && errs.OutcomeOf(err) == errs.NotCommitted {
		if undoErr := m.rename(ctx, to, from); undoErr != nil {
			return errs.WithOutcome(errs.Unknown, errs.Storage("the catalog may now call the table %s, but its files are still at %s: %w",
				to, t.Ref().Root, errors.Join(err, undoErr)))
		}
	}
	return err
}

func (m *metastore) rename(ctx context.Context, from, to catalog.Name) error {
	update := func(table string) statement {
		return stmt("UPDATE "+table+" SET database_name = ?, table_name = ?"+ofTable, to.Database, to.Table, m.key, from.Database, from.Table)
	}
	renamed, err := m.db.change(ctx, update("paimon_tables"), update("paimon_table_properties"))
	switch {
	case errors.Is(err, errs.ErrAlreadyExists):
		return catalog.TableExists(to)
	case err == nil && renamed == 0:
		return catalog.NoTable(from)
	}
	return err
}
