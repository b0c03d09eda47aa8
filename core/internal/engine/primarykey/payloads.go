package primarykey

import (
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/side"
)

// A table can declare Paimon's primary-key indexes, which have one payload for each column, bucket
// and level. Java passes over a payload where its files have gone, so one that we leave is only slower.

// checkCompactable refuses a table with an index that loses results where it lags behind the compacted files.
func (tv *treeView) checkCompactable() error {
	const refusal = "compacting a table with the primary-key index %s is not supported, for we cannot rebuild it; " +
		"compact with Paimon Java"
	for _, option := range []options.Option[[]string]{options.KeyVectorIndex, options.KeyFullTextIndex} {
		if option.Get(tv.Schema.Options) != nil {
			return errs.Unsupported(refusal, option)
		}
	}
	mayLag := []string{meta.HashType, meta.DeletionVectorsType, "btree", "bitmap", "multivalue", "fm"}
	for _, index := range tv.State.Indexes {
		if !slices.Contains(mayLag, index.Type) {
			return errs.Unsupported(refusal, index.Type)
		}
	}
	return nil
}

// rebuildPayloads adds to the change the payloads of each level whose files they do not list exactly.
func (c *compaction) rebuildPayloads() error {
	declared := side.DeclaredKeyIndexes(c.Layout)
	if len(declared) == 0 {
		return nil
	}
	before := make([]*meta.DataFile, len(c.tree.files))
	for i, f := range c.tree.files {
		before[i] = f.DataFile
	}
	after := slices.DeleteFunc(before, func(f *meta.DataFile) bool {
		return slices.Contains(c.change.Entries, meta.Entry{Delete: true, File: f})
	})
	for _, e := range c.change.Entries {
		if !e.Delete {
			after = append(after, e.File)
		}
	}
	for _, d := range declared {
		added, removed, err := side.RebuildPayloads(c.ctx, c.Layout, d, after, c.tree.indexes, c.Staging)
		if err != nil {
			return err
		}
		c.change.AddIndexes, c.change.RemoveIndexes = append(c.change.AddIndexes, added...), append(c.change.RemoveIndexes, removed...)
	}
	return nil
}
