package inmemory

import (
	"context"
	"maps"
	"slices"

	"paimonidx/core/internal/catalog"
)

// onBranches runs one request on all of a table's branches, main among them.
func (t *table) onBranches(ctx context.Context, name string, request func(own *stored, all branches) error) error {
	return t.request(ctx, name, func(own *stored) error { return request(own, t.client.Server.tables[t.root]) })
}

func (t *table) Branches(ctx context.Context) (names []string, err error) {
	err = t.onBranches(ctx, "branches", func(_ *stored, all branches) error {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name == catalog.MainBranch })
		return nil
	})
	return names, err
}

func (t *table) CreateBranch(ctx context.Context, name, tag string) error {
	return inDoubt(t.onBranches(ctx, "create branch", func(own *stored, all branches) error {
		if all[name] != nil {
			return catalog.BranchExists(name)
		}
		made := newStored(slices.Clone(own.schemas))
		if tag != "" {
			start, err := own.tag(tag)
			if err != nil {
				return err
			}
			made.schemas, made.latest = made.schemas[:start.SchemaID+1], start.ID
			made.snapshots[start.ID], made.tags[tag] = own.tags[tag], own.tags[tag]
		}
		all[name] = made
		return nil
	}))
}

func (t *table) DeleteBranch(ctx context.Context, name string) error {
	return inDoubt(t.onBranches(ctx, "delete branch", func(_ *stored, all branches) error {
		if all[name] == nil {
			return catalog.NoBranch(name)
		}
		delete(all, name)
		return nil
	}))
}

func (t *table) FastForward(ctx context.Context, name string) error {
	return inDoubt(t.onBranches(ctx, "fast-forward", func(own *stored, all branches) error {
		source := all[name]
		if source == nil {
			return catalog.NoBranch(name)
		}
		first := slices.Min(slices.Collect(maps.Keys(source.snapshots)))
		continues := slices.Equal(own.snapshots[first], source.snapshots[first])
		maps.DeleteFunc(own.snapshots, func(id int64, _ []byte) bool { return id >= first || !continues })
		maps.DeleteFunc(own.tags, func(name string, _ []byte) bool {
			tag, err := own.tag(name)
			return err != nil || tag.ID >= first
		})
		maps.Copy(own.snapshots, source.snapshots)
		maps.Copy(own.tags, source.tags)
		own.schemas, own.latest = slices.Clone(source.schemas), source.latest
		return nil
	}))
}
