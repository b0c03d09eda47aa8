package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Explanation describes a plan. Its last five counts are set only by Analyze.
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

// Explain describes the plan without reading data.
func (p *Plan) Explain(ctx context.Context) (Explanation, error) {
	e, tree, err := p.describe(ctx)
	e.Text = tree.String()
	return e, err
}

// Analyze plans and reads a query, and describes the plan with the work of each stage.
func Analyze(ctx context.Context, v *view.View, q Query) (Explanation, error) {
	var indexIO, dataIO storage.Counter
	planning := storage.WithCounter(ctx, &indexIO)
	p, err := New(planning, v, q)
	if err == nil {
		p, err = p.resolved(planning, global.Affordable)
	}
	if err != nil {
		return Explanation{}, err
	}
	var m Metrics
	var returned, blocks int64
	start := time.Now()
	s, err := p.Read(storage.WithCounter(ctx, &dataIO), vec.Scratch, &m)
	if err == nil {
		err = Drain(s, func(c Chunk) error {
			returned += int64(c.Len)
			return nil
		})
	}
	elapsed := time.Since(start)
	if err != nil {
		return Explanation{}, err
	}
	if p.answer != nil {
		blocks = p.answer.Blocks
	}

	shown := *p
	shown.Query = q
	e, tree, err := shown.describe(ctx)
	e.RowsRead, e.RowsReturned, e.PagesRead = new(m.RowsRead.Load()), &returned, new(m.Pages.Load())
	e.BytesRead, e.IndexBlocksRead = new(indexIO.Bytes.Load()+dataIO.Bytes.Load()), &blocks
	work := tree.Add("Work")
	work.Add("plan: %s", Duration(p.planTime))
	work.Add("index: %s, %s, %s, %s", Counted(p.candidates().Count(), "candidate"), Counted(blocks, "block"),
		Counted(indexIO.Bytes.Load(), "byte"), Duration(p.indexTime))
	read := work.Add("read: %s, %s, %s, %s", Counted(*e.RowsRead, "row"), Counted(*e.PagesRead, "page"),
		Counted(dataIO.Bytes.Load(), "byte"), Duration(elapsed))
	read.Add("filter columns: %s of worker time", Duration(time.Duration(m.FilterNanos.Load())))
	read.Add("other columns: %s of worker time", Duration(time.Duration(m.FetchNanos.Load())))
	work.Add("returned: %s", Counted(returned, "row"))
	e.Text = tree.String()
	return e, err
}

func (p *Plan) describe(ctx context.Context) (Explanation, *Outline, error) {
	v, q := p.View, p.Query
	e := Explanation{SnapshotID: v.State.ID(), Indexes: [][]string{}}
	tree := NewOutline("Scan of snapshot %d, %s search", e.SnapshotID, q.Mode)
	if q.Deferred {
		tree.text += ", deferred to the reader"
	}
	tree.Add("Columns: %s", strings.Join(types.Names(q.Columns), ", "))
	if p.partitions != nil && !isConst(p.partitions, true) {
		tree.Add("Partitions: %d of %d, where %s", len(view.ByPartition(v.Holding(p.scope))),
			len(view.ByPartition(v.Groups)), p.partitions)
	}
	e.Indexes = p.describeIndexes(tree, e.Indexes)

	var err error
	if e.UncoveredRows, err = p.uncoveredRows(ctx); err != nil {
		return e, tree, err
	}
	tree.Add("Uncovered rows: %s scanned", Thousands(e.UncoveredRows))
	p.describeFiles(tree)
	q.Describe(tree, p.residual)
	return e, tree, nil
}

// Describe adds the steps that follow the reading of rows.
func (q Query) Describe(tree *Outline, residual filter.Expr) {
	if q.Keys != nil {
		tree.Add("Keys: %s of (%s)", Counted(int64(q.Keys.Columns[0].Len), "tuple"), strings.Join(types.Names(q.Keys.Fields), ", "))
	}
	if !isConst(residual, true) {
		tree.Add("Filter on the rows read: %s", residual)
	}
	if len(q.Order) > 0 {
		tree.Add("Order: %s", orderText(q.Order))
	}
	if q.Limit != nil {
		tree.Add("Limit: %s", Thousands(*q.Limit))
	}
}

func (p *Plan) describeIndexes(tree *Outline, used [][]string) [][]string {
	switch {
	case p.Query.NoIndex:
		tree.Add("Index: switched off")
	case p.indexes == nil || p.indexes.Root == nil:
		tree.Add("Index: none")
	default:
		p.describeNode(tree, p.indexes.Root)
	}
	if p.indexes == nil {
		return used
	}
	var chosen []*global.Definition
	p.indexes.Root.EachProbe(func(probe *global.Node) {
		for _, path := range probe.Paths {
			columns := path.Definition.Columns()
			chosen = append(chosen, path.Definition)
			if p.outcomes[probe].Skipped == "" && !slices.ContainsFunc(used, func(c []string) bool { return slices.Equal(c, columns) }) {
				used = append(used, columns)
			}
		}
	})
	for _, d := range global.Of(p.View).Definitions {
		if !slices.Contains(chosen, d) {
			tree.Add("Passed over %s: %s", d, p.indexes.WhyNot(d))
		}
	}
	return used
}

func (p *Plan) describeNode(parent *Outline, n *global.Node) {
	const mostChildren = 20
	if n.Paths == nil {
		node := parent.Add("Intersection of")
		if n.Or {
			node.text = "Union of"
		}
		for _, child := range n.Children[:min(len(n.Children), mostChildren)] {
			p.describeNode(node, child)
		}
		if more := len(n.Children) - mostChildren; more > 0 {
			node.Add("and %d more", more)
		}
		return
	}
	sought := Counted(int64(n.Keys()), "key")
	if p.top {
		sought = "first rows by " + orderText(p.Query.Order[:1])
	} else if n.Conditions != nil {
		sought = filter.AllOf(n.Conditions...).String()
	}
	outcome, ran := p.outcomes[n]
	for _, path := range n.Paths {
		if outcome.Skipped != "" {
			parent.Add("Passed over %s for %s: %s", path.Definition, sought, outcome.Skipped)
			continue
		}
		node := parent.Add("Index %s: %s", path.Definition, sought)
		node.Add("covers %s of %s", Thousands(path.Coverage.Rows.Intersect(p.scope).Count()), Counted(p.scope.Count(), "row"))
		if stale := path.Coverage.Stale.Intersect(p.scope).Count(); stale > 0 {
			node.Add("stale over %s", Counted(stale, "row"))
		}
		node.Add("%s, %d pruned by key bounds", Counted(int64(path.Files), "index file"), path.Pruned)
		if ran {
			node.Add("found %s", Counted(outcome.Matches, "row"))
		}
	}
}

func (p *Plan) describeFiles(tree *Outline) {
	var read, all int64
	for _, piece := range p.pieces {
		read += int64(len(piece.Files))
	}
	for _, g := range p.View.Groups {
		all += int64(len(g.Files))
	}
	tree.Add("Data files: %s of %s to read, %s pruned (%s by statistics)", Thousands(read), Thousands(all),
		Thousands(all-read), Thousands(int64(p.skipped)))
}

// uncoveredRows counts the live rows that are read and tested because no index answered for them.
func (p *Plan) uncoveredRows(ctx context.Context) (int64, error) {
	var total int64
	for _, piece := range p.pieces {
		var rows rowset.Set
		if p.answer != nil {
			rows = p.answer.Uncovered.Clip(piece.Rows)
		} else if p.Query.Keys != nil || !isConst(piece.filter, true) {
			rows = piece.rows
		}
		live, err := piece.Live(ctx, rows)
		if err != nil {
			return 0, err
		}
		total += live
	}
	return total, nil
}

func orderText(order []filter.SortKey) string {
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

// Duration formats a time in milliseconds.
func Duration(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }
