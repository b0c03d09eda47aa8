package core

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/value/filter"
)

// CompactOptions says what a compaction takes in, and how far it goes.
type CompactOptions struct {
	// Full also drops deleted rows and joins scattered fragments, which gives rows new ids.
	Full bool
	// Partitions limits it to some partitions, as in IndexOptions.
	Partitions []arrow.RecordBatch
	// OrderBy, such as "tenant, ts DESC", has each partition written anew in that order, so that
	// filters on those columns skip files and pages. It implies Full, and needs a table without buckets.
	OrderBy string
}

// Compact merges column files and small files. It changes no row.
func (t *Table) Compact(ctx context.Context, o CompactOptions) (WriteResult, error) {
	return t.write(ctx, "compact", func(e table.Engine, s *table.Start) (m table.Mutation, err error) {
		r := table.CompactRequest{Full: o.Full}
		if o.Partitions != nil {
			r.Partitions, err = partitionFilter(s.Layout, o.Partitions)
		}
		if err == nil && o.OrderBy != "" {
			r.Order, err = filter.ParseOrder(o.OrderBy, s.Schema.Fields)
		}
		if err != nil {
			return m, err
		}
		return e.Compact(r)
	})
}

// DropPartitions removes the partitions that have the values of some row. A batch need not name every
// partition column. It changes only metadata and opens no data file, so it counts rows as Partitions does.
func (t *Table) DropPartitions(ctx context.Context, partitions []arrow.RecordBatch) (WriteResult, error) {
	return t.write(ctx, "drop partitions", func(e table.Engine, s *table.Start) (table.Mutation, error) {
		if slices.ContainsFunc(partitions, func(b arrow.RecordBatch) bool { return b.NumCols() == 0 }) {
			return table.Mutation{}, errs.Invalid("a partition to drop needs the value of a partition column; to delete every row, use the filter TRUE")
		}
		chosen, err := partitionFilter(s.Layout, partitions)
		return e.DropPartitions(table.Chosen(s.Layout, chosen)), err
	})
}
