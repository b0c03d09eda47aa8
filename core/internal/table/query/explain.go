package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Explanation describes a plan. Its last five counts are set only by Scan.Analyze.
type Explanation struct {
	Text          string     `json:"text"`
	SnapshotID    int64      `json:"snapshot_id"`
	Indexes       [][]string `json:"indexes"`        // the key columns of each index that contributes
	UncoveredRows int64      `json:"uncovered_rows"` // rows scanned for want of an index

	RowsRead        *int64 `json:"rows_read"`
	RowsReturned    *int64 `json:"rows_returned"`
	BytesRead       *int64 `json:"bytes_read"`
	PagesRead       *int64 `json:"pages_read"`
	IndexBlocksRead *int64 `json:"index_blocks_read"`
}

// IndexWork is what the probing of indexes took.
type IndexWork struct {
	Candidates, Blocks int64
	Time               time.Duration
}

// Explain describes the plan without reading data.
func (s *Scan) Explain(ctx context.Context) (Explanation, error) {
	p, err := s.planned(ctx)
	if err != nil {
		return Explanation{}, err
	}
	e, tree, err := s.describe(ctx, p)
	if err == nil {
		e.Text = tree.String()
	}
	return e, err
}

func (s *Scan) describe(ctx context.Context, p Plan) (Explanation, *Outline, error) {
	e := Explanation{SnapshotID: s.View.State.ID(), Indexes: [][]string{}}
	tree, err := p.Describe(ctx, &e)
	return e, tree, err
}

// Analyze plans and reads the query anew, and describes the plan with the work of each stage.
func (s *Scan) Analyze(ctx context.Context) (Explanation, error) {
	if err := s.CheckColumns(); err != nil {
		return Explanation{}, err
	}
	var planIO, dataIO storage.Counter
	start := time.Now()
	p, err := s.resolved(storage.WithCounter(ctx, &planIO), s.Query)
	if err != nil {
		return Explanation{}, err
	}
	planned := time.Now()
	var m Metrics
	rows, err := s.read(storage.WithCounter(ctx, &dataIO), p, vec.Scratch, &m)
	if err != nil {
		return Explanation{}, err
	}
	returned, err := countRows(rows)
	elapsed := time.Since(planned)
	if err != nil {
		return Explanation{}, err
	}
	e, tree, err := s.describe(ctx, p)
	if err != nil {
		return Explanation{}, err
	}
	index, indexed := p.IndexWork()
	e.RowsRead, e.RowsReturned, e.PagesRead = new(m.RowsRead.Load()), &returned, new(m.Pages.Load())
	e.BytesRead, e.IndexBlocksRead = new(planIO.Bytes.Load()+dataIO.Bytes.Load()), &index.Blocks

	work := tree.Add("Work")
	work.Add("plan: %s", millis(planned.Sub(start)-index.Time))
	if indexed {
		work.Add("index: %s, %s, %s, %s", Counted(index.Candidates, "candidate"), Counted(index.Blocks, "block"),
			Counted(planIO.Bytes.Load(), "byte"), millis(index.Time))
	}
	read := work.Add("read: %s, %s, %s, %s", Counted(*e.RowsRead, "row"), Counted(*e.PagesRead, "page"),
		Counted(dataIO.Bytes.Load(), "byte"), millis(elapsed))
	if filtering, fetching := m.FilterNanos.Load(), m.FetchNanos.Load(); filtering+fetching > 0 {
		read.Add("filter columns: %s of worker time", millis(time.Duration(filtering)))
		read.Add("other columns: %s of worker time", millis(time.Duration(fetching)))
	}
	work.Add("returned: %s", Counted(returned, "row"))
	e.Text = tree.String()
	return e, nil
}

// Describe adds the steps that follow the reading of rows.
func (q Query) Describe(tree *Outline, residual filter.Expr) {
	if q.Keys != nil {
		tree.Add("Keys: %s of (%s)", Counted(int64(q.Keys.Columns[0].Len), "tuple"), strings.Join(types.Names(q.Keys.Fields), ", "))
	}
	if q.Aligned {
		tree.Add("Aligned: one row for each key")
	}
	if t := q.Take; t != nil {
		tree.Add("By position: %s", Counted(max(t.Sample, int64(len(t.Positions))), "row"))
	}
	if !filter.IsConst(residual, true) {
		tree.Add("Filter on the rows read: %s", residual)
	}
	if len(q.Order) > 0 {
		tree.Add("Order: %s", OrderText(q.Order))
	}
	if q.Limit != nil {
		tree.Add("Limit: %s", Thousands(*q.Limit))
	}
}

// OrderText formats an order as SQL.
func OrderText(order []filter.SortKey) string {
	texts := make([]string, len(order))
	for i, key := range order {
		texts[i] = key.Field.Name
		if key.Descending {
			texts[i] += " DESC"
		}
		if key.NullsFirst {
			texts[i] += " NULLS FIRST"
		}
	}
	return strings.Join(texts, ", ")
}

func millis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }
