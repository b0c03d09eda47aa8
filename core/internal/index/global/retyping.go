package global

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/freshness"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// LastRetyping is lastRetyping for other packages.
func LastRetyping(ctx context.Context, l *view.Layout, fields []types.Field) (int64, error) {
	return lastRetyping(ctx, l, fields)
}

// lastRetyping returns the first schema since which fields have had their present
// key encoding, or 0 if they never had another.
func lastRetyping(ctx context.Context, l *view.Layout, fields []types.Field) (int64, error) {
	for id := l.Schema.ID - 1; id >= 0; id-- {
		schema, err := l.SchemaByID(ctx, id)
		if errors.Is(err, errs.ErrNotFound) {
			continue
		}
		if err != nil {
			return 0, err
		}
		for _, field := range fields {
			if i := types.IndexOf(schema.Fields, field.ID); i >= 0 && !sameKeys(schema.Fields[i].Type, field.Type) {
				return id + 1, nil
			}
		}
	}
	return 0, nil
}

func sameKeys(old, current *types.Type) bool {
	const compactDecimal = 18
	return old.SameValues(current) &&
		(current.Kind != types.Decimal || (old.Precision <= compactDecimal) == (current.Precision <= compactDecimal))
}

// Entries do not record the types of their keys. So where a key column was
// retyped, our file names do, as the schema that gave it its type.
func retypedSuffix(schemaID int64) string { return fmt.Sprintf("-schema-%d.index", schemaID) }

// Namer returns the source of names for new files of d.
func (d *Definition) Namer(ctx context.Context, l *view.Layout) (func() string, error) {
	retyped, err := lastRetyping(ctx, l, d.Fields)
	return func() string {
		name := meta.NewIndexFileName(d.Kind)
		if retyped > 0 {
			name = strings.TrimSuffix(name, ".index") + retypedSuffix(retyped)
		}
		return name
	}, err
}

// builtSince reports whether an index is known to have been built under the given schema or a later one.
func (h *history) builtSince(schemaID int64, index freshness.Index) (bool, error) {
	if schemaID == 0 || strings.HasSuffix(index.Name, retypedSuffix(schemaID)) {
		return true, nil
	}
	added, certain, err := h.Added(index.Name)
	if err != nil || !certain {
		return false, err
	}
	snapshot, err := h.view.Meta.Snapshot(h.ctx, added)
	if errors.Is(err, errs.ErrNotFound) {
		return false, nil
	}
	return err == nil && snapshot.SchemaID >= schemaID, err
}
