package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
)

// AddColumns adds nullable columns, which are NULL in the existing rows.
func (t *Table) AddColumns(ctx context.Context, columns *arrow.Schema) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.AddColumns(columns) })
}

// SetOptions sets some of the table's options and removes others. It never changes the table's rows.
func (t *Table) SetOptions(ctx context.Context, set map[string]string, remove []string) error {
	if err := options.RefuseSecrets(set); err != nil {
		return err
	}
	var next *meta.Schema
	err := t.alter(ctx, func(s *meta.Schema) (_ *meta.Schema, err error) {
		next, err = s.SetOptions(set, remove)
		return next, err
	})
	if err == nil {
		next.WarnOf(set, options.AnyUse, "table", t.handle.Meta.Root)
	}
	return err
}

// RenameColumn renames a column. Its data and indexes stay.
func (t *Table) RenameColumn(ctx context.Context, name, newName string) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.RenameColumn(name, newName) })
}

// DropColumn drops a column. A later one of the same name starts empty.
func (t *Table) DropColumn(ctx context.Context, name string) error {
	return t.alter(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.DropColumn(name) })
}

// alter publishes the next schema, starting again if another writer's comes first.
func (t *Table) alter(ctx context.Context, edit func(*meta.Schema) (*meta.Schema, error)) error {
	return change(ctx, t.handle, "alter", table.Schema, func(ctx context.Context, a *table.Attempt) error {
		next, err := edit(a.Schema)
		if err != nil {
			return err
		}
		if err := checkUsable(next); err != nil {
			return err
		}
		if a.Schema.DeletionVectors() != next.DeletionVectors() || a.Schema.MergeChanges(next) != nil {
			// No write under the old options may come between the check and the new schema.
			held, unlock := commit.Exclusive(ctx, a.Meta)
			defer unlock()
			ctx = held
			if err := checkRowsStay(ctx, a, next); err != nil {
				return err
			}
		}
		return a.CommitSchema(ctx, next)
	})
}

func checkRowsStay(ctx context.Context, a *table.Attempt, next *meta.Schema) error {
	e, unusable := engineOf(a.Layout)
	if unusable != nil {
		return nil // there are no rows to keep, and the change is the remedy
	}
	state, err := a.Meta.LatestState(ctx)
	if err != nil {
		return err
	}
	v, err := a.ViewOf(ctx, state)
	if err != nil {
		return err
	}
	return e.CheckOptionChange(ctx, v, next)
}
