package hive

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
)

// RenameTable leaves the directory to the metastore, which moves a managed table's if it can reach it.
func (m *metastore) RenameTable(ctx context.Context, from, to catalog.Name) error {
	from, to = lower(from), lower(to)
	release, err := m.locks.Hold(ctx, from.At("", ""))
	if err != nil {
		return err
	}
	defer release()
	found, err := m.findPaimon(ctx, from)
	if err == nil {
		err = m.checkFree(ctx, to)
	}
	if err != nil {
		return err
	}
	found[tableDatabase], found[tableName] = to.Database, to.Table
	if err := m.alter(ctx, from, found); err != nil || found.textMap(tableParameters)[locationParameter] == "" {
		return err
	}
	if err := m.followDirectory(context.WithoutCancel(ctx), to, get[string](get[record](found, tableStorage), storageLocation)); err != nil {
		return errs.WithOutcome(errs.Committed, fmt.Errorf("the table is renamed, but if the metastore has moved its directory, "+
			"its parameter %s must be set to its new location: %w", locationParameter, err))
	}
	return nil
}

// followDirectory corrects a location that is kept in a parameter. The metastore knows nothing of
// that, but has moved the directory all the same if it was its own default for the table.
func (m *metastore) followDirectory(ctx context.Context, name catalog.Name, formerDefault string) error {
	found, err := m.findPaimon(ctx, name)
	if err != nil {
		return err
	}
	moved := get[string](get[record](found, tableStorage), storageLocation)
	if moved == formerDefault {
		return nil
	}
	t, err := m.at(ctx, name, locationOf(found), "")
	if err != nil {
		return err
	}
	if _, err := t.LatestSchema(ctx); !errors.Is(err, errs.ErrNotFound) {
		return err
	}
	parameters := found.textMap(tableParameters)
	parameters[locationParameter] = moved
	found[tableParameters] = textMap(parameters)
	return m.alter(ctx, name, found)
}

func (m *metastore) alter(ctx context.Context, name catalog.Name, altered record) error {
	environment := record{1: textMap(map[string]string{"DO_NOT_UPDATE_STATS": "true"})}
	_, err := m.change(ctx, "alter_table_with_environment_context", record{1: name.Database, 2: name.Table, 3: altered, 4: environment})
	if threw(err, 1) && strings.Contains(err.Error(), "incompatible") {
		return errs.Invalid("%w; Hive matches columns by position and keeps nested types fixed, unless its hive.metastore.disallow.incompatible.col.type.changes is false", err)
	} else if threw(err, 1) {
		return errs.Invalid("%w", err)
	}
	return err
}
