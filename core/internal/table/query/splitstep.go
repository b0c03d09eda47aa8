package query

import (
	"context"
	"slices"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// stepVersion is that of a split with a step, which a release that knows none must refuse.
const stepVersion = 2

// SplitStep is a step of package feed, which gives the members' meanings. The split's own files are those after it.
type SplitStep struct {
	Inserts bool `json:"inserts,omitempty"` // every row is new, and there is no more to it
	Logged  bool `json:"logged,omitempty"`

	Before   *SplitFiles `json:"before,omitempty"`
	KeysIn   *SplitFiles `json:"keys_in,omitempty"`
	Removed  rowset.Set  `json:"removed,omitempty"`
	Added    rowset.Set  `json:"added,omitempty"`
	Updated  rowset.Set  `json:"updated,omitempty"`
	Compared rowset.Set  `json:"compared,omitempty"`
	Cancels  bool        `json:"cancels,omitempty"`
	Pairs    bool        `json:"pairs,omitempty"`
	Key      []string    `json:"key,omitempty"`
	Changed  []string    `json:"changed,omitempty"`
}

// SetStep makes s a split of changes, whose columns and filter may name types.RowKind.
func (s *Split) SetStep(step *SplitStep) { s.Version, s.Step = stepVersion, step }

// ChangeColumns returns the columns that a scan of changes can select and filter.
func ChangeColumns(l *view.Layout) []types.Field {
	return append(slices.Clip(l.Queryable()), types.RowKind)
}

// SplitFiles is a further view in a split.
type SplitFiles struct {
	Files     []*meta.DataFile  `json:"files"`
	Deletions []*meta.IndexFile `json:"deletions,omitempty"`
}

// FilesOf returns the files of v, or nil if that is nil.
func FilesOf(v *view.View) *SplitFiles {
	if v == nil {
		return nil
	}
	var s Split
	for _, g := range v.Groups {
		s.Add(g)
	}
	return &SplitFiles{s.Files, s.Deletions}
}

// View arranges the files. Nil has none.
func (f *SplitFiles) View(ctx context.Context, l *view.Layout) (*view.View, error) {
	if f == nil {
		f = &SplitFiles{}
	}
	return view.New(ctx, l, &meta.State{Files: f.Files, Indexes: f.Deletions})
}

func (f *SplitFiles) wellFormed(schema *meta.Schema) bool {
	return f == nil || (&Split{Schema: schema, Files: f.Files, Deletions: f.Deletions}).wellFormed()
}
