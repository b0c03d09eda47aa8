package planner

import (
	"context"
	"slices"
	"sort"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
)

// Coverage says where a definition can be trusted.
type Coverage struct {
	Rows  rowset.Set // recorded and fresh
	Stale rowset.Set // recorded, but not to be trusted
	Parts []Part     // those that have rows in Rows

	divide  sync.Once
	divided []block
}

// Part is index files that number the same rows. They divide the keys among them,
// so only together do they answer for those rows.
type Part struct {
	Numbering
	Partition *meta.Partition // nil if the rows lie in several
	Files     []*meta.IndexFile
	Bounds    []*keys.Meta // parallel to Files; nil where they are absent or not to be relied on
	// Truncated marks keys that pypaimon may have cut from nanoseconds to microseconds.
	Truncated bool

	// Store, if set, has the files under their names. Otherwise they are entries of an index manifest.
	Store Store
	// Optional means that a scan takes the place of files that cannot be read.
	Optional bool
}

// Store returns where an index file lies.
type Store func(name string) (fs storage.FS, path string)

// Open opens a file of p, which is a part of d.
func (p *Part) Open(ctx context.Context, l *view.Layout, d *Definition, f *meta.IndexFile) (kinds.Reader, error) {
	if p.Store == nil {
		return d.Open(ctx, l, f)
	}
	fs, path := p.Store(f.Name)
	return d.Format.Open(ctx, fs, path, f.Size, d.Codec)
}

// Numbering says which rows of a view the numbers in index files stand for.
type Numbering struct {
	Count int64  // the numbers are below this
	Spans []Span // ascending by First; a number outside them stands for a row that the view lacks
}

// Span gives consecutive rows of a view the numbers from First on.
type Span struct {
	First int64
	Rows  rowset.Range
}

// Consecutive returns the numbering that counts rows from their start.
func Consecutive(rows rowset.Range) Numbering { return Numbering{rows.Len(), []Span{{0, rows}}} }

// Overlaps reports whether some of rows have a number.
func (n Numbering) Overlaps(rows rowset.Set) bool {
	return slices.ContainsFunc(n.Spans, func(s Span) bool { return rows.Overlaps(s.Rows) })
}

// toRows turns the numbers from an index file into rows, in place, and drops those that stand for none.
func (n Numbering) toRows(file string, numbers []int64) ([]int64, error) {
	rows, span := numbers[:0], n.Spans[0]
	for _, number := range numbers {
		if number < span.First || number-span.First >= span.Rows.Len() {
			if number < 0 || number >= n.Count {
				return nil, errs.Corrupt(file, "it names row %d of %d", number, n.Count)
			}
			after := sort.Search(len(n.Spans), func(i int) bool { return n.Spans[i].First > number })
			if span = n.Spans[max(after-1, 0)]; after == 0 || number-span.First >= span.Rows.Len() {
				continue
			}
		}
		rows = append(rows, span.Rows.Start+number-span.First)
	}
	return rows, nil
}
