// Package primarykey reads, writes and compacts tables that have a primary key. Each
// bucket of each partition is an LSM tree, and package mergetree has their logic.
//
//	read:   trees → files by key → sections that overlap → windows of keys → merge → filter → columns
//	write:  Arrow → buckets → sort and fold → level-0 files → APPEND snapshot → COMPACT snapshot, if one is due
package primarykey

import (
	"cmp"
	"context"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/engine/primarykey/mergetree/bucket"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
)

// key is the values of the primary key without the partition columns.
type key []types.Value

func (k key) compare(other key) int { return slices.CompareFunc(k, other, types.Value.Compare) }

// file is a data file with its range of keys.
type file struct {
	*meta.DataFile
	group    *view.Group
	min, max key
}

// countsRetracts reports whether the file's manifest entry admits of a -U or -D.
func (f *file) countsRetracts() bool { return f.DeleteRows != 0 }

// mayRetract reports whether the file can hold a -U or -D. pypaimon, which never compacts, always counts none.
func (f *file) mayRetract() bool { return f.countsRetracts() || f.Source != meta.FromCompact }

// place names a tree.
type place struct {
	partition string // its Key
	bucket    int32
}

// tree is one bucket of one partition.
type tree struct {
	partition     *meta.Partition
	bucket, total int32
	files         []*file // level 0, newest first; then each higher level in key order
	indexes       []*meta.IndexFile
}

func (t *tree) place() place { return place{t.partition.Key, t.bucket} }

// runs returns the sorted runs, newest first.
func (t *tree) runs() (runs [][]*file) {
	for i, f := range t.files {
		if i == 0 || f.Level == 0 || f.Level != t.files[i-1].Level {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], f)
	}
	return runs
}

// nextSequence returns the first sequence number that no file of the tree has reached.
func (t *tree) nextSequence() (next int64) {
	for _, f := range t.files {
		next = max(next, f.MaxSequence+1)
	}
	return next
}

func (t *tree) indexesOf(indexType string) []*meta.IndexFile {
	return slices.DeleteFunc(slices.Clone(t.indexes), func(f *meta.IndexFile) bool { return f.Type != indexType })
}

// sections divides files into groups whose key ranges chain together, ascending.
func sections(files []*file) (groups [][]*file) {
	var reached key
	for _, f := range slices.SortedStableFunc(slices.Values(files), func(a, b *file) int { return a.min.compare(b.min) }) {
		if reached == nil || f.min.compare(reached) > 0 {
			groups = append(groups, nil)
		}
		if groups[len(groups)-1] = append(groups[len(groups)-1], f); reached == nil || f.max.compare(reached) > 0 {
			reached = f.max
		}
	}
	return groups
}

// The values of the option bucket that are not a count.
const (
	dynamicBuckets   = -1
	postponedBuckets = -2
)

// forest is the trees of one view. It is immutable.
type forest struct {
	*view.View
	rules   *mergetree.Rules
	trees   []*tree
	byPlace map[place]*tree

	buckets   int32
	bucketKey []types.Field
	bucketOf  bucket.Function
	// hidesLevelZero means that readers see only what compaction has raised above level 0.
	// Those files hold a key once between them, so they need no merge.
	hidesLevelZero bool

	err error // why the view cannot be read
}

func forestOf(v *view.View) (*forest, error) {
	f := view.Attached(v, func(v *view.View) *forest {
		f := &forest{View: v, byPlace: map[place]*tree{}}
		if f.err = f.readOptions(); f.err == nil {
			f.err = f.plant()
		}
		return f
	})
	return f, f.err
}

func (f *forest) readOptions() (err error) {
	o := f.Schema.Options
	if f.rules, err = mergetree.NewRules(f.Schema); err != nil {
		return err
	}
	buckets, err := o.Int("bucket", dynamicBuckets)
	if f.buckets = int32(buckets); err != nil || int64(f.buckets) != buckets || buckets == 0 || buckets < postponedBuckets {
		return errs.Invalid("option bucket is %q, but must be a positive count, -1 or -2", o["bucket"])
	}
	mergesOnRead, err := o.Bool("deletion-vectors.merge-on-read", false)
	if err != nil {
		return err
	}
	f.hidesLevelZero = f.rules.Engine == mergetree.FirstRow || f.Schema.DeletionVectors() && !mergesOnRead
	if f.bucketKey = f.rules.Key; o.List("bucket-key") != nil {
		if f.bucketKey, err = f.Resolve(o.List("bucket-key")); err != nil {
			return err
		}
	}
	f.bucketOf, err = bucket.NewFunction(o.String("default", "bucket-function.type"), f.bucketKey)
	return err
}

func (f *forest) plant() error {
	treeAt := func(p *meta.Partition, bucket int32) *tree {
		t := f.byPlace[place{p.Key, bucket}]
		if t == nil {
			t = &tree{partition: p, bucket: bucket, total: f.buckets}
			f.byPlace[t.place()], f.trees = t, append(f.trees, t)
		}
		return t
	}
	for _, g := range f.Groups {
		if g.Anchor().Bucket == postponedBuckets {
			continue // its rows have no bucket yet, and no reader shows them
		}
		file, err := f.fileOf(g)
		if err != nil {
			return err
		}
		t := treeAt(file.Partition, file.Bucket)
		t.files, t.total = append(t.files, file), file.TotalBuckets
	}
	for _, index := range f.State.Indexes {
		t := treeAt(index.Partition, index.Bucket)
		t.indexes = append(t.indexes, index)
	}
	for _, t := range f.trees {
		slices.SortStableFunc(t.files, func(a, b *file) int {
			if a.Level == 0 && b.Level == 0 {
				return cmp.Compare(b.MaxSequence, a.MaxSequence)
			}
			return cmp.Or(cmp.Compare(a.Level, b.Level), a.min.compare(b.min))
		})
	}
	return nil
}

func (f *forest) fileOf(g *view.Group) (*file, error) {
	stored := g.Anchor()
	for _, field := range f.rules.Key {
		if column, ok := stored.Column(field.ID); !ok || !column.Type.SameValues(field.Type) {
			return nil, errs.Unsupported("the key column %q had another type when %s was written", field.Name, stored.Name)
		}
	}
	ts := types.TypesOf(f.rules.Key)
	low, lowErr := meta.DecodeRow(ts, stored.MinKey)
	high, highErr := meta.DecodeRow(ts, stored.MaxKey)
	if lowErr != nil || highErr != nil || key(low).compare(high) > 0 || stored.Level < 0 {
		return nil, errs.Corrupt(stored.Name, "its manifest entry has no valid level and range of keys")
	}
	return &file{DataFile: stored.DataFile, group: g, min: low, max: high}, nil
}

// filesOf resolves data files that are not in the forest.
func (f *forest) filesOf(ctx context.Context, entries []*meta.DataFile) ([]*file, error) {
	v, err := view.New(ctx, f.Layout, &meta.State{Files: entries})
	if err != nil {
		return nil, err
	}
	files := make([]*file, len(v.Groups))
	for i, g := range v.Groups {
		if files[i], err = f.fileOf(g); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// treeAt returns the tree of a place, which may be empty.
func (f *forest) treeAt(at place) *tree {
	if t := f.byPlace[at]; t != nil {
		return t
	}
	return &tree{}
}

// writable returns the trees that a write starts from, or why the table cannot be written.
func writable(ctx context.Context, table *view.Table) (*forest, error) {
	v, err := table.Writable(ctx)
	if err != nil {
		return nil, err
	}
	f, err := forestOf(v)
	if err != nil {
		return nil, err
	}
	if f.buckets == postponedBuckets {
		return nil, errs.Unsupported("writing a table with postpone buckets (bucket=-2) is not supported; it can be read")
	}
	for _, name := range f.Schema.PartitionKeys {
		if f.buckets == dynamicBuckets && !slices.Contains(f.Schema.PrimaryKeys, name) {
			return nil, errs.Unsupported("writing a cross-partition table, whose primary key lacks the partition "+
				"column %q, is not supported; it can be read", name)
		}
	}
	for _, field := range f.Schema.Fields {
		if err := f.Check(field); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// recheck returns the trees of a later state, or a conflict if the schema has changed since.
func (f *forest) recheck(ctx context.Context, table *view.Table, state *meta.State) (*forest, error) {
	schema, err := f.Store.LatestSchema(ctx)
	if err != nil {
		return nil, err
	}
	if schema.ID != f.Schema.ID {
		return nil, errs.Conflict("the table's schema changed during the write")
	}
	if state.Snapshot == f.State.Snapshot {
		return f, nil
	}
	v, err := table.At(ctx, f.Layout, state)
	if err != nil {
		return nil, err
	}
	return forestOf(v)
}

func sameFiles(a, b []*file) bool {
	return slices.EqualFunc(a, b, func(x, y *file) bool { return x.Name == y.Name && x.Level == y.Level })
}

func sameIndexes(a, b *tree, indexType string) bool {
	return slices.EqualFunc(a.indexesOf(indexType), b.indexesOf(indexType), func(x, y *meta.IndexFile) bool {
		return x.Name == y.Name
	})
}
