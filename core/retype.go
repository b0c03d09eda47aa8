package core

import (
	"context"
	"errors"
	"fmt"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// AlterColumn widens a column, or a member such as "address.zip", to a type in SQL such as "BIGINT".
// It rewrites no data, but builds the column's indexes again.
func (t *Table) AlterColumn(ctx context.Context, name, sqlType string) error {
	to, err := types.ParseType(sqlType)
	if err != nil {
		return err
	}
	return t.retype(ctx, func(s *meta.Schema) (*meta.Schema, error) { return s.AlterColumn(name, to) })
}

// retype is alter for an edit that may change the types of indexed columns.
//
// A global index does not record the types of its keys, so other engines would misread one that outlived
// them. It is dropped before the new schema and built after it. A side index only stops covering its rows.
func (t *Table) retype(ctx context.Context, edit func(*meta.Schema) (*meta.Schema, error)) error {
	t = t.If(Conditions{})
	var retyped []types.Field
	noting := func(s *meta.Schema) (*meta.Schema, error) {
		next, err := edit(s)
		if retyped = nil; next != nil {
			retyped = next.Retyped(s)
		}
		return next, err
	}
	var rebuilt []*planner.Definition
	err := t.alter(ctx, noting)
	if outdated, ok := errors.AsType[*outdatedIndexes](err); ok && !outdated.stay {
		if rebuilt, err = t.dropIndexes(ctx, outdated.definitions); err == nil {
			err = t.alter(ctx, noting)
		}
	}
	if err == nil && retyped != nil {
		rebuilt = append(rebuilt, t.sideIndexesOn(ctx, retyped)...)
	}
	for _, d := range rebuilt {
		t.rebuildIndex(ctx, d)
	}
	return err
}

// rebuildIndex is upkeep, so its failure is only logged. The index then stays declared, and covers no old rows.
func (t *Table) rebuildIndex(ctx context.Context, d *planner.Definition) {
	_, err := t.BuildIndex(ctx, d.Columns(), IndexOptions{Kind: d.Kind})
	if err == nil {
		return
	}
	events.Log().Warn("an index was not built again for its column's change of type; build it",
		"table", t.handle.Meta.Root, "index", d.String(), "error", err)
	ctx = context.WithoutCancel(ctx)
	if layout, err := t.handle.Layout(ctx); err == nil {
		side.Keep(ctx, layout, d)
	}
}

// dropIndexes returns the indexes that are gone, or may be, even if it fails.
func (t *Table) dropIndexes(ctx context.Context, indexes []*planner.Definition) ([]*planner.Definition, error) {
	for i, d := range indexes {
		// Another writer that makes the same change may have dropped it.
		if _, err := t.DropIndex(ctx, d.Columns(), IndexOptions{Kind: d.Kind}); err != nil && !errors.Is(err, errs.ErrNotFound) {
			return indexes[:i+1], errs.WithOutcome(errs.NotCommitted, err)
		}
	}
	return indexes, nil
}

// sideIndexesOn leaves out what it cannot read, as scans do.
func (t *Table) sideIndexesOn(ctx context.Context, columns []types.Field) (found []*planner.Definition) {
	v, err := t.handle.Current(ctx)
	if err != nil {
		return nil
	}
	indexes, _ := side.ForQuery(ctx, v, query.Query{})
	for _, d := range indexes.Planned {
		if d.Unusable == "" && len(types.Without(d.Fields, columns)) < len(d.Fields) {
			found = append(found, d)
		}
	}
	return found
}

// outdatedIndexes is the global indexes that keep a new schema from being published.
type outdatedIndexes struct {
	definitions []*planner.Definition
	stay        bool // we could not build them all again
}

func (o *outdatedIndexes) Error() string {
	return fmt.Sprintf("the new type would outdate the keys of the index %s; drop it, and build it again afterwards", o.definitions[0])
}

// checkRetyping refuses a schema whose new types do not suit the files of v.
func checkRetyping(ctx context.Context, v *view.View, next *meta.Schema) error {
	retyped := next.Retyped(v.Schema)
	for _, f := range retyped {
		if err := checkNanoseconds(ctx, v, f); err != nil {
			return err
		}
	}
	outdated := &outdatedIndexes{stay: v.HasSideIndexes()}
	for _, d := range global.Of(v).Definitions {
		if d.OutdatedBy(retyped) {
			if outdated.definitions = append(outdated.definitions, d.Definition); d.Foreign() {
				outdated.definitions, outdated.stay = []*planner.Definition{d.Definition}, true
				break
			}
		}
	}
	if outdated.definitions != nil {
		return errs.Unsupported("%w", outdated)
	}
	return nil
}

// checkNanoseconds reads a column under its new type if that counts nanoseconds, of which 64 bits hold few years.
func checkNanoseconds(ctx context.Context, v *view.View, column types.Field) error {
	columns := []types.Field{column}
	if !types.AnyHolds(columns, func(t *types.Type) bool { return t.IsTimestamp() && t.TicksPerSecond() == 1e9 }) {
		return nil
	}
	// Deleted and superseded rows count too, since they are decoded with the others.
	all, err := view.New(ctx, v.Layout, &meta.State{Files: v.State.Files})
	if err == nil {
		err = query.Drain(scan.Rows(ctx, all, all.Rows, columns, query.OnHeap), func(query.Chunk) error { return nil })
	}
	if errors.Is(err, errs.ErrUnsupported) {
		return errs.Invalid("column %q cannot become %s, which we read only for the years 1677 to 2262; keep its precision at 6 or less: %v",
			column.Name, column.Type.Nullable(), err)
	}
	return err
}
