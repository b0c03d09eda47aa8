package distributed

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/engine/appendtable/maintain"
	"paimonidx/core/internal/engine/appendtable/txn"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// Commit publishes the files of messages as one snapshot, and removes the plan's other
// files. It makes the conflict checks of a local build, but cannot plan again as that
// does. After a failure the files stay, for another Commit or for Abort.
func (p *Plan) Commit(ctx context.Context, table *view.Table, messages []string) (txn.Result, error) {
	written, err := p.choose(messages)
	if err != nil {
		return txn.Result{}, err
	}
	base, err := p.base(ctx, table)
	if err != nil {
		return txn.Result{}, err
	}
	work, err := p.work(base)
	if err != nil {
		return txn.Result{}, err
	}
	files, err := p.entries(ctx, base, work, written)
	if err != nil {
		return txn.Result{}, err
	}
	stored, err := p.storedFiles(ctx, table.Store)
	if err != nil {
		return txn.Result{}, err
	}
	result := txn.Result{Files: int64(len(files))}
	for _, f := range files {
		if stored[f.Name] != f.Size {
			return txn.Result{}, errs.NotFound("index file %s is not in %s as its writer left it: the build was aborted, "+
				"or the machines do not share that directory", f.Name, indexDir(table.Store))
		}
		delete(stored, f.Name)
		result.Rows += f.Rows
	}
	t := txn.Begin(table, base, commit.NewStaging(table.Store.FS))
	work.AddTo(t, files)
	if result.SnapshotID, err = t.Commit(ctx); err != nil {
		return txn.Result{}, err
	}
	_ = p.removeUnused(ctx, table.Store, stored) // what stays is an orphan, which harms nothing
	return result, nil
}

// choose returns the files of each slice. Of several attempts it takes the first with the most rows.
func (p *Plan) choose(messages []string) ([][]writtenFile, error) {
	written := make([][]writtenFile, len(p.Slices))
	for _, text := range messages {
		var m message
		if err := decode(text, &m); err != nil {
			return nil, err
		}
		if m.Plan != p.ID || slices.ContainsFunc(m.Slices, func(s writtenSlice) bool { return s.Slice >= len(written) }) {
			return nil, errs.Invalid("a message comes from another plan; commit each plan with its own messages")
		}
		for _, s := range m.Slices {
			if rowsOf(s.Files) > rowsOf(written[s.Slice]) {
				written[s.Slice] = s.Files
			}
		}
	}
	return written, nil
}

func rowsOf(files []writtenFile) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

func (p *Plan) base(ctx context.Context, table *view.Table) (*view.View, error) {
	latest, err := table.Writable(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := p.snapshot(ctx, table.Store)
	if err != nil {
		return nil, err
	}
	if latest.Schema.ID != p.Schema.ID {
		return nil, errs.Conflict("the table's schema changed during the index build; plan it again")
	}
	if p.Snapshot == 0 {
		return latest, nil // there is nothing to commit
	}
	state, err := table.Store.State(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	return table.At(ctx, latest.Layout, state)
}

// snapshot returns the plan's snapshot, if store holds the table that it was made for.
func (p *Plan) snapshot(ctx context.Context, store *meta.Store) (*meta.Snapshot, error) {
	foreign := errs.Invalid("the plan was made for another table or branch, at %s", p.Root)
	if store.Branch != p.Branch {
		return nil, foreign
	}
	if p.Snapshot == 0 {
		return nil, nil
	}
	snapshot, err := store.Snapshot(ctx, p.Snapshot)
	switch {
	case errors.Is(err, errs.ErrNotFound) && store.Root == p.Root:
		return nil, errs.Conflict("snapshot %d expired during the index build; plan it again, "+
			"and let remove_orphans clear its files", p.Snapshot)
	case errors.Is(err, errs.ErrNotFound), err == nil && snapshot.DeltaManifestList != p.ManifestList:
		return nil, foreign
	}
	return snapshot, err
}

var errMisfit = errs.Invalid("the plan or a message does not fit the table; plan the build again")

// work restores what maintain.PlanIndex found, with the ranges in the plan's order.
func (p *Plan) work(base *view.View) (maintain.IndexWork, error) {
	d, err := p.definition(base.Layout)
	if err != nil {
		return maintain.IndexWork{}, err
	}
	work := maintain.IndexWork{Definition: d}
	var all []rowset.Range
	for _, ofRange := range byRange(p.Slices) {
		rows := ofRange[0].Rows
		if !base.Rows.Covers(rows) {
			return work, errMisfit
		}
		work.Ranges = append(work.Ranges, build.Range{Partition: base.GroupOf(rows.Start).Partition, Rows: rows})
		all = append(all, rows)
	}
	if existing := global.Of(base).Find(p.Kind, p.FieldIDs); existing != nil {
		work.Stale = existing.Overlapping(rowset.Of(all...))
	}
	return work, nil
}

// entries checks that the files of each range hold all its live rows, and describes them for the manifest.
func (p *Plan) entries(ctx context.Context, base *view.View, work maintain.IndexWork, written [][]writtenFile) ([]*meta.IndexFile, error) {
	var entries []*meta.IndexFile
	for i, ofRange := range byRange(p.Slices) {
		r, files := work.Ranges[i], slices.Concat(written[:len(ofRange)]...)
		written = written[len(ofRange):]
		live, err := base.Live(ctx, rowset.Set{r.Rows})
		if err != nil {
			return nil, err
		}
		if rows := rowsOf(files); rows != live {
			return nil, errs.Invalid("the messages hold %d of the %d rows with ids from %d to %d; read every task, "+
				"give all rows of a writer to one write, and pass every message", rows, live, r.Rows.Start, r.Rows.End-1)
		}
		for _, f := range files {
			if _, err := work.Definition.Codec.ParseMeta(f.Meta); err != nil {
				return nil, errMisfit
			}
			entry := r.Entry(work.Definition, f.Name)
			entry.Size, entry.Rows, entry.Global.Meta = f.Size, f.Rows, f.Meta
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func indexDir(store *meta.Store) string { return store.Root + "/index" }

// storedFiles returns the sizes of the files that any attempt of any writer has left.
func (p *Plan) storedFiles(ctx context.Context, store *meta.Store) (map[string]int64, error) {
	entries, err := store.FS.List(ctx, indexDir(store))
	sizes := map[string]int64{}
	for _, e := range entries {
		if strings.HasPrefix(e.Name, p.filePrefix()) {
			sizes[e.Name] = e.Size
		}
	}
	return sizes, err
}

// Abort removes the plan's files, except any that a snapshot uses.
func (p *Plan) Abort(ctx context.Context, table *view.Table) error {
	if _, err := p.snapshot(ctx, table.Store); err != nil {
		return err
	}
	stored, err := p.storedFiles(ctx, table.Store)
	if err != nil {
		return err
	}
	return p.removeUnused(ctx, table.Store, stored)
}

// removeUnused spares the files of every snapshot since the plan's, and removes nothing unless it sees them all.
func (p *Plan) removeUnused(ctx context.Context, store *meta.Store, files map[string]int64) error {
	if len(files) == 0 {
		return nil
	}
	latest, err := store.Latest(ctx)
	if err != nil || latest == nil {
		return err
	}
	for id, seen := p.Snapshot+1, ""; id <= latest.ID; id++ {
		snapshot, err := store.Snapshot(ctx, id)
		if err != nil {
			return err
		}
		if snapshot.IndexManifest == seen || snapshot.IndexManifest == "" {
			continue
		}
		seen = snapshot.IndexManifest
		used, err := store.IndexManifest(ctx, seen)
		if err != nil {
			return err
		}
		for _, f := range used {
			delete(files, f.Name)
		}
	}
	names := slices.Collect(maps.Keys(files))
	return par.EachOn(ctx, storage.Workers(store.FS), len(names), func(i int) error {
		return store.FS.Remove(ctx, indexDir(store)+"/"+names[i])
	})
}
