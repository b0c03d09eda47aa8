// Package build joins scans to index files: it reads the keys of some rows,
// sorts them and writes them out. Committing the result is the caller's job.
package build

import (
	"context"
	"path"
	"slices"
	"sync"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Range is contiguous rows of one partition, which become one index group.
type Range struct {
	Partition *meta.Partition `json:"partition"`
	Rows      rowset.Range    `json:"rows"`
}

// Entry starts the manifest entry of a file of r's group.
func (r Range) Entry(d *planner.Definition, name string) *meta.IndexFile {
	global := &meta.GlobalIndex{Rows: r.Rows, Fields: d.FieldIDs}
	return &meta.IndexFile{Partition: r.Partition, Type: d.Kind, Name: name, Global: global}
}

// MaxRangeRows bounds what one changed key makes us index again.
const MaxRangeRows = 1 << 27

// Ranges cuts the live ones among rows into build ranges.
func Ranges(v *view.View, rows rowset.Set) []Range {
	var ranges []Range
	for _, g := range v.Holding(rows) {
		for _, r := range rows.Clip(g.Rows) {
			if n := len(ranges); n > 0 {
				last := &ranges[n-1]
				if last.Rows.End == r.Start && last.Partition.Key == g.Partition.Key && r.End-last.Rows.Start <= MaxRangeRows {
					last.Rows.End = r.End
					continue
				}
			}
			ranges = append(ranges, Range{g.Partition, r})
		}
	}
	return ranges
}

// Builder writes the files of one definition.
type Builder struct {
	// Progress, if set, is told the rows read so far and in all. Calls do not overlap.
	Progress func(done, total int64)
	// NewName names each file. New sets it.
	NewName func() string
	// HasNeighbours says that the index has other files than those of this build.
	HasNeighbours bool

	layout     *view.Layout
	definition *planner.Definition
	to         Destination
	write      kinds.Writer
	writeSmall kinds.Writer // for one small group among many

	mu          sync.Mutex
	done, total int64
}

// Destination is where a builder's files go.
type Destination struct {
	FS storage.FS
	// NewPath returns the path of a file that is about to be created, and sees to its removal after a failure.
	NewPath func(name string) string
}

// New returns the builder of a global index. It checks the options, which override the table's.
func New(ctx context.Context, l *view.Layout, d *global.Definition, given options.Map, staging *commit.Staging) (*Builder, error) {
	dir := IndexDir(l.Meta)
	b, err := NewAt(l, d.Definition, given, Destination{l.Meta.FS, func(name string) string { return staging.Add(dir + "/" + name) }})
	if err != nil {
		return nil, err
	}
	b.HasNeighbours = len(l.PartitionFields) > 0
	b.NewName, err = d.Namer(ctx, l)
	return b, err
}

// IndexDir returns the directory of a table's global index files.
func IndexDir(branch *metadata.Branch) string { return branch.Root + "/index" }

// NewAt is New for files that lie elsewhere. The caller sets NewName.
func NewAt(l *view.Layout, d *planner.Definition, given options.Map, to Destination) (*Builder, error) {
	merged, err := options.ForOneCall(l.Schema.Options, given)
	if err != nil {
		return nil, err
	}
	b := &Builder{
		layout: l, definition: d, to: to,
		write: d.Format.NewWriter(d.Codec, merged, false), writeSmall: d.Format.NewWriter(d.Codec, merged, true),
	}
	return b, nil
}

// largeRange is the size from which one range keeps every core busy.
const largeRange = 1 << 18

// Build indexes the live rows of ranges. The entries have no source snapshot yet.
func (b *Builder) Build(ctx context.Context, v *view.View, ranges []Range) ([]*meta.IndexFile, error) {
	var small, large []int
	for i, r := range ranges {
		b.total += r.Rows.Len()
		if r.Rows.Len() < largeRange {
			small = append(small, i)
		} else {
			large = append(large, i)
		}
	}
	files := make([][]*meta.IndexFile, len(ranges))
	each := func(workers int, list []int) error {
		workers = b.layout.Memory.Writers(max(min(workers, len(list)), 1))
		return par.EachOn(ctx, workers, len(list), func(i int) (err error) {
			files[list[i]], err = b.buildRange(ctx, v, ranges[list[i]], b.layout.Memory.Sort()/int64(workers))
			return err
		})
	}
	if err := each(storage.Workers(b.layout.Meta.FS), small); err != nil {
		return nil, err
	}
	if err := each(1, large); err != nil {
		return nil, err
	}
	b.advance(b.total - b.done) // the deleted rows
	return slices.Concat(files...), ctx.Err()
}

func (b *Builder) buildRange(ctx context.Context, v *view.View, r Range, memory int64) ([]*meta.IndexFile, error) {
	fields := b.definition.Fields
	sorter := keys.NewSorter(types.TypesOf(fields), r.Rows.Len(), memory)
	defer sorter.Close()
	err := scan.Each(ctx, v, rowset.Set{r.Rows}, append(slices.Clip(fields), types.RowID), func(c query.Chunk) error {
		ids := vec.Values[int64](c.Columns[len(fields)])
		for i := range ids {
			ids[i] -= r.Rows.Start
		}
		b.advance(int64(c.Len))
		return sorter.Add(c.Columns[:len(fields)], ids)
	})
	if err != nil {
		return nil, err
	}
	sorted, err := sorter.Sort(ctx)
	if err != nil {
		return nil, err
	}
	return b.Write(ctx, r, sorted)
}

// Write writes sorted keys, with ids local to r, as files of r's group.
func (b *Builder) Write(ctx context.Context, r Range, rows *keys.Sorted) ([]*meta.IndexFile, error) {
	const smallRows = 1 << 20
	write := b.write
	if (b.HasNeighbours || r.Rows.Start > 0) && r.Rows.Len() < smallRows {
		write = b.writeSmall
	}
	if rows.Spilled() {
		ctx = storage.Uncached(ctx)
	}
	written, err := write(ctx, b.to.FS, func() string { return b.to.NewPath(b.NewName()) }, rows)
	if err != nil {
		return nil, err
	}
	files := make([]*meta.IndexFile, len(written))
	for i, w := range written {
		files[i] = r.Entry(b.definition, path.Base(w.Path))
		files[i].Size, files[i].Rows, files[i].Global.Meta = w.Size, w.Rows, w.Meta
	}
	return files, nil
}

func (b *Builder) advance(rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done += rows
	if b.Progress != nil && rows > 0 {
		b.Progress(b.done, b.total)
	}
}
