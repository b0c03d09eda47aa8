package core

import (
	"cmp"
	"context"
	"errors"
	"time"

	"paimonidx/core/internal/admin/retention"
	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/storage/diskcache"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/metadata"
)

// PurgeOptions says how far a purge goes.
type PurgeOptions struct {
	// OlderThan, if set, spares the orphans that were modified since, such as the files of another
	// engine's running write. Without it they go too. A running write of ours loses no row either way.
	OlderThan time.Time
	DryRun    bool
}

// PurgeResult describes the table as a purge found it.
type PurgeResult struct {
	Snapshots int64 `json:"snapshots"` // all of which it gives up
	Files     int64 `json:"files"`     // data files that it writes anew, without side files
	Bytes     int64 `json:"bytes"`     // of those
	Orphans   int64 `json:"orphans"`
	// These stop it, so only a dry run returns any.
	Tags      []string `json:"tags"`
	Branches  []string `json:"branches"`
	Consumers []string `json:"consumers"`
}

// Purge erases the rows that were deleted, the values that were replaced and the columns that were dropped before
// it began, from every file of the table and of its side index. It gives up all history but the jobs' last commit ids.
// Tags, other branches and consumers stop it with ErrInvalidInput. After any other error, call it again.
func (t *Table) Purge(ctx context.Context, o PurgeOptions) (PurgeResult, error) {
	p := &purge{table: t.If(Conditions{}), past: retention.Purge{OlderThan: o.OlderThan}}
	err := change(ctx, t.handle, "purge", table.Files, func(ctx context.Context, a *table.Attempt) error { return p.survey(ctx, a, o.DryRun) })
	if err != nil {
		return PurgeResult{}, err
	}
	if o.DryRun {
		return p.PurgeResult, nil
	}
	err = p.run(ctx)
	return p.PurgeResult, partlyDone("purge", errors.Join(err, eraseCaches(t.handle.Meta)))
}

// eraseCaches also drops the files that others have removed. The process's cache cannot tell tables apart, so all of it goes.
func eraseCaches(branch *metadata.Branch) error {
	lift := cache.Restrict(0)
	lift()
	return errors.Join(diskcache.Erase(branch.FS), diskcache.Erase(branch.IndexLocation().FS))
}

// purge is one call of Purge.
type purge struct {
	PurgeResult
	table    *Table
	past     retention.Purge
	erasures []table.Mutation
}

// survey fills in the result, and makes every refusal that can be foreseen.
func (p *purge) survey(ctx context.Context, a *table.Attempt, dryRun bool) error {
	holders, err := retention.HoldersOf(ctx, a.Meta)
	if err == nil && !dryRun {
		err = holders.Refusal()
	}
	if err != nil {
		return err
	}
	e, err := engineOf(a.Layout)
	if err != nil {
		return err
	}
	v, err := a.View(ctx)
	if err != nil {
		return err
	}
	files, err := e.Unerased(ctx, v)
	if err != nil {
		return err
	}
	orphans, err := p.past.Survey(ctx, a.Layout)
	if err != nil {
		return err
	}
	snapshots, err := a.Meta.Snapshots(ctx)
	p.erasures, p.PurgeResult = e.Erase(), PurgeResult{
		Snapshots: int64(len(snapshots)), Files: int64(len(files)), Orphans: int64(len(orphans.Files)),
		Tags: append([]string{}, holders.Tags...), Branches: holders.Branches, Consumers: append([]string{}, holders.Consumers...),
	}
	for _, f := range files {
		p.Bytes += f.Size
	}
	return err
}

func (p *purge) run(ctx context.Context) error {
	for _, m := range p.erasures {
		if _, err := p.table.write(ctx, "purge", func(table.Engine, *table.Start) (table.Mutation, error) { return m, nil }); err != nil {
			return err
		}
	}
	own := p.table.handle
	if err := change(ctx, own, "purge", table.Files, p.past.Seal); err != nil {
		return err
	}
	if err := change(ctx, own, "purge", table.Files, p.removePast); err != nil || own.Meta.ChosenIndexLocation == nil {
		return err
	}
	// Others may open the table without that location, and keep an index in its directory.
	inside := &table.Table{Meta: metadata.Of(own.Meta.Table), Overrides: own.Overrides}
	inside.Meta.Allowed = own.Meta.Allowed
	inside.Warned.Store(true)
	return change(ctx, inside, "purge", table.Files, p.removePast)
}

func (p *purge) removePast(ctx context.Context, a *table.Attempt) error {
	if _, err := p.past.Expire(ctx, a); err != nil {
		return err
	}
	v, err := a.View(ctx)
	if err == nil {
		err = side.Erase(ctx, v)
	}
	if err == nil {
		err = p.past.RemoveOrphans(ctx, a.Layout)
	}
	if err != nil {
		return err
	}
	// One that was made meanwhile has kept its files.
	holders, err := retention.HoldersOf(ctx, a.Meta)
	holders.Consumers = nil
	return cmp.Or(err, holders.Refusal())
}
