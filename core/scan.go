package core

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/locate"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/write"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
)

// ScanOptions says which rows and columns to read.
type ScanOptions struct {
	Filter Filter
	// Keys, if set, keeps only the rows that have one of its tuples. NULL matches NULL.
	Keys    array.RecordReader
	Columns []string // nil for all; may include _ROW_ID
	OrderBy string   // SQL, such as "ts DESC, id"
	Limit   *int64
	// SearchMode is "full", "detail" or "fast", which leaves out the rows that a chosen
	// index does not cover. It defaults to the table's option, else to full.
	SearchMode string
	NoIndex    bool
	// Deferred plans from metadata alone, and leaves the index files to the reader of each split.
	Deferred bool
}

// Scan is a query on one snapshot. It is planned at its first use, and can be read many times.
type Scan struct {
	engine engine
	view   *view.View
	query  scan.Query
	schema *arrow.Schema

	mu   sync.Mutex
	plan plan
}

// Scan checks a query and pins the current snapshot for it.
func (t *Table) Scan(ctx context.Context, o ScanOptions) (*Scan, error) {
	v, err := t.views.Current(ctx)
	if err != nil {
		return nil, err
	}
	s := &Scan{view: v}
	if s.engine, err = engineOf(v.Layout); err != nil {
		return nil, err
	}
	if s.query, err = o.query(ctx, v.Layout); err != nil {
		return nil, err
	}
	s.schema = arrowSchema(v.Layout, s.query.Columns)
	return s, nil
}

func (o ScanOptions) query(ctx context.Context, l *view.Layout) (q scan.Query, err error) {
	q = scan.Query{Columns: l.Schema.Fields, NoIndex: o.NoIndex, Deferred: o.Deferred, Memory: l.Memory}
	if o.Limit != nil {
		if q.Limit = new(*o.Limit); *q.Limit < 0 {
			return q, errs.Invalid("limit must not be negative, but is %d", *q.Limit)
		}
	}
	if q.Mode, err = scan.ParseMode(o.SearchMode, l.Schema.Options); err != nil {
		return q, err
	}
	if o.Columns != nil {
		if q.Columns, err = l.Select(o.Columns); err != nil {
			return q, err
		}
	}
	if q.Filter, err = o.Filter.bind(l); err != nil {
		return q, err
	}
	if o.OrderBy != "" {
		if q.Order, err = filter.ParseOrder(o.OrderBy, l.Queryable()); err != nil {
			return q, err
		}
	}
	if o.Keys != nil {
		q.Keys, err = write.ReadKeys(ctx, l, o.Keys)
	}
	return q, err
}

// Schema returns the columns of the result.
func (s *Scan) Schema() *arrow.Schema { return s.schema }

// SnapshotID returns the snapshot that the scan reads, or 0 if the table was never written.
func (s *Scan) SnapshotID() int64 { return s.view.State.ID() }

// checkColumns refuses a result that has columns we cannot read. A count needs none of them.
func (s *Scan) checkColumns() error {
	for _, field := range s.query.Columns {
		if err := s.view.Check(field); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scan) planned(ctx context.Context) (plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plan != nil {
		return s.plan, nil
	}
	if err := s.checkColumns(); err != nil {
		return nil, err
	}
	p, err := s.engine.plan(ctx, s.view, s.query)
	if err == nil {
		s.plan = p
	}
	return p, err
}

// Read starts reading, under ctx until the reader is closed. Every buffer of the
// result is an allocation of allocator, which need not zero its memory.
func (s *Scan) Read(ctx context.Context, allocator memory.Allocator) (*Reader, error) {
	if err := s.checkColumns(); err != nil {
		return nil, err
	}
	return &Reader{ctx: ctx, schema: s.schema, allocator: allocator, plan: s.planned}, nil
}

// Count returns the number of rows, without reading data where metadata or an index tells it.
func (s *Scan) Count(ctx context.Context) (int64, error) { return s.engine.count(ctx, s.view, s.query) }

// Splits divides the scan into self-contained parts for ReadSplit. They hold no storage options.
func (s *Scan) Splits(ctx context.Context) ([][]byte, error) {
	p, err := s.planned(ctx)
	if err != nil {
		return nil, err
	}
	return p.Splits()
}

// ReadSplit reads one of the parts that Scan.Splits made, in this process or another.
func ReadSplit(ctx context.Context, split []byte, storageOptions map[string]string, allocator memory.Allocator) (*Reader, error) {
	s, err := openSplit(ctx, split, storageOptions)
	if err != nil {
		return nil, err
	}
	return s.Read(ctx, allocator)
}

func openSplit(ctx context.Context, split []byte, storageOptions map[string]string) (*Scan, error) {
	parsed, err := scan.ParseSplit(split)
	if err != nil {
		return nil, err
	}
	fs, _, err := locate.Resolve(ctx, parsed.Root, storageOptions)
	if err != nil {
		return nil, err
	}
	return scanOfSplit(ctx, parsed, fs)
}

func scanOfSplit(ctx context.Context, split *scan.Split, fs storage.FS) (_ *Scan, err error) {
	s := &Scan{}
	if s.view, s.query, err = split.Open(ctx, fs); err != nil {
		return nil, err
	}
	if s.engine, err = engineOf(s.view.Layout); err != nil {
		return nil, err
	}
	s.schema = arrowSchema(s.view.Layout, s.query.Columns)
	return s, nil
}

// Explanation describes a plan, as text and in figures.
type Explanation struct {
	Text          string     `json:"text"`
	SnapshotID    int64      `json:"snapshot_id"`
	Indexes       [][]string `json:"indexes"`        // the key columns of each index that contributes
	UncoveredRows int64      `json:"uncovered_rows"` // rows scanned because no index covers them

	// These are nil unless the scan was analyzed.
	RowsRead        *int64 `json:"rows_read"`
	RowsReturned    *int64 `json:"rows_returned"`
	BytesRead       *int64 `json:"bytes_read"`
	PagesRead       *int64 `json:"pages_read"`
	IndexBlocksRead *int64 `json:"index_blocks_read"`
}

// Explain describes the plan that Read runs. With analyze it also runs it, and adds the work of each stage.
func (s *Scan) Explain(ctx context.Context, analyze bool) (Explanation, error) {
	if analyze {
		if err := s.checkColumns(); err != nil {
			return Explanation{}, err
		}
		e, err := s.engine.analyze(ctx, s.view, s.query)
		return Explanation(e), err
	}
	p, err := s.planned(ctx)
	if err != nil {
		return Explanation{}, err
	}
	e, err := p.Explain(ctx)
	return Explanation(e), err
}
