package txn

import (
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
)

// PatchSide adds side files, which have their row ids, over some rows of g.
func (t *Txn) PatchSide(g *view.Group, files []*meta.DataFile) {
	t.Pin(g)
	t.patches = append(t.patches, files...)
}

// MergeSide replaces side files by others, which have their row ids. As in Merge, they keep the sequence
// numbers, but none beyond the base snapshot: such files must overlap no other.
func (t *Txn) MergeSide(old []*view.File, files []*meta.DataFile) {
	least, greatest := old[0].MinSequence, old[0].MaxSequence
	for _, f := range old {
		least, greatest = min(least, f.MinSequence), max(greatest, f.MaxSequence)
		t.RemoveFiles(t.Base.GroupOf(f.FirstRowID), []*view.File{f})
	}
	for _, f := range files {
		f.Source, f.MinSequence, f.MaxSequence = meta.FromCompact, min(least, t.Base.State.ID()), min(greatest, t.Base.State.ID())
	}
	t.merged = append(t.merged, files...)
}

// rowIDs numbers the files of new rows. The blob files of each column follow their normal file, and fill its range.
type rowIDs struct {
	next   int64
	first  int64            // of the last normal file
	filled map[string]int64 // of its rows, by column
}

func (r *rowIDs) assign(f *meta.DataFile) {
	if !f.IsSideFile() {
		clear(r.filled)
		f.FirstRowID, r.first, r.next = r.next, r.next, r.next+f.Rows
		return
	}
	f.FirstRowID = r.first + r.filled[f.WriteColumns[0]]
	r.filled[f.WriteColumns[0]] += f.Rows
}
