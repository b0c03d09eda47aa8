package scripttest

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core"
)

func (c *command) create() (_ string, err error) {
	var fields []arrow.Field
	for _, line := range c.lines {
		name, typeName, _ := strings.Cut(line, " ")
		fields = append(fields, c.field(name, typeName))
	}
	c.lines = nil
	o := core.CreateOptions{PartitionBy: c.list("partition-by"), PrimaryKey: c.list("primary-key")}
	o.Options = c.options()
	c.tables++
	c.table, err = core.Create(c.ctx, c.location(), arrow.NewSchema(fields, nil), o)
	return "ok", err
}

func (c *command) setOptions() (string, error) {
	return "ok", c.table.SetOptions(c.ctx, c.options(), nil)
}

func (c *command) append() (string, error) {
	return written(c.table.Append(c.ctx, c.rows(), core.AppendOptions{Mode: c.text("mode")}))
}

func (c *command) upsert() (string, error) {
	r, err := c.table.Upsert(c.ctx, c.rows(), core.UpsertOptions{
		On: c.list("on"), Update: c.list("update"), Duplicates: c.text("duplicates"), Strategy: c.text("strategy"),
	})
	text, err := written(r, err)
	return fmt.Sprintf("%s inserted=%d updated=%d", text, r.Inserted, r.Updated), err
}

func (c *command) update() (string, error) {
	where := c.filter()
	return written(c.table.Update(c.ctx, c.batch(), where, c.text("strategy")))
}

func (c *command) delete() (string, error) { return written(c.table.Delete(c.ctx, c.filter())) }

func (c *command) compact() (string, error) {
	return written(c.table.Compact(c.ctx, core.CompactOptions{Full: c.flag("full")}))
}

func (c *command) index() (string, error) {
	return written(c.table.BuildIndex(c.ctx, c.list("columns"), c.indexOptions()))
}

func (c *command) dropIndex() (string, error) {
	return written(c.table.DropIndex(c.ctx, c.list("columns"), c.indexOptions()))
}

func (c *command) indexOptions() core.IndexOptions {
	o := core.IndexOptions{Kind: c.text("kind")}
	if len(c.lines) > 0 {
		o.Partitions = []arrow.RecordBatch{c.batch()}
	}
	return o
}

func written(r core.WriteResult, err error) (string, error) {
	text := fmt.Sprintf("snapshot=%d rows=%d files=%d", r.SnapshotID, r.Rows, r.Files)
	if r.Strategy != "" {
		text += " strategy=" + r.Strategy
	}
	return text, err
}
