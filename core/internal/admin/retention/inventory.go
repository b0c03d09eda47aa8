// Package retention manages a table's past: it expires snapshots, removes the
// files that nothing refers to, and restores an earlier snapshot.
//
// All branches share one pool of files. A file may go only when no snapshot, tag
// or long-lived changelog of any branch needs it, and whatever cannot be read
// may need anything: then nothing is removed.
package retention

import (
	"context"
	"errors"
	"path"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
)

// File is a file that some snapshot needs.
type File struct {
	Size int64 // 0 if no metadata records it
	// Path fails for a file whose place we cannot work out or do not trust.
	Path func() (string, error)
}

// Inventory gathers the files that some snapshots need.
type Inventory struct {
	// Files goes by base name, which is unique. So a file is known to be needed even
	// where its writer spelled the partition's directory differently than we would.
	Files map[string]File

	schema *meta.Schema
	taken  map[string]bool // the base lists of the snapshots that are wholly in Files
	last   *meta.Snapshot  // the one taken last
}

// NewInventory returns an empty inventory that places files by the options of schema.
func NewInventory(schema *meta.Schema) *Inventory {
	return &Inventory{Files: map[string]File{}, schema: schema, taken: map[string]bool{}}
}

// Add takes in all that a snapshot needs.
func (inv *Inventory) Add(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	inv.last = nil
	return inv.AddNext(ctx, branch, snap)
}

// AddNext is Add for the snapshots of one branch, oldest first. One that follows
// the last can need no data file beyond that one's and its own delta's, so a
// history costs its changes and not the sum of its states.
func (inv *Inventory) AddNext(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	follows := inv.last != nil && inv.last.ID+1 == snap.ID
	inv.last = nil
	if !inv.taken[snap.BaseManifestList] {
		if err := inv.addMetadata(ctx, branch, snap); err != nil {
			return err
		}
		if err := inv.addLiveFiles(ctx, branch, snap, follows); err != nil {
			return err
		}
	}
	inv.taken[snap.BaseManifestList], inv.last = true, snap
	return nil
}

func (inv *Inventory) addMetadata(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	if snap.Statistics != "" {
		inv.put(branch.Root+"/statistics/"+snap.Statistics, 0)
	}
	if err := inv.addLists(ctx, branch, snap); err != nil {
		return err
	}
	if _, known := inv.Files[snap.IndexManifest]; known || snap.IndexManifest == "" {
		return nil
	}
	files, err := branch.IndexManifest(ctx, snap.IndexManifest)
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, known := inv.Files[f.Name]; !known {
			inv.Files[f.Name] = File{f.Size, func() (string, error) { return branch.IndexPath(inv.schema, f) }}
		}
	}
	inv.put(branch.ManifestPath(snap.IndexManifest), 0)
	return nil
}

func (inv *Inventory) addLists(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	if err := inv.addList(ctx, branch, snap.BaseManifestList, snap.BaseManifestListSize); err != nil {
		return err
	}
	return inv.addList(ctx, branch, snap.DeltaManifestList, snap.DeltaManifestListSize)
}

func (inv *Inventory) addList(ctx context.Context, branch *metadata.Branch, name string, size int64) error {
	inv.put(branch.ManifestPath(name), size)
	refs, err := branch.ManifestList(ctx, name)
	for _, ref := range refs {
		inv.put(branch.ManifestPath(ref.Name), ref.Size)
		for _, sidecar := range ref.ExtraFiles {
			inv.put(branch.ManifestPath(sidecar), 0)
		}
	}
	return err
}

func (inv *Inventory) addLiveFiles(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot, onlyNew bool) error {
	if err := inv.addChangelog(ctx, branch, snap); err != nil {
		return err
	}
	if onlyNew {
		delta, err := branch.Delta(ctx, snap)
		inv.addEntries(branch, delta)
		return err
	}
	state, err := branch.State(ctx, snap)
	if err != nil {
		return err
	}
	for _, f := range state.Files {
		inv.addData(branch, f)
	}
	return nil
}

func (inv *Inventory) addChangelog(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	if snap.ChangelogManifestList == "" {
		return nil
	}
	if err := inv.addList(ctx, branch, snap.ChangelogManifestList, snap.ChangelogManifestListSize); err != nil {
		return err
	}
	entries, err := branch.Changelog(ctx, snap)
	inv.addEntries(branch, entries)
	return err
}

// AddTag is Add without the changelog, which expires with the tag's snapshot.
func (inv *Inventory) AddTag(ctx context.Context, branch *metadata.Branch, tag *meta.Snapshot) error {
	if inv.taken[tag.BaseManifestList] {
		return nil
	}
	rows := *tag
	rows.ChangelogManifestList = ""
	if err := inv.addMetadata(ctx, branch, &rows); err != nil {
		return err
	}
	return inv.addLiveFiles(ctx, branch, &rows, false)
}

// addOutliving takes in a changelog that has outlived its snapshot. Without a
// changelog producer its changes are its delta; with one, Paimon has removed that.
func (inv *Inventory) addOutliving(ctx context.Context, branch *metadata.Branch, snap *meta.Snapshot) error {
	if err := inv.addChangelog(ctx, branch, snap); err != nil {
		return err
	}
	delta, err := branch.Delta(ctx, snap)
	inv.addEntries(branch, delta)
	if err == nil {
		err = inv.addLists(ctx, branch, snap)
	}
	if errors.Is(err, errs.ErrNotFound) {
		return nil
	}
	return err
}

func (inv *Inventory) addEntries(branch *metadata.Branch, entries []meta.Entry) {
	for _, e := range entries {
		if !e.Delete {
			inv.addData(branch, e.File)
		}
	}
}

func (inv *Inventory) addData(branch *metadata.Branch, f *meta.DataFile) {
	locate := func() (string, error) { return branch.DataPath(inv.schema, f) }
	inv.Files[f.Name] = File{f.Size, locate}
	for _, extra := range f.ExtraFiles {
		inv.Files[extra] = File{0, func() (string, error) {
			location, err := locate()
			return beside(location, extra), err
		}}
	}
}

func (inv *Inventory) put(location string, size int64) {
	inv.Files[path.Base(location)] = File{size, func() (string, error) { return location, nil }}
}

// beside returns the path of name in the directory of another file. path.Join would spoil a URL.
func beside(location, name string) string {
	dir, _ := path.Split(location)
	return dir + name
}
