package core

import (
	"context"

	"paimonidx/core/internal/engine/appendtable"
	"paimonidx/core/internal/engine/primarykey"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/view"
)

// engineOf returns the engine for a layout, or why tables of that schema cannot be used.
func engineOf(l *view.Layout) (table.Engine, error) {
	if len(l.Schema.PrimaryKeys) > 0 {
		return primarykey.EngineOf(l)
	}
	return appendtable.Engine{Layout: l}, nil
}

// checkUsable refuses a schema that we could not open again.
func checkUsable(schema *meta.Schema) error {
	layout, err := view.NewLayout(nil, schema)
	if err == nil {
		_, err = engineOf(layout)
	}
	return err
}

// write runs one of the engine's verbs.
func (t *Table) write(ctx context.Context, verb string, prepare func(table.Engine, *table.Start) (table.Mutation, error)) (WriteResult, error) {
	return t.writeWithin(ctx, verb, table.Files, prepare)
}

func (t *Table) writeWithin(
	ctx context.Context, verb string, scope table.Scope, prepare func(table.Engine, *table.Start) (table.Mutation, error),
) (WriteResult, error) {
	result, err := t.handle.MutateIf(ctx, t.conditions, verb, scope, func(s *table.Start) (table.Mutation, error) {
		e, err := engineOf(s.Layout)
		if err != nil {
			return table.Mutation{}, err
		}
		side.Follow(s)
		return prepare(e, s)
	})
	if result.Skipped {
		return t.finishReplay(ctx, verb, WriteResult(result))
	}
	return WriteResult(result), err
}

// change runs a mutation that needs no engine and has no input to read.
func change(ctx context.Context, t *table.Table, verb string, scope table.Scope, attempt func(context.Context, *table.Attempt) error) error {
	_, err := t.Mutate(ctx, verb, scope, table.Ready(table.Mutation{
		Attempt: func(ctx context.Context, a *table.Attempt) (table.Result, error) {
			return table.Result{}, attempt(ctx, a)
		},
	}))
	return err
}
