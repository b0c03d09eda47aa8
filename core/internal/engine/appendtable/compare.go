package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// comparison finds out which of some edits differ from the stored rows.
type comparison struct {
	*editor
	edits   vec.Batch // ascending by row id
	differs []bool
}

func (e *editor) comparisonOf(edits vec.Batch) *comparison {
	return &comparison{e, edits, make([]bool, edits.Len)}
}

// rows lists the edits that are known to differ, or the others.
func (c *comparison) rows(differing bool) []int32 {
	var rows []int32
	for row, differs := range c.differs {
		if differs == differing {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// findChangedRows reads as few stored values as it can. One differing column
// settles a row, and the rows of a source mostly change the same columns, so a
// sample shows which to try first. A changed column may thus go unnoticed.
func (c *comparison) findChangedRows(ctx context.Context) ([]int32, error) {
	const sample, few = 2, 8
	rows := c.rows(false)
	if len(rows) <= few || len(c.update) == 1 {
		_, err := c.compare(ctx, rows, c.update)
		return c.rows(true), err
	}
	c.unsure = true
	likely, err := c.compare(ctx, rows[:sample], c.update)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(likely, func(a, b types.Field) int { return int(widthOf(a) - widthOf(b)) })
	likely = likely[:min(len(likely), 1)]
	if _, err = c.compare(ctx, rows[sample:], likely); err == nil {
		_, err = c.compare(ctx, c.rows(false), types.Without(c.update, likely))
	}
	return c.rows(true), err
}

// findChangedColumns completes the record of the columns that change in each group.
func (e *editor) findChangedColumns(ctx context.Context) error {
	if !e.unsure {
		return nil
	}
	for _, run := range e.edits.Runs() {
		err := e.each(run, func(edits vec.Batch) error {
			open := slices.DeleteFunc(slices.Clone(e.update), func(f types.Field) bool {
				return !slices.ContainsFunc(run, func(group int64) bool { return !e.groups[group].changed[f.ID] })
			})
			c := e.comparisonOf(edits)
			_, err := c.compare(ctx, c.rows(false), open)
			return err
		})
		if err != nil {
			return err
		}
	}
	e.unsure = false
	return nil
}

// compare reads some stored columns of some edits, records the rows and the
// columns of each group that differ, and returns those columns.
func (c *comparison) compare(ctx context.Context, rows []int32, fields []types.Field) ([]types.Field, error) {
	if len(rows) == 0 || len(fields) == 0 {
		return nil, nil
	}
	fields, blobs := splitBlobs(c.txn.Base.Layout, fields)
	differing, err := c.compareBlobs(ctx, rows, blobs)
	if err != nil || fields == nil {
		return differing, err
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = vec.Values[int64](c.edits.Columns[0])[row]
	}
	values := vec.Batch{Len: c.edits.Len, Columns: c.edits.Pick(c.fields, fields)}
	changed := make([]bool, len(fields))
	err = scan.Each(ctx, c.txn.Base, rowset.FromIDs(ids), fields, func(stored query.Chunk) error {
		given, err := vec.TakeBatch(stored.Arena, values, rows[:stored.Len])
		if err != nil {
			return err
		}
		differs := make([]bool, stored.Len)
		err = eachGroup(c.txn.Base, ids[:stored.Len], func(g *view.Group, start, end int) error {
			for i, field := range fields {
				if vec.Differ(stored.Columns[i].Slice(start, end), given.Columns[i].Slice(start, end), differs[start:end]) {
					c.groupOf(g).changed[field.ID], changed[i] = true, true
				}
			}
			return nil
		})
		for i, row := range rows[:stored.Len] {
			c.differs[row] = c.differs[row] || differs[i]
		}
		rows, ids = rows[stored.Len:], ids[stored.Len:]
		return err
	})
	for i, field := range fields {
		if changed[i] {
			differing = append(differing, field)
		}
	}
	return differing, err
}
