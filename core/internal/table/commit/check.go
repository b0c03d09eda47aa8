package commit

import (
	"fmt"
	"slices"
	"sort"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/rowset"
)

// checkEntries checks that deleted files are live and added ones are not. In the entries
// that it returns, each DELETE repeats its ADD as stored, which is how Java matches them.
func checkEntries(latest *meta.State, entries []meta.Entry) ([]meta.Entry, error) {
	touched := meta.NewFileSet(len(entries))
	for i, e := range entries {
		if touched.Insert(e.File) != i {
			return nil, fmt.Errorf("cannot commit two entries for %s", e.File.Name)
		}
	}
	checked, found := slices.Clone(entries), make([]bool, len(entries))
	for _, live := range latest.Files {
		i := touched.Find(live)
		if i < 0 {
			continue
		}
		switch e := entries[i]; {
		case !e.Delete:
			return nil, errs.Conflict("data file %s is already in the table", live.Name)
		case e.File.FirstRowID != live.FirstRowID || e.File.Rows != live.Rows:
			return nil, errs.Conflict("another writer gave the rows of data file %s new ids", live.Name)
		}
		checked[i].File, found[i] = live, true
	}
	for i, e := range entries {
		if e.Delete && !found[i] {
			return nil, errs.Conflict("another writer removed data file %s", e.File.Name)
		}
	}
	return checked, nil
}

// applyIndexes returns the index files after a change.
func applyIndexes(live []*meta.IndexFile, change *Change) ([]*meta.IndexFile, error) {
	if len(change.AddIndexes)+len(change.RemoveIndexes) == 0 {
		return live, nil
	}
	removing, adding := IndexNames(change.RemoveIndexes), IndexNames(change.AddIndexes)
	if len(adding) < len(change.AddIndexes) {
		return nil, fmt.Errorf("cannot commit %d index files under %d names", len(change.AddIndexes), len(adding))
	}
	kept := make([]*meta.IndexFile, 0, len(live)+len(change.AddIndexes))
	for _, f := range live {
		switch {
		case removing[f.Name]:
			delete(removing, f.Name)
		case adding[f.Name]:
			return nil, errs.Conflict("index file %s is already in the table", f.Name)
		default:
			kept = append(kept, f)
		}
	}
	for _, f := range change.RemoveIndexes {
		if removing[f.Name] {
			return nil, errs.Conflict("another writer removed index file %s", f.Name)
		}
	}
	if err := checkIndexRanges(kept, change.AddIndexes); err != nil {
		return nil, err
	}
	if err := checkDeletionVectors(kept, change.AddIndexes); err != nil {
		return nil, err
	}
	return slices.Clip(append(kept, change.AddIndexes...)), nil
}

// IndexNames returns the set of the files' names.
func IndexNames(files []*meta.IndexFile) map[string]bool {
	names := make(map[string]bool, len(files))
	for _, f := range files {
		names[f.Name] = true
	}
	return names
}

// checkIndexRanges keeps a row from being in two groups of one index. The files
// of a group have the same range, and arrive together.
func checkIndexRanges(kept, added []*meta.IndexFile) error {
	pending := slices.DeleteFunc(slices.Clone(added), func(f *meta.IndexFile) bool { return f.Global == nil || f.Global.ListsDataFiles() })
	for len(pending) > 0 {
		first := pending[0]
		sameIndex := func(f *meta.IndexFile) bool {
			return f.Global != nil && f.Type == first.Type && slices.Equal(f.Global.Fields, first.Global.Fields)
		}
		var ranges []rowset.Range
		for _, f := range pending {
			if sameIndex(f) {
				ranges = append(ranges, f.Global.Rows)
			}
		}
		sort.Slice(ranges, func(i, j int) bool { return ranges[i].Start < ranges[j].Start })
		ranges = slices.Compact(ranges)
		for i := 1; i < len(ranges); i++ {
			if ranges[i-1].Overlaps(ranges[i]) {
				return errs.Conflict("two new groups of one %s index cover row %d", first.Type, ranges[i].Start)
			}
		}
		for _, f := range kept {
			if sameIndex(f) && overlapsAny(ranges, f.Global.Rows) {
				return errs.Conflict("index file %s already covers some of the rows being indexed", f.Name)
			}
		}
		pending = slices.DeleteFunc(pending, sameIndex)
	}
	return nil
}

func overlapsAny(sorted []rowset.Range, r rowset.Range) bool {
	i := sort.Search(len(sorted), func(i int) bool { return sorted[i].End > r.Start })
	return i < len(sorted) && sorted[i].Overlaps(r)
}

// checkDeletionVectors keeps a data file from having two vectors, one of which readers would ignore.
func checkDeletionVectors(kept, added []*meta.IndexFile) error {
	type dataFile struct {
		name, partition string
		bucket          int32
	}
	claimed := map[dataFile]bool{}
	for i, f := range slices.Concat(added, kept) {
		for _, d := range f.Deletions {
			key := dataFile{d.DataFile, f.Partition.Key, f.Bucket}
			if claimed[key] {
				return errs.Conflict("another writer deleted rows of data file %s", d.DataFile)
			}
			if i < len(added) {
				claimed[key] = true
			}
		}
	}
	return nil
}
