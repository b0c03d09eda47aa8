package scripttest

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"paimonidx/core"
)

func (c *command) number(name string) *int64 {
	text := c.text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	c.check(err)
	return &n
}

func (c *command) scanOptions() core.ScanOptions {
	o := core.ScanOptions{
		Filter: c.filter(), OrderBy: c.clause("order by"), Columns: c.list("columns"), Limit: c.number("limit"),
		SearchMode: c.text("search-mode"), NoIndex: c.flag("no-index"), Deferred: c.flag("deferred"),
	}
	if len(c.lines) > 0 {
		o.Keys = c.rows()
	}
	return o
}

func (c *command) scan() (string, error) {
	o := c.scanOptions()
	scan, err := c.table.Scan(c.ctx, o)
	if err != nil {
		return "", err
	}
	return c.show(scan, o.OrderBy != "")
}

func (c *command) changes() (string, error) {
	scan, err := c.table.Changes(c.ctx, *cmp.Or(c.number("from"), new(int64)), 0)
	if err != nil {
		return "", err
	}
	return c.show(scan, true)
}

// show prints a scan's rows, and holds Count, which is planned separately, to their number.
func (c *command) show(scan *core.Scan, ordered bool) (string, error) {
	rows, err := c.read(scan)
	if err != nil {
		return "", err
	}
	count, err := scan.Count(c.ctx)
	if c.check(err); count != int64(len(rows)) {
		c.d.Fatalf(c.t, "the scan counts %d rows, but returns %d", count, len(rows))
	}
	if !ordered {
		sortRows(rows)
	}
	var header []string
	for _, field := range scan.Schema().Fields() {
		header = append(header, field.Name)
	}
	return aligned(header, rows), nil
}

func (c *command) explain() (string, error) {
	scan, err := c.table.Scan(c.ctx, c.scanOptions())
	if err != nil {
		return "", err
	}
	explanation, err := scan.Explain(c.ctx, false)
	return explanation.Text, err
}

// split is the part of a split, version 1, that tells where rows lie.
type split struct {
	Files []struct {
		Name                            string
		Bucket, Level, Rows, FirstRowID int64
		WriteColumns                    []string
	}
	Deletions []struct {
		Deletions []struct {
			DataFile    string
			Cardinality int64
		}
	}
}

// files lists the data files that a scan of the whole table reads. "deleted" counts a file's deletion vector.
func (c *command) files() (string, error) {
	info, err := c.table.Info(c.ctx)
	c.check(err)
	scan, err := c.table.Scan(c.ctx, core.ScanOptions{})
	c.check(err)
	splits, err := scan.Splits(c.ctx)
	c.check(err)
	var byKey, byRowID [][]string
	for _, data := range splits {
		var s split
		c.check(json.Unmarshal(data, &s))
		deleted := map[string]int64{}
		for _, file := range s.Deletions {
			for _, vector := range file.Deletions {
				deleted[vector.DataFile] = vector.Cardinality
			}
		}
		for _, f := range s.Files {
			columns := cmp.Or(strings.Join(f.WriteColumns, ","), "*")
			byKey = append(byKey, cells(f.Bucket, f.Level, f.Rows, deleted[f.Name]))
			byRowID = append(byRowID, cells(f.FirstRowID, f.Rows, columns, deleted[f.Name]))
		}
	}
	header, rows := "first-row-id rows columns deleted", byRowID
	if len(info.PrimaryKey) > 0 {
		header, rows = "bucket level records deleted", byKey
	}
	sortRows(rows)
	return aligned(strings.Fields(header), rows), nil
}

func (c *command) indexes() (string, error) {
	indexes, err := c.table.Indexes(c.ctx)
	var rows [][]string
	for _, i := range indexes {
		rows = append(rows, cells(i.Kind, strings.Join(i.Columns, ","), i.Files, i.Rows, i.UncoveredRows))
	}
	sortRows(rows)
	return aligned(strings.Fields("kind columns files rows uncovered"), rows), err
}

func (c *command) snapshots() (string, error) {
	snapshots, err := c.table.Snapshots(c.ctx)
	var rows [][]string
	for _, s := range snapshots {
		rows = append(rows, cells(s.ID, s.Kind, s.DeltaRecords, s.TotalRecords))
	}
	return aligned(strings.Fields("id kind delta total"), rows), err
}
