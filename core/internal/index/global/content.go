package global

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/digest"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
)

var seed = maphash.MakeSeed()

// comparison is the result of holding an index group against the data.
type comparison struct {
	differing rowset.Set
	// skipped has the deleted rows of each group of data files, which were not compared.
	// The result holds for every view that has the same keys and deletes at least these rows.
	skipped []*roaring.Bitmap
}

// staleByContent returns those among some rows of g whose keys the index does not hold as the data does.
// What cannot be read is not proved: those rows are scanned, and a build replaces their index.
func (d *Definition) staleByContent(ctx context.Context, g *Group, rows rowset.Set) (rowset.Set, error) {
	c, err := d.comparisonOf(ctx, g, rows)
	if err != nil {
		return rows, unlessUnreadable(err)
	}
	return c.differing, nil
}

func unlessUnreadable(err error) error {
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrNotFound) || errors.Is(err, errs.ErrUnsupported) {
		return nil
	}
	return err
}

func (d *Definition) comparisonOf(ctx context.Context, g *Group, rows rowset.Set) (*comparison, error) {
	data := d.indexes.view.Holding(rows)
	key, err := d.comparisonKey(ctx, g, rows, data)
	if err != nil {
		return nil, err
	}
	deleted, size := make([]*roaring.Bitmap, len(data)), int64(0)
	for i, files := range data {
		if deleted[i], err = files.Deleted(ctx); err != nil {
			return nil, err
		}
		if deleted[i] != nil {
			size += int64(deleted[i].GetSizeInBytes())
		}
	}
	// A view that has rows which the cached comparison skipped gets an entry of its own.
	for ; ; key.Part++ {
		known, ok := cache.Get[*comparison](key)
		if !ok {
			break
		}
		if known.holdsFor(deleted) {
			return known, nil
		}
	}
	differing, err := d.compare(ctx, g, rows)
	if err != nil {
		return nil, err
	}
	c := &comparison{differing, deleted}
	cache.Put(key, c, size+int64(16*len(differing)+8*len(deleted)))
	return c, nil
}

func (c *comparison) holdsFor(deleted []*roaring.Bitmap) bool {
	for i, skipped := range c.skipped {
		if skipped != nil && skipped != deleted[i] &&
			(deleted[i] == nil || skipped.AndCardinality(deleted[i]) < skipped.GetCardinality()) {
			return false
		}
	}
	return true
}

// comparisonKey covers all that a comparison reads but deletion vectors. So it outlasts
// appends, deletes and updates of other columns.
func (d *Definition) comparisonKey(ctx context.Context, g *Group, rows rowset.Set, data []*view.Group) (cache.Key, error) {
	text := fmt.Append(nil, d.Kind, d.FieldIDs, types.TypesOf(d.Fields), g.Rows, rows)
	for _, f := range g.Files {
		id, err := indexFileID(ctx, d.indexes.view.Layout, f)
		if err != nil {
			return cache.Key{}, err
		}
		text = fmt.Appendln(text, id)
	}
	for _, files := range data {
		for _, field := range d.FieldIDs {
			id, err := files.Files[max(files.Winner(field), 0)].ID(ctx)
			if err != nil {
				return cache.Key{}, err
			}
			text = fmt.Appendln(text, files.Rows, id)
		}
	}
	return cache.Key{File: maphash.Bytes(seed, text)}, nil
}

// DigestData reads the keys of the live ones among rows, which must lie in g.
func (d *Definition) DigestData(ctx context.Context, v *view.View, g *Group, rows rowset.Set) (*digest.Digest, error) {
	sums := digest.New(d.Definition, g.Rows, d.mayBeTruncated(g))
	return sums, sums.AddData(ctx, v, rows)
}

func (d *Definition) compare(ctx context.Context, g *Group, rows rowset.Set) (rowset.Set, error) {
	sums, err := d.DigestData(ctx, d.indexes.view, g, rows)
	if err != nil {
		return nil, err
	}
	for _, f := range g.Files {
		if err := d.subtractFile(ctx, sums, f); err != nil {
			return nil, err
		}
	}
	return sums.Disagreement().Intersect(rows), nil
}

func (d *Definition) subtractFile(ctx context.Context, sums *digest.Digest, f *meta.IndexFile) error {
	inRange := true
	subtract := func(key []types.Value, ids []int64) bool {
		inRange = inRange && sums.Subtract(key, ids)
		return inRange
	}
	err := d.readOnce(ctx, f, func(file kinds.Reader) error {
		key, ids, err := digest.NullEntry(d.Definition, file)
		subtract(key, ids)
		return err
	})
	if err == nil {
		err = d.readOnce(ctx, f, func(file kinds.Reader) error { return file.Walk(false, subtract) })
	}
	if err == nil && !inRange {
		return errs.Corrupt(f.Name, "it has a row beyond those that it covers")
	}
	return err
}

func (d *Definition) readOnce(ctx context.Context, f *meta.IndexFile, read func(kinds.Reader) error) error {
	file, err := d.Open(ctx, d.indexes.view.Layout, f)
	if err != nil {
		return err
	}
	defer file.Close()
	file.SinglePass()
	return read(file)
}
