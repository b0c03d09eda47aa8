// Package global knows the global indexes of a snapshot: which exist, which rows
// they can be trusted for, which of them serve a filter, and what they answer.
// It knows nothing of scans.
//
// Candidates may hold extra rows, but never lack a match among the covered ones.
package global

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// Indexes lists the index definitions of a view. It is safe for concurrent use.
type Indexes struct {
	Definitions []*Definition // by field ids, then type

	view *view.View
}

// Definition is an index type with an ordered list of key fields.
type Definition struct {
	Kind     string
	FieldIDs []int
	Fields   []types.Field // nil if one was dropped
	// Unusable says why its files are never opened; it is empty for most.
	Unusable string
	Format   *kinds.Kind // of its files; nil if we do not know the Kind
	Codec    *keys.Codec // nil if Unusable
	Groups   []*Group    // ascending by row id

	indexes  *Indexes
	mu       sync.Mutex
	coverage *Coverage
}

// Group is the files of one definition that record the same rows. They divide
// the keys among them, so only together do they answer for those rows.
type Group struct {
	Rows      rowset.Range
	Partition *meta.Partition
	Files     []*meta.IndexFile
}

// Of returns the indexes of a view.
func Of(v *view.View) *Indexes { return view.Attached(v, newIndexes) }

func newIndexes(v *view.View) *Indexes {
	x := &Indexes{view: v}
	if !v.Evolving {
		return x
	}
	var files []*meta.IndexFile
	for _, f := range v.State.Indexes {
		if f.Global != nil {
			files = append(files, f)
		}
	}
	slices.SortStableFunc(files, func(a, b *meta.IndexFile) int {
		p, q := a.Global, b.Global
		if order := slices.Compare(p.Fields, q.Fields); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(p.Rows.Start, q.Rows.Start), cmp.Compare(p.Rows.End, q.Rows.End))
	})
	var d *Definition
	var g *Group
	for _, f := range files {
		if d == nil || !d.Is(f.Type, f.Global.Fields) {
			d, g = Define(v.Layout, f.Type, f.Global.Fields), nil
			d.indexes = x
			x.Definitions = append(x.Definitions, d)
		}
		if g == nil || g.Rows != f.Global.Rows {
			g = &Group{Rows: f.Global.Rows, Partition: f.Partition}
			d.Groups = append(d.Groups, g)
		}
		g.Files = append(g.Files, f)
	}
	return x
}

// Define returns a definition that has no files.
func Define(l *view.Layout, kind string, fieldIDs []int) *Definition {
	d := &Definition{Kind: kind, FieldIDs: fieldIDs}
	var err error
	d.Format, err = kinds.Named(kind)
	for _, id := range fieldIDs {
		i := types.IndexOf(l.Schema.Fields, id)
		if i < 0 {
			d.Fields, d.Unusable = nil, "a key column was dropped"
			return d
		}
		d.Fields = append(d.Fields, l.Schema.Fields[i])
	}
	if err == nil {
		d.Codec, err = d.Format.Codec(d.Fields)
	}
	if err != nil {
		d.Unusable = err.Error()
	}
	return d
}

// Find returns the definition with this identity, or nil.
func (x *Indexes) Find(kind string, fieldIDs []int) *Definition {
	for _, d := range x.Definitions {
		if d.Is(kind, fieldIDs) {
			return d
		}
	}
	return nil
}

// ordered returns the definition on one field that lists its keys in order, or nil.
func (x *Indexes) ordered(fieldID int) *Definition {
	for _, d := range x.Definitions {
		if len(d.FieldIDs) == 1 && d.FieldIDs[0] == fieldID && d.Format != nil && d.Format.Ordered {
			return d
		}
	}
	return nil
}

// Open opens a file of d, which must be usable. Its ids are local to its group.
func (d *Definition) Open(ctx context.Context, l *view.Layout, f *meta.IndexFile) (kinds.Reader, error) {
	path, err := l.Meta.IndexPath(l.Schema, f)
	if err != nil {
		return nil, err
	}
	return d.Format.Open(ctx, l.Meta.FS, path, f.Size, d.Codec)
}

// Is reports whether d has this identity.
func (d *Definition) Is(kind string, fieldIDs []int) bool {
	return d.Kind == kind && slices.Equal(d.FieldIDs, fieldIDs)
}

// Foreign reports whether other engines can use d although we cannot maintain it.
func (d *Definition) Foreign() bool { return d.Unusable != "" && d.Fields != nil }

// Columns returns the names of the key columns; where one was dropped, their ids.
func (d *Definition) Columns() []string {
	if d.Fields != nil {
		return types.Names(d.Fields)
	}
	names := make([]string, len(d.FieldIDs))
	for i, id := range d.FieldIDs {
		names[i] = fmt.Sprintf("#%d", id)
	}
	return names
}

func (d *Definition) String() string { return d.Kind + "(" + strings.Join(d.Columns(), ", ") + ")" }

// Overlapping returns the groups that record a row of rows.
func (d *Definition) Overlapping(rows rowset.Set) []*Group {
	var groups []*Group
	for _, g := range d.Groups {
		if rows.Overlaps(g.Rows) {
			groups = append(groups, g)
		}
	}
	return groups
}

// Source returns the oldest snapshot that the group's files were built from, or 0
// if one of them does not say.
func (g *Group) Source() int64 {
	oldest, _ := g.Files[0].Global.SourceSnapshot()
	for _, f := range g.Files {
		id, ok := f.Global.SourceSnapshot()
		if !ok {
			return 0
		}
		oldest = min(oldest, id)
	}
	return oldest
}
