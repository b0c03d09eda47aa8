// Package global knows the global indexes of a snapshot: which exist, which rows
// they can be trusted for, which of them serve a filter, and what they answer.
// It knows nothing of scans.
//
// Candidates may hold extra rows, but never lack a match among the covered ones.
package global

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

// The index types that we read and build.
const (
	BTree  = "btree"
	Bitmap = "bitmap"
)

// Catalog lists the index definitions of a view. It is safe for concurrent use.
type Catalog struct {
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
	Codec    *keys.Codec // nil if Unusable
	Groups   []*Group    // ascending by row id

	catalog  *Catalog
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

// Of returns the catalog of a view.
func Of(v *view.View) *Catalog { return view.Attached(v, newCatalog) }

func newCatalog(v *view.View) *Catalog {
	c := &Catalog{view: v}
	if !v.Evolving {
		return c
	}
	var files []*meta.IndexFile
	for _, f := range v.State.Indexes {
		if f.Global != nil {
			files = append(files, f)
		}
	}
	slices.SortStableFunc(files, func(a, b *meta.IndexFile) int {
		x, y := a.Global, b.Global
		if order := slices.Compare(x.Fields, y.Fields); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(x.Rows.Start, y.Rows.Start), cmp.Compare(x.Rows.End, y.Rows.End))
	})
	var d *Definition
	var g *Group
	for _, f := range files {
		if d == nil || !d.Is(f.Type, f.Global.Fields) {
			d, g = Define(v.Layout, f.Type, f.Global.Fields), nil
			d.catalog = c
			c.Definitions = append(c.Definitions, d)
		}
		if g == nil || g.Rows != f.Global.Rows {
			g = &Group{Rows: f.Global.Rows, Partition: f.Partition}
			d.Groups = append(d.Groups, g)
		}
		g.Files = append(g.Files, f)
	}
	return c
}

// Define returns a definition that has no files.
func Define(l *view.Layout, kind string, fieldIDs []int) *Definition {
	d := &Definition{Kind: kind, FieldIDs: fieldIDs}
	for _, id := range fieldIDs {
		i := types.IndexOf(l.Schema.Fields, id)
		if i < 0 {
			d.Fields, d.Unusable = nil, "a key column was dropped"
			return d
		}
		field := l.Schema.Fields[i]
		d.Fields = append(d.Fields, field)
		if !keys.Indexable(field.Type) {
			d.Unusable = fmt.Sprintf("column %q has type %s, which Paimon cannot index", field.Name, field.Type.Nullable())
		}
	}
	switch {
	case kind != BTree && kind != Bitmap:
		d.Unusable = fmt.Sprintf("index type %q is not supported; the types are btree and bitmap", kind)
	case kind == Bitmap && len(fieldIDs) > 1:
		d.Unusable = "a bitmap index takes one column; use a btree for several"
	case d.Unusable == "":
		var err error
		if d.Codec, err = keys.NewCodec(types.TypesOf(d.Fields)); err != nil {
			d.Unusable = err.Error()
		}
	}
	return d
}

// Find returns the definition with this identity, or nil.
func (c *Catalog) Find(kind string, fieldIDs []int) *Definition {
	for _, d := range c.Definitions {
		if d.Is(kind, fieldIDs) {
			return d
		}
	}
	return nil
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
