package global

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// LastRetyping returns the first schema since which fields have had their present
// key encoding, or 0 if they never had another.
func LastRetyping(ctx context.Context, l *view.Layout, fields []types.Field) (int64, error) {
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

// OutdatedBy reports whether the keys of d would be encoded otherwise if some columns had these types.
func (d *Definition) OutdatedBy(columns []types.Field) bool {
	return slices.ContainsFunc(d.Fields, func(key types.Field) bool {
		i := types.IndexOf(columns, key.ID)
		return i >= 0 && !sameKeys(key.Type, columns[i].Type)
	})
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
	retyped, err := LastRetyping(ctx, l, d.Fields)
	return func() string {
		name := meta.NewIndexFileName(d.Kind)
		if retyped > 0 {
			name = strings.TrimSuffix(name, ".index") + retypedSuffix(retyped)
		}
		return name
	}, err
}

// mayPredate reports whether nothing shows that g was built since its keys were retyped.
func (g *Group) mayPredate(retyped int64) bool {
	return retyped > 0 && !strings.HasSuffix(g.Files[0].Name, retypedSuffix(retyped))
}

// hasOldKeys decides for a group that may predate a retyping. The snapshot that added it cannot
// clear it, for a build may have begun under an earlier schema. Keys that are read as another
// type can be out of order, so unless all of them agree with the data, none is of use.
func (d *Definition) hasOldKeys(ctx context.Context, g *Group, retyped int64) (bool, error) {
	oldest, err := oldestHolder(ctx, d.indexes.view, g.Files[0])
	if err != nil || oldest.schemaID < retyped {
		return true, err
	}
	differing, err := d.staleByContent(ctx, g, rowset.Set{g.Rows})
	return len(differing) > 0, err
}
