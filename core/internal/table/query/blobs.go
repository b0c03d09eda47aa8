package query

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// BLOBs are read last, when the merge, the filter, the order and the limit have chosen the rows. Until then
// a row id stands for a value in a blob file, and its stored descriptor for any other.

// checkBlobs refuses to compare a column of which the engines see only descriptors.
func (s *Scan) checkBlobs() error {
	q := s.Query
	compared := filter.Compared(q.Filter)
	if q.Keys != nil {
		compared = append(compared, q.Keys.Fields...)
	}
	for _, key := range q.Order {
		compared = append(compared, key.Field)
	}
	if i := slices.IndexFunc(compared, s.View.HasDescriptors); i >= 0 {
		return errs.Unsupported("the BLOB column %q is stored as descriptors, and comparing its values is not supported; "+
			"it can be tested with IS NULL", compared[i].Name)
	}
	return nil
}

// readWithBlobs returns the rows of a resolved plan, with the query's order, limit and BLOBs.
func (s *Scan) readWithBlobs(ctx context.Context, p Plan, newArena func() *vec.Arena, m *Metrics) Stream {
	q, v := s.Query, s.View
	ofChanges := types.IndexOf(q.Columns, types.RowKind.ID) >= 0 // whose rows are not those of v
	inFiles := func(f types.Field) bool { return v.Schema.InBlobFiles(f) && !ofChanges }
	late := func(f types.Field) bool { return inFiles(f) || v.HasDescriptors(f) && !q.Descriptors }
	if !slices.ContainsFunc(q.Columns, late) {
		return q.read(ctx, p, newArena, m)
	}
	ctx, cancel := context.WithCancel(ctx)
	f := &blobFetcher{ctx: ctx, view: v, descriptors: q.Descriptors, newArena: newArena, metrics: m, step: MaxBatchRows}
	q.Columns = nil
	for _, field := range s.Query.Columns {
		c := resultColumn{Field: field, late: late(field)}
		if inFiles(field) {
			field = view.RowNumber
		} else if c.late {
			f.step = 1024 // each row may name a file of its own
		}
		q.Columns = types.With(q.Columns, []types.Field{field})
		c.source = types.IndexOf(q.Columns, field.ID)
		f.columns = append(f.columns, c)
	}
	f.rows = q.read(ctx, p, OnHeap, m)
	return NewPipeline(func() { cancel(); f.rows.Close() }, v.Meta.FS.Capabilities().HighLatency, false, f.nextJob)
}

// resultColumn is a column of the result, and the place of what stands for it in the engine's rows.
type resultColumn struct {
	types.Field
	source int
	late   bool
}

// blobFetcher cuts the engine's batches by the bytes of their BLOBs, and makes a job of reading each piece.
type blobFetcher struct {
	ctx         context.Context
	view        *view.View
	columns     []resultColumn
	descriptors bool
	newArena    func() *vec.Arena
	metrics     *Metrics
	step        int // the most rows to locate at once

	rows    Stream
	pending vec.Batch // not yet located
	located located   // not yet in a job
}

// located is rows of the engine, with the values of each late column.
type located struct {
	vec.Batch
	values []values
}

// values is where the values of a column lie.
type values struct {
	extents []blob.Extent
	// offsets is nil if there is an extent for each row. Otherwise it divides them among the arrays or maps.
	offsets []int32
}

func (v values) slice(start, end int) values {
	if v.offsets == nil {
		return values{extents: v.extents[start:end]}
	}
	return values{v.extents[v.offsets[start]-v.offsets[0] : v.offsets[end]-v.offsets[0]], v.offsets[start : end+1]}
}

func (l located) slice(start, end int) located {
	out := located{l.Slice(start, end), make([]values, len(l.values))}
	for i, v := range l.values {
		if v.extents != nil {
			out.values[i] = v.slice(start, end)
		}
	}
	return out
}

func (l located) rowSize(row int) (size int64) {
	for _, v := range l.values {
		if v.extents != nil {
			size += blob.Size(v.slice(row, row+1).extents)
		}
	}
	return size
}

func (f *blobFetcher) nextJob() (Job, error) {
	if f.located.Len == 0 {
		if err := f.locate(); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	n, limit := f.located.Len, f.view.Memory.Batch()
	if !f.descriptors {
		n = vec.Fitting(n, limit, limit, f.located.rowSize)
	}
	piece := f.located.slice(0, n)
	f.located = f.located.slice(n, f.located.Len)
	return func() ([]Chunk, error) {
		c, start := Chunk{Arena: f.newArena()}, time.Now()
		err := par.Safely(func() (err error) {
			c.Batch, err = f.fetch(c.Arena, piece)
			return err
		})
		if f.metrics.FetchNanos.Add(int64(time.Since(start))); err != nil {
			c.Arena.Free()
			return nil, err
		}
		return []Chunk{c}, nil
	}, nil
}

// locate finds the values of the next rows.
func (f *blobFetcher) locate() error {
	if f.pending.Len == 0 {
		c, err := f.rows.Next()
		if err != nil {
			return err
		}
		f.pending = c.Batch
	}
	n := min(f.pending.Len, f.step)
	l := located{f.pending.Slice(0, n), make([]values, len(f.columns))}
	f.pending = f.pending.Slice(n, f.pending.Len)
	for i, c := range f.columns {
		var err error
		switch source := l.Columns[c.source]; {
		case c.late && f.view.Schema.InBlobFiles(c.Field):
			l.values[i].extents, err = f.view.Extents(f.ctx, c.Field, source)
		case c.late:
			l.values[i], err = f.follow(c.Field, source)
		}
		if err != nil {
			return err
		}
	}
	f.located = l
	return nil
}

func (f *blobFetcher) follow(field types.Field, stored *vec.Vector) (v values, err error) {
	if stored.Type.IsNested() {
		v.offsets = stored.Offsets[:stored.Len+1]
		stored = stored.Children[len(stored.Children)-1].Slice(int(v.offsets[0]), int(v.offsets[stored.Len]))
	}
	v.extents, err = f.view.Follow(f.ctx, stored, f.view.Schema.BlobStorage(field) == meta.BlobPacks)
	if errors.Is(err, blob.ErrNoDescriptor) {
		err = errs.Corrupt(f.view.Meta.Root, "a stored value of the column %q: %w", field.Name, err)
	}
	return v, err
}

func (f *blobFetcher) fetch(a *vec.Arena, l located) (out vec.Batch, err error) {
	vec.Reclaim(f.view.Memory)
	out = vec.Batch{Len: l.Len, Columns: make([]*vec.Vector, len(f.columns))}
	for i, c := range f.columns {
		switch v := l.values[i]; {
		case !c.late:
			out.Columns[i] = l.Columns[c.source]
		case f.descriptors:
			out.Columns[i], err = blob.Describe(f.ctx, c.Type, v.extents)
		case v.offsets == nil:
			out.Columns[i], err = blob.Fetch(f.ctx, a, c.Type, v.extents)
		default:
			out.Columns[i], err = f.fetchElements(a, l.Columns[c.source], v)
		}
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

// fetchElements returns arrays or maps of descriptors with the values in their place.
func (f *blobFetcher) fetchElements(a *vec.Arena, stored *vec.Vector, v values) (*vec.Vector, error) {
	// A copy holds no more elements than its rows use.
	out, err := vec.Concat(a, []*vec.Vector{stored})
	if err != nil {
		return nil, err
	}
	last := len(out.Children) - 1
	out.Children[last], err = blob.Fetch(f.ctx, a, out.Children[last].Type, v.extents)
	return out, err
}
