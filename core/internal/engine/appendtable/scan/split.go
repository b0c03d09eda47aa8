package scan

import (
	"context"
	"slices"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

const splitVersion = 1

// Split is a share of a plan that another process can read: its files, its rows and
// the query. It names no snapshot, so it stays readable for as long as its files do.
type Split struct {
	Version int          `json:"version"`
	Root    string       `json:"root"`
	Branch  string       `json:"branch,omitempty"`
	Schema  *meta.Schema `json:"schema"`

	Files     []*meta.DataFile  `json:"files"`
	Deletions []*meta.IndexFile `json:"deletions,omitempty"`
	// Rows is the candidates, if the table has row ids to name them by.
	Rows rowset.Set `json:"rows,omitempty"`
	// Indexes is what a deferred split's reader probes.
	Indexes []global.Pinned `json:"indexes,omitempty"`

	Columns []string    `json:"columns"`
	Filter  []byte      `json:"filter"`
	Order   []splitSort `json:"order,omitempty"`
	Limit   *int64      `json:"limit,omitempty"`
	Changes bool        `json:"changes,omitempty"`
}

type splitSort struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending"`
	NullsFirst bool   `json:"nulls_first"`
}

// Splits serialises the plan, a split for each group. An order or a limit holds
// across groups, so it makes one split of them all.
func (p *Plan) Splits() ([][]byte, error) {
	q := p.Query
	common, err := NewSplit(p.View, q)
	if err != nil {
		return nil, err
	}
	size := 1
	if q.Limit != nil || q.Order != nil {
		size = max(len(p.pieces), 1)
	}
	var splits [][]byte
	for pieces := range slices.Chunk(p.pieces, size) {
		s := common
		s.fill(p, pieces)
		data, err := json.Marshal(s)
		if err != nil {
			return nil, err
		}
		splits = append(splits, data)
	}
	return splits, nil
}

// NewSplit returns a split of a query that has no files yet.
func NewSplit(v *view.View, q Query) (Split, error) {
	if q.Keys != nil {
		return Split{}, errs.Invalid("a lookup by keys has no splits; use a filter instead")
	}
	s := Split{
		Version: splitVersion, Root: v.Store.Root, Branch: v.Store.Branch, Schema: v.Schema.WithoutSecrets(),
		Columns: types.Names(q.Columns), Filter: filter.Marshal(q.Filter), Limit: q.Limit, Changes: q.Changes,
	}
	if q.Changes {
		s.Columns = s.Columns[:len(s.Columns)-1]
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

func (s *Split) fill(p *Plan, pieces []piece) {
	var rows []rowset.Range
	for _, piece := range pieces {
		s.Add(piece.Group)
		rows = append(rows, piece.rows...)
	}
	if p.View.Evolving {
		s.Rows = rowset.Of(rows...)
	}
	if p.Query.Deferred && p.answer != nil {
		s.Indexes = p.indexes.Pin(s.Rows)
	}
}

// ParseSplit checks the bytes that Splits made.
func ParseSplit(data []byte) (*Split, error) {
	var s Split
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, errs.Invalid("these bytes are not a split: %w", err)
	}
	if s.Version > splitVersion {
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

// Open returns the split's files as a view, on the store that its Root lies in, and the query to run on them.
func (s *Split) Open(ctx context.Context, fs storage.FS) (*view.View, Query, error) {
	v, err := s.view(ctx, fs)
	if err != nil {
		return nil, Query{}, err
	}
	q, err := s.query(v.Layout)
	return v, q, err
}

func (s *Split) view(ctx context.Context, fs storage.FS) (*view.View, error) {
	store, err := meta.NewStore(fs, s.Root, s.Branch)
	if err != nil {
		return nil, err
	}
	layout, err := view.NewLayout(store, s.Schema)
	if err != nil {
		return nil, err
	}
	state := &meta.State{Files: s.Files, Indexes: slices.Clone(s.Deletions)}
	for _, pin := range s.Indexes {
		state.Indexes = append(state.Indexes, pin.Files...)
	}
	v, err := view.New(ctx, layout, state)
	if err != nil {
		return nil, err
	}
	return v, global.Adopt(v, s.Indexes)
}

func (s *Split) query(l *view.Layout) (q Query, err error) {
	q.Limit, q.Memory = s.Limit, l.Memory
	if l.Evolving {
		rows := rowset.Of(slices.Clone(s.Rows)...)
		q.Within = &rows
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
