package core

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/value/types"
)

// AddColumns adds nullable columns, which are NULL in the existing rows. To add a member to a ROW,
// give the column that has it, with just that member.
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

// alter publishes the next schema, if edit returns one, starting again if another writer's comes first.
func (t *Table) alter(ctx context.Context, edit func(*meta.Schema) (*meta.Schema, error)) error {
	return change(ctx, t.handle, "alter", table.Schema, func(ctx context.Context, a *table.Attempt) error {
		next, err := edit(a.Schema)
		if err != nil || next == nil {
			return err
		}
		if err := checkUsable(next); err != nil {
			return err
		}
		if a.Schema.DeletionVectors() != next.DeletionVectors() || a.Schema.MergeChanges(next) != nil || next.Retyped(a.Schema) != nil {
			// No write under the old schema may come between the check and the new one.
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
	// While we waited for the lock, another writer may have made this change, and left files of its types.
	if latest, err := a.Meta.LatestSchema(ctx); err != nil || latest.ID != a.Schema.ID {
		return cmp.Or(err, errs.Conflict("another writer changed the schema"))
	}
	v, err := a.ViewOf(ctx, state)
	if err != nil {
		return err
	}
	err = e.CheckOptionChange(ctx, v, next)
	switch retyped := next.Retyped(a.Schema); {
	case retyped == nil:
		return err
	case errors.Is(err, errs.ErrInvalidInput):
		return errs.Invalid("a wider type for %s would round the sum or product of the stored records otherwise; "+
			"run compact(full=True) first", strings.Join(types.Names(retyped), ", "))
	case err != nil:
		return err
	}
	return checkRetyping(ctx, v, next)
}
