package txn

import (
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/bucket"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/view"
)

// In a table with a count of buckets, each bucket keeps its rows in the order of their sequence
// numbers, which only the manifests record, and has one file of deletion vectors.

func (t *Txn) bucketed() bool { return options.Bucket.Get(t.Base.Schema.Options) > 0 }

// numberInBuckets puts new files after those that their buckets have in state.
func (t *Txn) numberInBuckets(state *meta.State, files []*meta.DataFile) {
	next := map[view.Place]int64{}
	for _, f := range state.Files {
		next[view.PlaceOf(f)] = max(next[view.PlaceOf(f)], f.MaxSequence+1)
	}
	for _, f := range files {
		next[view.PlaceOf(f)] = number(f, next[view.PlaceOf(f)])
	}
}

func number(f *meta.DataFile, first int64) (next int64) {
	f.MinSequence, f.MaxSequence = first, first+f.Rows-1
	return first + f.Rows
}

// Replace removes groups, and adds files that hold their live rows under new ids. In a
// bucket the groups must be consecutive, and the files take their place in its order.
func (t *Txn) Replace(groups []*view.Group, files []*meta.DataFile) {
	for _, g := range groups {
		t.Remove(g)
	}
	if !t.bucketed() {
		t.AddRows(files...)
		return
	}
	next := groups[0].Anchor().MinSequence
	for _, f := range files {
		next = number(f, next)
	}
	t.merged = append(t.merged, files...)
}

// sharesBucket returns the test for a file that holds the deletion vectors of a bucket in which t changes some.
func (t *Txn) sharesBucket() func(*meta.IndexFile) bool {
	changed := map[view.Place]bool{}
	if t.bucketed() {
		for _, d := range t.deletions {
			changed[view.PlaceOf(d.anchor)] = true
		}
	}
	return func(f *meta.IndexFile) bool {
		return f.Type == meta.DeletionVectorsType && changed[view.Place{Partition: f.Partition.Key, Bucket: f.Bucket}]
	}
}

// checkBuckets makes sure that on top of latest, each partition that t adds to has one count of
// buckets, and each bucket one file of deletion vectors.
func (t *Txn) checkBuckets(latest *meta.State) error {
	if !t.bucketed() {
		return nil
	}
	buckets, written := int32(options.Bucket.Get(t.Base.Schema.Options)), map[string]bool{}
	for _, f := range slices.Concat(t.newRows, t.merged) {
		if written[f.Partition.Key] = true; f.TotalBuckets != buckets {
			return errs.Invalid("the option bucket changed during the write; write again")
		}
	}
	// Only an overwrite sends every row to its bucket anew.
	gone := map[string]bool{}
	for _, f := range t.removed {
		gone[f.Name] = t.Rehashes
	}
	for _, f := range latest.Files {
		if written[f.Partition.Key] && f.TotalBuckets != buckets && !gone[f.Name] {
			return bucket.ErrRescaled(f.TotalBuckets, buckets)
		}
	}
	dropped, shared := commit.IndexNames(t.dropIndexes), t.sharesBucket()
	if slices.ContainsFunc(latest.Indexes, func(f *meta.IndexFile) bool { return shared(f) && !dropped[f.Name] }) {
		return errs.Conflict("another writer deleted rows in a bucket that this write deletes from")
	}
	return nil
}
