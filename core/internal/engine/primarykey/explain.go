package primarykey

import (
	"context"
	"slices"
	"strings"
	"time"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Explain describes the plan without reading data.
func (p *Plan) Explain(context.Context) (scan.Explanation, error) {
	return p.explanation(p.describe()), nil
}

func (p *Plan) explanation(tree *scan.Outline) scan.Explanation {
	return scan.Explanation{Text: tree.String(), SnapshotID: p.forest.State.ID(), Indexes: [][]string{}}
}

// Analyze plans and reads a query, and describes the plan with the work that it took.
func Analyze(ctx context.Context, v *view.View, q scan.Query) (scan.Explanation, error) {
	start := time.Now()
	p, err := New(v, q)
	if err != nil {
		return scan.Explanation{}, err
	}
	planned := time.Now()
	var io storage.Counter
	var m scan.Metrics
	var returned int64
	err = p.each(storage.WithCounter(ctx, &io), vec.Scratch, &m, func(c scan.Chunk) error {
		returned += int64(c.Len)
		return nil
	})
	rows, pages, bytes := m.RowsRead.Load(), m.Pages.Load(), io.Bytes.Load()
	tree := p.describe()
	work := tree.Add("Work")
	work.Add("plan: %s", scan.Duration(planned.Sub(start)))
	work.Add("read: %s, %s, %s, %s", scan.Counted(rows, "record"), scan.Counted(pages, "page"),
		scan.Counted(bytes, "byte"), scan.Duration(time.Since(planned)))
	work.Add("returned: %s", scan.Counted(returned, "row"))
	e := p.explanation(tree)
	e.RowsRead, e.RowsReturned, e.BytesRead, e.PagesRead, e.IndexBlocksRead = &rows, &returned, &bytes, &pages, new(int64)
	return e, err
}

func (p *Plan) describe() *scan.Outline {
	f, q := p.forest, p.query
	var files, merged, mergedFiles int64
	for _, s := range p.sections {
		if files += int64(len(s.files)); len(s.files) > 1 {
			merged, mergedFiles = merged+1, mergedFiles+int64(len(s.files))
		}
	}
	names := func(fields []types.Field) string { return strings.Join(types.Names(fields), ", ") }
	if q.Changes {
		tree := scan.NewOutline("Changes up to snapshot %d, changelog producer %s", f.State.ID(), f.rules.Producer)
		tree.Add("Columns: %s", names(q.Columns))
		tree.Add("Files: %s, unmerged", scan.Thousands(files))
		return tree
	}
	tree := scan.NewOutline("Scan of snapshot %d by primary key (%s)", f.State.ID(), names(f.rules.Key))
	tree.Add("Columns: %s", names(q.Columns))
	tree.Add("Buckets: %s of %s to read", scan.Thousands(int64(p.buckets)), scan.Thousands(int64(len(f.trees))))
	node := tree.Add("Data files: %s of %s to read", scan.Thousands(files), scan.Thousands(int64(len(f.Groups))))
	node.Add("%s merged by %s, in %s", scan.Thousands(mergedFiles), f.rules.Engine, scan.Counted(merged, "section"))
	node.Add("%s passed straight through", scan.Thousands(files-mergedFiles))
	if p.hidden > 0 {
		node.Add("%s at level 0, hidden until a compaction", scan.Thousands(int64(p.hidden)))
	}
	early, late := splitByKey(q.Filter, slices.Concat(f.PartitionFields, f.rules.Key))
	if !isConst(early, true) {
		tree.Add("Filter below the merge: %s", early)
	}
	q.Describe(tree, late)
	return tree
}
