package locked

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/catalog/filesystem"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
)

// Register makes a new table known: it publishes the first schema, and then has record enter the table in the catalog.
// The caller holds the lock, and has found the name free.
func Register(ctx context.Context, t catalog.Table, first *meta.Schema, record func(context.Context) error) error {
	if err := filesystem.Initialize(ctx, t, first); errors.Is(err, errs.ErrAlreadyExists) {
		return errs.AlreadyExists("cannot create %s: %s holds a table that the catalog does not list under that name; "+
			"choose another name, or move that directory", t.Ref().Name(), t.Ref().Root)
	} else if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	err := record(ctx)
	if err != nil && errs.OutcomeOf(err) == errs.NotCommitted {
		return errors.Join(err, filesystem.Uninitialize(ctx, t))
	}
	return err
}

// RemoveDropped deletes the directory of a table that the catalog no longer lists.
func RemoveDropped(ctx context.Context, t catalog.Table) error {
	if err := filesystem.Remove(ctx, t); err != nil {
		return errs.WithOutcome(errs.Committed, fmt.Errorf("the table is dropped, but files are left at %s; remove them: %w", t.Ref().Root, err))
	}
	return nil
}

// Properties returns a schema's options and keys, as Paimon copies them into a catalog.
func Properties(s *meta.Schema) map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, s.Options)
	maps.DeleteFunc(properties, func(key, _ string) bool { return options.IsSecret(key) })
	for key, columns := range map[string][]string{options.PrimaryKey.Key(): s.PrimaryKeys, options.Partition.Key(): s.PartitionKeys} {
		if len(columns) > 0 {
			properties[key] = strings.Join(columns, ",")
		}
	}
	return properties
}
