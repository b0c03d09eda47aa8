package parquet

import (
	"cmp"
	"math/bits"
	"slices"

	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/format/options"
)

// This file has what older releases of Paimon cannot read.

const (
	// An aligned page has the rows of one of Java's batches, or fewer if the largest column would pass the size.
	mostAlignedRows  = 1 << 10
	mostAlignedBytes = 64 << 10
)

// allowsDelta reports whether all readers know DELTA_BINARY_PACKED.
func (o Options) allowsDelta() bool { return o.oldest >= options.Paimon1_0_1 }

// alignedPageRows returns the rows of each page of a row group, or 0 if the columns need not agree.
//
// A filter that rules out a page of one column makes a reader skip those rows in the others. Paimon's own writers
// cut most columns at the same rows, so its readers seldom skip within a page, and from 1.0.1 to 1.3 do that
// wrongly for INT96. With aligned pages they never have to.
func (o *output) alignedPageRows(rows int64, sizes []int64) int {
	hasInt96 := slices.ContainsFunc(o.leaves, func(l leaf) bool { return l.Physical == format.Int96 })
	if oldest := o.options.oldest; oldest >= options.Paimon1_4 || oldest >= options.Paimon1_0_1 && !hasInt96 {
		return 0
	}
	fitting := int64(cmp.Or(o.options.pageBytes, mostAlignedBytes)) / (slices.Max(sizes)/rows + 1)
	return min(1<<(bits.Len64(uint64(max(fitting, 1)))-1), mostAlignedRows, o.options.pageRows)
}

// needsDictionary reports whether a chunk must have a dictionary, however large. A per-file index has readers skip
// to any row, aligned pages or not, and within INT96 those before 1.4 get that right only by a dictionary.
func (e *encoder) needsDictionary() bool {
	o := &e.options
	return e.leaf.Physical == format.Int96 && o.rowIndexes && o.oldest < options.Paimon1_4 && !o.noDictionary
}
