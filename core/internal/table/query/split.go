package query

import (
	"context"
	"slices"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

const splitVersion = 1

// Split is a share of a plan that another process can read: its files, its rows and
// the query. It names no snapshot, so it stays readable for as long as its files do.
type Split struct {
	Version int `json:"version"`
	catalog.Ref
	Schema *meta.Schema `json:"schema"`

	Files     []*meta.DataFile  `json:"files"`
	Deletions []*meta.IndexFile `json:"deletions,omitempty"`
	// Rows is the candidates, if the table has row ids to name them by.
	Rows rowset.Set `json:"rows,omitempty"`
	// Indexes is what a deferred split's reader probes.
	Indexes []PinnedIndex `json:"indexes,omitempty"`
	// Positions is the candidates in a table without row ids, numbered through Files. Like Segments
	// it only spares work, so a reader that does not know it gives the same rows, unless Version is cutVersion.
	Positions *rowset.Set `json:"positions,omitempty"`
	// Segments is the part of a side index that a deferred split's reader probes, as a listing.
	Segments string `json:"segments,omitempty"`
	// IndexLocation is where their files lie, unless that is the usual place.
	IndexLocation string `json:"index_location,omitempty"`
	// Allowed is the places outside the table in which the planner's caller allowed reading.
	Allowed []string `json:"allowed_paths,omitempty"`

	Columns []string    `json:"columns"`
	Filter  []byte      `json:"filter"`
	Order   []splitSort `json:"order,omitempty"`
	Limit   *int64      `json:"limit,omitempty"`
	Changes bool        `json:"changes,omitempty"`
	Step    *SplitStep  `json:"step,omitempty"`
	// Descriptors is Query.Descriptors.
	Descriptors bool `json:"blob_descriptors,omitempty"`

	rows int64 // of the files that AddCandidates has added
}

// PinnedIndex is the files of one chosen definition over some rows, with the verdict on
// them, so that another process can plan the same query without the table's history.
type PinnedIndex struct {
	Files []*meta.IndexFile `json:"files"`
	Stale rowset.Set        `json:"stale,omitempty"`
}

type splitSort struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending"`
	NullsFirst bool   `json:"nulls_first"`
}

// Splits serialises the plan, a split for each of its parts. An order or a limit holds
// across parts, so it makes one split of them all.
func (s *Scan) Splits(ctx context.Context) ([][]byte, error) {
	p, err := s.planned(ctx)
	if err != nil {
		return nil, err
	}
	empty, err := NewSplit(s.View, s.Query)
	if err != nil {
		return nil, err
	}
	size := 1
	if s.Query.Limit != nil || s.Query.Order != nil {
		size = p.Parts()
	}
	var splits [][]byte
	for first := 0; first < p.Parts(); first += size {
		split := empty
		p.Fill(&split, first, first+size)
		data, err := json.Marshal(split)
		if err != nil {
			return nil, err
		}
		splits = append(splits, data)
	}
	return splits, nil
}

// NewSplit returns a split of a query that has no files yet.
func NewSplit(v *view.View, q Query) (Split, error) {
	if q.Keys != nil || q.Take != nil {
		return Split{}, errs.Invalid("a lookup by keys or positions has no splits; use a filter instead")
	}
	s := Split{
		Version: splitVersion, Ref: v.Meta.Ref(), Schema: v.Schema.WithoutSecrets(),
		Columns: types.Names(q.Columns), Filter: filter.Marshal(q.Filter), Limit: q.Limit,
		Descriptors: q.Descriptors, Allowed: v.Meta.AllowedDirs(),
	}
	for _, key := range q.Order {
		s.Order = append(s.Order, splitSort{key.Field.Name, key.Descending, key.NullsFirst})
	}
	return s, nil
}

// Add adds the files of a group, and its deletion vector.
func (s *Split) Add(g *view.Group) {
	for _, f := range slices.Concat(g.Files, g.Side) {
		s.Files = append(s.Files, f.DataFile)
	}
	if d := g.Deletion; d != nil {
		file := *d.File
		file.Deletions = []meta.DeletionRange{d.DeletionRange}
		s.Deletions = append(s.Deletions, &file)
	}
}

// AddCandidates is Add for a table without row ids, in which an index has left only some rows to look at.
func (s *Split) AddCandidates(g *view.Group, candidates rowset.Set) {
	if s.Positions == nil {
		s.Positions = &rowset.Set{}
	}
	*s.Positions = append(*s.Positions, candidates.Clip(g.Rows).Shift(s.rows-g.Rows.Start)...)
	s.rows += g.Rows.Len()
	s.Add(g)
}

// ParseSplit checks the bytes that Splits made.
func ParseSplit(data []byte) (*Split, error) {
	var s Split
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, errs.Invalid("these bytes are not a split: %w", err)
	}
	if s.Version > splitVersion && s.Version != cutVersion && (s.Version != stepVersion || s.Step == nil) {
		return nil, errs.Unsupported("the split has format version %d; read it with the release that planned it", s.Version)
	}
	if s.Version < 1 || s.Schema == nil || !s.wellFormed() {
		return nil, errs.Invalid("the split is incomplete or damaged; plan the scan again")
	}
	return &s, nil
}

func (s *Split) wellFormed() bool {
	partitionFields := len(s.Schema.PartitionKeys)
	placed := func(p *meta.Partition) bool { return p != nil && len(p.Values) == partitionFields }
	ok := s.Limit == nil || *s.Limit >= 0
	if s.Step != nil {
		ok = ok && s.Step.Before.wellFormed(s.Schema) && s.Step.KeysIn.wellFormed(s.Schema)
	}
	for _, f := range s.Files {
		ok = ok && f != nil && placed(f.Partition)
	}
	for _, f := range s.Deletions {
		ok = ok && f != nil && placed(f.Partition) && f.Global == nil
	}
	for _, pin := range s.Indexes {
		for _, f := range pin.Files {
			ok = ok && f != nil && placed(f.Partition) && f.Global != nil && len(f.Global.Fields) > 0
		}
	}
	return ok
}

// Open returns the split's files as a view, of the table that its Ref names, and the query to run on them.
func (s *Split) Open(ctx context.Context, t catalog.Table) (*view.View, Query, error) {
	v, err := s.view(ctx, t)
	if err != nil {
		return nil, Query{}, err
	}
	q, err := s.query(v.Layout)
	return v, q, err
}

func (s *Split) view(ctx context.Context, t catalog.Table) (*view.View, error) {
	layout, err := view.NewLayout(metadata.Of(t), s.Schema)
	if err != nil {
		return nil, err
	}
	state := &meta.State{Files: s.Files, Indexes: slices.Clone(s.Deletions)}
	for _, pin := range s.Indexes {
		state.Indexes = append(state.Indexes, pin.Files...)
	}
	return view.New(ctx, layout, state)
}

func (s *Split) query(l *view.Layout) (q Query, err error) {
	q.Limit, q.Memory, q.Pinned = s.Limit, l.Memory, s.Indexes
	q.OfSplit, q.Segments, q.Descriptors = true, s.Segments, s.Descriptors
	if l.Evolving {
		rows := rowset.Of(slices.Clone(s.Rows)...)
		q.Within = &rows
	} else if s.Positions != nil {
		q.Within = new(rowset.Of(slices.Clone(*s.Positions)...))
	}
	if s.Step != nil {
		if q.Columns, err = types.FindAll(ChangeColumns(l), s.Columns); err == nil {
			q.Filter, err = filter.Unmarshal(s.Filter, ChangeColumns(l))
		}
		return q, err
	}
	if q.Columns, err = l.Select(s.Columns); err != nil {
		return q, err
	}
	if q.Changes = s.Changes && len(l.Schema.PrimaryKeys) > 0; q.Changes {
		q.Columns = append(q.Columns, types.RowKind)
	}
	for _, key := range s.Order {
		field, err := types.Find(l.Queryable(), key.Column)
		if err == nil {
			err = CheckKeyFields([]types.Field{field})
		}
		if err != nil {
			return q, err
		}
		q.Order = append(q.Order, filter.SortKey{Field: field, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	q.Filter, err = filter.Unmarshal(s.Filter, l.Queryable())
	return q, err
}
