package txn

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/goccy/go-json"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
)

// Marks are what a commit's files do not say about its updates. They lie in a property of its snapshot.
// Without them the changes still add up: a moved row shows as a -D and a +I, and a patch is compared whole.
type Marks struct {
	// Moves means that a deleted row and a new one with the same values in the fields Key are one row.
	Moves bool  `json:"moves,omitempty"`
	Key   []int `json:"key,omitempty"`
	// Patched has, by the name of a column file, the positions at which it changes a value, as a Roaring bitmap.
	Patched map[string][]byte `json:"patched,omitempty"`
}

const (
	marksProperty = "paimonidx.updates"
	// mostPatchedBytes keeps a snapshot small. More scattered rows touch most pages, so a comparison costs no more than their patch.
	mostPatchedBytes = 16 << 10
)

// MarksOf returns the marks of a snapshot, or none if it has none that can be read.
func MarksOf(snap *meta.Snapshot) (m Marks) {
	if text := snap.Properties[marksProperty]; text == "" || json.Unmarshal([]byte(text), &m) != nil {
		return Marks{}
	}
	return m
}

// MarkMoves says that the transaction updates rows by deleting them and adding them anew. They were found
// by key, or else by a filter, and then the columns that are not assigned tell which new row was which.
func (t *Txn) MarkMoves(key, assigned []types.Field) {
	if len(key) == 0 {
		key = slices.DeleteFunc(types.Without(t.Base.Schema.Fields, assigned), func(f types.Field) bool {
			return !f.Type.IsScalar() || t.Base.Check(f) != nil
		})
	}
	t.marks.Moves, t.marks.Key = true, nil
	for _, f := range key {
		t.marks.Key = append(t.marks.Key, f.ID)
	}
}

// MarkPatched says at which positions a column file changes a value. Nil says nothing.
func (t *Txn) MarkPatched(file *meta.DataFile, positions []int32) {
	rows := roaring.New()
	for _, position := range positions {
		rows.Add(uint32(position))
	}
	rows.RunOptimize()
	size := len(file.Name) + int(rows.GetSerializedSizeInBytes())
	if positions == nil || t.markedBytes+size > mostPatchedBytes {
		return
	}
	if encoded, err := rows.ToBytes(); err == nil {
		if t.marks.Patched == nil {
			t.marks.Patched = map[string][]byte{}
		}
		t.marks.Patched[file.Name], t.markedBytes = encoded, t.markedBytes+size
	}
}

func (m Marks) properties() map[string]string {
	encoded, err := json.Marshal(m)
	if err != nil || !m.Moves && m.Patched == nil {
		return nil
	}
	return map[string]string{marksProperty: string(encoded)}
}
