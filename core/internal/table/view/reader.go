package view

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Reader reads the columns of one group, opening its files as they are needed.
// Rows are positions in the group, and deleted ones are read like any other.
// It is for one goroutine.
type Reader struct {
	ctx   context.Context
	group *Group
	files []datafile.Reader // parallel to group.Files
	side  []datafile.Reader // parallel to group.Side
}

// Open returns a reader of the group.
func (g *Group) Open(ctx context.Context) *Reader {
	return &Reader{ctx: ctx, group: g, files: make([]datafile.Reader, len(g.Files)), side: make([]datafile.Reader, len(g.Side))}
}

// Close closes the files, and returns the number of pages read from them.
func (r *Reader) Close() (pages int64) {
	for _, files := range [...][]datafile.Reader{r.files, r.side} {
		for _, f := range files {
			if f != nil {
				pages += f.Pages()
				f.Close()
			}
		}
	}
	return pages
}

func (r *Reader) file(i int) (f datafile.Reader, err error) {
	if r.files[i] == nil {
		r.files[i], err = r.group.Files[i].Open(r.ctx)
	}
	return r.files[i], err
}

// Source returns the normal file that supplies a field and the field's form there, or nil if none does.
func (r *Reader) Source(fieldID int) (datafile.Reader, datafile.Column, error) {
	i := r.group.Winner(fieldID)
	if i < 0 {
		return nil, datafile.Column{}, nil
	}
	column, _ := r.group.Files[i].Column(fieldID)
	f, err := r.file(i)
	return f, column, err
}

// Deleted is Group.Deleted. On a remote store it opens the files of fields meanwhile, which saves a round trip.
func (r *Reader) Deleted(fields []types.Field) (*roaring.Bitmap, error) {
	g := r.group
	if g.Deletion == nil || !g.layout.Meta.FS.Capabilities().HighLatency {
		return g.Deleted(r.ctx)
	}
	deleted := par.Go(func() (*roaring.Bitmap, error) { return g.Deleted(r.ctx) })
	// A file that cannot be opened fails its read, if there is one.
	_ = par.EachOn(r.ctx, len(g.Files), len(g.Files), func(i int) (err error) {
		if slices.ContainsFunc(fields, func(f types.Field) bool { return g.Winner(f.ID) == i }) {
			_, err = r.file(i)
		}
		return err
	})
	return deleted.Wait()
}

// storedRowID is the column in which a rewritten file keeps its row ids.
var storedRowID = []datafile.Column{{Name: types.RowID.Name, Type: types.RowID.Type.Nullable()}}

// request is the columns to read from one file, and their places in the result.
type request struct {
	columns []datafile.Column
	places  []int
}

// Read returns the given rows of fields, in their current types.
func (r *Reader) Read(a *vec.Arena, fields []types.Field, rows datafile.Rows) ([]*vec.Vector, error) {
	g := r.group
	out := make([]*vec.Vector, len(fields))
	requests := make([]request, len(g.Files))
	for place, field := range fields {
		_, partitioned := g.layout.PartitionValue(g.Partition, field.ID)
		i := g.Winner(field.ID)
		if i < 0 || partitioned {
			var err error
			if out[place], err = r.derive(a, field, rows); err != nil {
				return nil, err
			}
			continue
		}
		q := &requests[i]
		if q.columns == nil {
			q.columns, q.places = make([]datafile.Column, 0, len(fields)-place), make([]int, 0, len(fields)-place)
		}
		column, _ := g.Files[i].Column(field.ID)
		q.columns, q.places = append(q.columns, column), append(q.places, place)
	}

	read := func(i int) error { return r.readFile(a, i, requests[i], rows, fields, out) }
	if len(requests) == 1 {
		return out, read(0)
	}
	workers := 1
	if g.layout.Meta.FS.Capabilities().HighLatency {
		workers = len(requests)
	}
	return out, par.EachOn(r.ctx, workers, len(requests), read)
}

func (r *Reader) readFile(a *vec.Arena, i int, q request, rows datafile.Rows, fields []types.Field, out []*vec.Vector) error {
	if len(q.columns) == 0 {
		return nil
	}
	f, err := r.file(i)
	if err != nil {
		return err
	}
	columns, err := f.Read(a, q.columns, rows)
	if err != nil {
		return err
	}
	for j, place := range q.places {
		out[place] = columns[j]
		if to := fields[place].Type; to != q.columns[j].Type {
			if out[place], err = vec.Evolve(a, columns[j], to); err != nil {
				return err
			}
		}
	}
	return nil
}

// derive makes a column that is not read from a normal file.
func (r *Reader) derive(a *vec.Arena, field types.Field, rows datafile.Rows) (*vec.Vector, error) {
	g := r.group
	switch field.ID {
	case types.RowID.ID:
		return r.rowIDs(a, rows)
	case RowNumber.ID:
		return vec.Of(field.Type, numbered(a, g.Rows.Start, rows)), nil
	}
	if err := g.layout.Check(field); err != nil {
		return nil, err
	}
	if value, ok := g.layout.PartitionValue(g.Partition, field.ID); ok {
		return vec.Take(a, vec.FromValues(field.Type, []types.Value{value}), make([]int32, rows.Len()))
	}
	if g.InSide(field.ID) {
		return r.readSide(a, field, rows)
	}
	if field.Type.NotNull {
		return nil, errs.Corrupt(g.Anchor().Name, "no file of its rows holds the NOT NULL column %q", field.Name)
	}
	return vec.AllNull(a, field.Type, rows.Len()), nil
}

// RowNumber is the column of each row's number in its view: with data evolution, its id. Callers cannot name it.
var RowNumber = types.Field{ID: -2, Name: "row number", Type: types.RowID.Type}

// numbered returns the positions of rows, counted from first.
func numbered(a *vec.Arena, first int64, rows datafile.Rows) []int64 {
	numbers := vec.Make[int64](a, rows.Len())
	first += rows.Start
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	for i, pick := range rows.Picks {
		numbers[i] = first + int64(pick)
	}
	return numbers
}

func (r *Reader) rowIDs(a *vec.Arena, rows datafile.Rows) (*vec.Vector, error) {
	anchor := r.group.Anchor()
	ids := numbered(a, anchor.FirstRowID, rows)
	// A copy-on-write rewrite stores the ids that its rows had before.
	if slices.Contains(anchor.WriteColumns, types.RowID.Name) {
		f, err := r.file(len(r.files) - 1)
		if err != nil {
			return nil, err
		}
		stored, err := f.Read(nil, storedRowID, rows)
		if err != nil {
			return nil, err
		}
		for i, id := range vec.Values[int64](stored[0]) {
			if !stored[0].IsNull(i) {
				ids[i] = id
			} else if anchor.FirstRowID < 0 {
				ids[i] = -1
			}
		}
	}
	if anchor.FirstRowID < 0 && (anchor.WriteColumns == nil || slices.Contains(ids, -1)) {
		return nil, errs.Unsupported("data file %s holds rows that have no _ROW_ID; leave that column out", anchor.Name)
	}
	return vec.Of(types.RowID.Type, ids), nil
}

// RowBytes estimates the memory that one row of fields takes.
func (r *Reader) RowBytes(fields []types.Field) (int64, error) {
	var total int64
	for _, field := range fields {
		if width := field.Type.Width(); width > 0 {
			total += int64(width)
			continue
		}
		f, column, err := r.Source(field.ID)
		if err != nil {
			return 0, err
		}
		if f != nil {
			_, decoded := f.ColumnBytes(column.Name)
			total += decoded / r.group.Rows.Len()
		} else {
			total += r.group.SideBytes(field.ID) / r.group.Rows.Len()
		}
	}
	return max(total, 1), nil
}

// Matching returns the positions whose pages may hold a match for e, by their statistics.
func (r *Reader) Matching(e filter.Expr) (rowset.Set, error) {
	all := rowset.Set{{End: r.group.Rows.Len()}}
	switch e := e.(type) {
	case filter.And:
		for _, child := range e {
			rows, err := r.Matching(child)
			if err != nil {
				return nil, err
			}
			all = all.Intersect(rows)
		}
	case filter.Or:
		const widest = 64 // each branch walks the pages again
		if len(e) > widest {
			break
		}
		var some rowset.Set
		for _, child := range e {
			rows, err := r.Matching(child)
			if err != nil {
				return nil, err
			}
			some = some.Union(rows)
		}
		return some, nil
	case *filter.In:
		if e.Field.ID == types.RowID.ID && r.group.layout.Evolving {
			return idsIn(e.Domain, r.group.Rows).Shift(-r.group.Rows.Start), nil
		}
		f, column, err := r.Source(e.Field.ID)
		if err != nil {
			return nil, err
		}
		if f != nil && column.Type.IsScalar() && column.Type.SameValues(e.Field.Type) {
			return f.Matching(column, e)
		}
	}
	return all, nil
}

// idsIn returns the ids of within that may lie in d.
func idsIn(d filter.Domain, within rowset.Range) rowset.Set {
	var ranges []rowset.Range
	for _, r := range d.Ranges {
		ids := within
		if !r.Lo.Null {
			ids.Start = max(ids.Start, r.Lo.Int())
		}
		if !r.Hi.Null {
			ids.End = min(ids.End-1, r.Hi.Int()) + 1
		}
		if ids.Start < ids.End {
			ranges = append(ranges, ids)
		}
	}
	return rowset.Of(ranges...)
}
