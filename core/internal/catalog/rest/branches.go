package rest

import (
	"context"
	"net/http"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
)

// The server knows each branch's schema, so it makes the branches of an external table too.

// Branches has those of the directory too, since their files must not be taken for orphans.
func (t *external) Branches(ctx context.Context) ([]string, error) {
	var reply struct{ Branches []string }
	path := t.server.tablePath(t.Ref().Name().At("", "")) + "/branches"
	if err := t.server.do(ctx, request{doing: "list the branches of " + t.name(), method: http.MethodGet, path: path}, &reply); unlessNoCall(err) != nil {
		return nil, named(err, t.Ref().Name())
	}
	names, err := t.Table.Branches(ctx)
	names = slices.DeleteFunc(append(names, reply.Branches...), func(name string) bool { return name == catalog.MainBranch })
	slices.Sort(names)
	return slices.Compact(names), err
}

func (t *external) CreateBranch(ctx context.Context, name, tag string) error {
	body := object{"branch": name}
	if tag != "" {
		body["fromTag"] = tag
	}
	err := t.server.change(ctx, "create a branch of "+t.name(), http.MethodPost, t.path+"/branches", body)
	if refused(err, http.StatusNotFound, "TAG") {
		return errs.NotFound("the table %s has no tag %q", t.name(), tag)
	}
	return t.aboutBranch(err, name)
}

func (t *external) DeleteBranch(ctx context.Context, name string) error {
	return t.aboutBranch(t.server.change(ctx, "delete a branch of "+t.name(), http.MethodDelete, t.branchPath(name), nil), name)
}

func (t *external) FastForward(ctx context.Context, name string) error {
	err := t.server.change(ctx, "fast-forward "+t.name(), http.MethodPost, t.branchPath(name)+"/forward", object{})
	return t.aboutBranch(err, name)
}

func (t *external) branchPath(name string) string { return t.path + "/branches/" + formEncoded(name) }

// aboutBranch is named for a call about a branch.
func (t *external) aboutBranch(err error, name string) error {
	switch {
	case refused(err, http.StatusNotFound, "BRANCH"):
		return catalog.NoBranch(name)
	case refused(err, http.StatusConflict):
		return catalog.BranchExists(name)
	}
	return named(err, t.Ref().Name())
}
