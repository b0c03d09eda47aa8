package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
)

// Brancher is the part of a Committer that changes branches. Names have passed meta.CheckName, and none is MainBranch.
type Brancher interface {
	// CreateBranch makes a branch that starts at one of this branch's tags or, with tag "", has only its schemas.
	// It is errs.ErrAlreadyExists if the name is taken.
	CreateBranch(ctx context.Context, name, tag string) error
	// DeleteBranch removes a branch, but none of the files that only it refers to.
	DeleteBranch(ctx context.Context, name string) error
	// FastForward gives this branch the snapshots, schemas and tags of another, in place of its own from the
	// other's oldest snapshot on. It is called under Hold. After an unknown outcome, calling it again completes it.
	FastForward(ctx context.Context, name string) error
}

// CheckNewBranch refuses a name that Paimon would, or by which a catalog could not open the branch.
func CheckNewBranch(name string) error {
	if name == MainBranch || strings.Trim(name, "0123456789") == "" || strings.Contains(name, "$") {
		return errs.Invalid("%q cannot name a new branch: it must not be %s, be only digits or hold a $", name, MainBranch)
	}
	return meta.CheckName("branch", name)
}

// NoBranch is the error for a branch that a table lacks.
func NoBranch(name string) error {
	return errs.NotFound("the table has no branch %q; check the name against the list of its branches", name)
}

// BranchExists is the error for a branch's name that is taken.
func BranchExists(name string) error {
	return errs.AlreadyExists("the table already has a branch %q; delete it, or choose another name", name)
}

// LastShared returns the id of the newest snapshot that two histories both have, or 0. Each is oldest first.
func LastShared(a, b []*meta.Snapshot) int64 {
	for len(a) > 0 && len(b) > 0 {
		x, y := a[len(a)-1], b[len(b)-1]
		if x.Same(y) {
			return x.ID
		}
		if x.ID >= y.ID {
			a = a[:len(a)-1]
		} else {
			b = b[:len(b)-1]
		}
	}
	return 0
}

// CheckFastForward refuses a fast-forward of t to source that has nothing to take,
// or after which a consumer would miss changes or a tag be read under another schema.
func CheckFastForward(ctx context.Context, t, source Table) error {
	name := source.Ref().Branch
	theirs, err := source.Snapshots(ctx)
	if err != nil {
		return err
	}
	if len(theirs) == 0 {
		return errs.Invalid("branch %q has no snapshot to fast-forward to; write to it first", name)
	}
	own, err := t.Snapshots(ctx)
	if err != nil {
		return err
	}
	consumers, err := t.Consumers(ctx)
	if err != nil {
		return err
	}
	shared := LastShared(own, theirs)
	for _, consumer := range slices.Sorted(maps.Keys(consumers)) {
		if read := consumers[consumer].LastRead(); read > shared {
			return errs.Invalid("consumer %q has read snapshot %d, from which the history of branch %q does not go on, "+
				"so it would miss changes; delete the consumer first", consumer, read, name)
		}
	}
	return checkOlderTags(ctx, t, source, theirs[0].ID)
}

// checkOlderTags looks at the tags that a fast-forward leaves, since it replaces schemas by their ids.
func checkOlderTags(ctx context.Context, t, source Table, first int64) error {
	tags, err := t.Tags(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		if tags[name].ID >= first {
			continue
		}
		own, ownErr := t.Schema(ctx, tags[name].SchemaID)
		theirs, err := source.Schema(ctx, tags[name].SchemaID)
		if ownErr != nil || err != nil && !errors.Is(err, errs.ErrNotFound) {
			return errors.Join(ownErr, err)
		}
		if err != nil || own.TimeMillis != theirs.TimeMillis || !slices.Equal(types.Names(own.Fields), types.Names(theirs.Fields)) {
			return errs.Invalid("tag %q needs a schema that branch %q lacks, and could no longer be read; delete the tag first",
				name, source.Ref().Branch)
		}
	}
	return nil
}
