package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
)

// CommitSchema sends the edits that lead to next. The protocol cannot make them conditional, so
// one that slips in after our look at the table is kept, and the server applies ours on top of it.
func (t *external) CommitSchema(ctx context.Context, next *meta.Schema) error {
	d, err := t.describe(ctx, nil)
	if err != nil {
		return err
	}
	if d.schema.ID != next.ID-1 {
		return catalog.ErrStale
	}
	changes, err := edits(d.schema, next)
	if err != nil || len(changes) == 0 {
		return err
	}
	err = t.server.change(context.WithoutCancel(ctx), "alter table "+t.name(), http.MethodPost, t.path, object{"changes": changes})
	if refused(err, http.StatusNotFound, "COLUMN") || refused(err, http.StatusConflict, "COLUMN") {
		if now, lookErr := t.describe(ctx, nil); lookErr == nil && now.schema != d.schema {
			return catalog.ErrStale
		}
	}
	return named(err, t.Ref().Name())
}

func hasColumn(s *meta.Schema, name string) bool {
	return slices.ContainsFunc(s.Fields, func(f types.Field) bool { return f.Name == name })
}

// edits returns the actions that turn one schema into the next. Columns are matched by id.
func edits(from, to *meta.Schema) (changes []object, _ error) {
	add := func(action, column string, members object) {
		members["action"], members["fieldNames"] = action, []string{column}
		changes = append(changes, members)
	}
	before := map[int]types.Field{}
	for _, old := range from.Fields {
		if before[old.ID] = old; !slices.ContainsFunc(to.Fields, func(f types.Field) bool { return f.ID == old.ID }) {
			add("dropColumn", old.Name, object{})
		}
	}
	for _, f := range to.Fields {
		old, existed := before[f.ID]
		if !existed {
			add("addColumn", f.Name, object{"dataType": f.Type, "comment": f.Description})
			continue
		}
		if old.Name != f.Name {
			add("renameColumn", old.Name, object{"newName": f.Name})
		}
		if old.Type.Nullable().String() != f.Type.Nullable().String() {
			if f.Type.Kind == types.Row {
				return nil, errs.Unsupported("changing the members of column %q through a REST catalog is not supported", f.Name)
			}
			add("updateColumnType", f.Name, object{"newDataType": f.Type, "keepNullability": true})
		}
		if old.Type.NotNull != f.Type.NotNull {
			add("updateColumnNullability", f.Name, object{"newNullability": !f.Type.NotNull})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(from.Options)) {
		if _, kept := to.Options[key]; !kept {
			changes = append(changes, object{"action": "removeOption", "key": key})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(to.Options)) {
		if old, had := from.Options[key]; !had || old != to.Options[key] {
			changes = append(changes, object{"action": "setOption", "key": key, "value": to.Options[key]})
		}
	}
	return changes, nil
}
