package core

import (
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/commit"
)

// Branches returns the names of the table's branches besides "main", sorted.
func (t *Table) Branches(ctx context.Context) ([]string, error) { return t.handle.Meta.Branches(ctx) }

// CreateBranch makes a branch that starts with the rows of a tag or, with tag "", with the current columns and
// no rows. It copies no data. Open it with OpenOptions.Branch.
func (t *Table) CreateBranch(ctx context.Context, name, tag string) error {
	if err := catalog.CheckNewBranch(name); err != nil {
		return err
	}
	return change(ctx, t.handle.Unpinned(), "create branch", table.Metadata, func(ctx context.Context, a *table.Attempt) error {
		if t.handle.Pinned != nil && tag == "" {
			return errs.Invalid("the table is pinned to snapshot %d, but a branch without a tag starts empty; name the tag", t.handle.Pinned.ID)
		}
		if tag != "" {
			if _, err := a.Meta.Tag(ctx, tag); err != nil {
				return err
			}
		}
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error { return c.CreateBranch(ctx, name, tag) })
	})
}

// DeleteBranch removes a branch with its snapshots and tags. Files that only it held are left to RemoveOrphans.
func (t *Table) DeleteBranch(ctx context.Context, name string) error {
	if name == catalog.MainBranch {
		return errs.Invalid("the branch %s cannot be deleted; drop the table instead", name)
	}
	if err := meta.CheckName("branch", name); err != nil {
		return err
	}
	// It is the options of main that may make its rows depend on another branch.
	main, err := t.handle.Meta.Open(catalog.MainBranch)
	if err != nil {
		return err
	}
	return change(ctx, &table.Table{Meta: main}, "delete branch", table.Metadata, func(ctx context.Context, a *table.Attempt) error {
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error { return c.DeleteBranch(ctx, name) })
	})
}

// FastForward makes the table's branch, usually main, continue as the named one does. Its own snapshots, schemas
// and tags from that branch's oldest snapshot on are discarded, and their ids pass to that branch's.
// Outside a REST catalog this is not atomic: after an error of unknown outcome, call it again.
func (t *Table) FastForward(ctx context.Context, name string) error {
	if name == catalog.MainBranch || name == t.handle.Meta.Ref().Branch {
		return errs.Invalid("cannot fast-forward to the branch %s; open main, and name the branch that it is to follow", name)
	}
	return change(ctx, t.handle, "fast-forward", table.Files, func(ctx context.Context, a *table.Attempt) error {
		if names, err := a.Meta.Branches(ctx); err != nil {
			return err
		} else if !slices.Contains(names, name) {
			return catalog.NoBranch(name)
		}
		source, err := a.Meta.Open(name)
		if err == nil {
			err = catalog.CheckFastForward(ctx, a.Meta.Table, source.Table)
		}
		if err != nil {
			return err
		}
		defer commit.Lock(ctx, a.Meta, true)()
		release, err := a.Meta.Hold(ctx)
		if err != nil {
			return err
		}
		defer release()
		return a.Apply(ctx, func(ctx context.Context, c catalog.Committer) error { return c.FastForward(ctx, name) })
	})
}
