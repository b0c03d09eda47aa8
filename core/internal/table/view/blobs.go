package view

import (
	"context"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/blob"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// checkBlobs refuses the BLOB columns that we cannot read.
func (l *Layout) checkBlobs(field types.Field) error {
	refuse := func(option options.Option[[]string]) error {
		return errs.Unsupported("the BLOB column %q is listed in the option %s, which is not supported; leave the column out", field.Name, option)
	}
	switch stored := l.Schema.BlobStorage(field); {
	case stored == meta.BlobViews:
		return refuse(options.BlobViewField)
	case stored == meta.VideoFiles:
		return refuse(options.VideoFrameField)
	case stored != meta.NoBlobs && !field.Type.FitsBlobFile():
		return errs.Unsupported("column %q has the type %s, which is not supported; leave the column out", field.Name, field.Type)
	}
	return nil
}

// HasDescriptors reports whether a Reader gives descriptors for a column, because its normal files hold those.
func (l *Layout) HasDescriptors(field types.Field) bool {
	stored := l.Schema.BlobStorage(field)
	return stored == meta.BlobPacks || stored == meta.BlobDescriptors
}

// Extents returns where the given rows of a column lie in blob files.
func (r *Reader) Extents(field types.Field, rows datafile.Rows) ([]blob.Extent, error) {
	shares, refs, err := r.shareOut(field, rows)
	if err != nil {
		return nil, err
	}
	files := make([]*blob.Reader, len(shares))
	for i, s := range shares {
		var ok bool
		if files[i], ok = r.side[s.file].(*blob.Reader); !ok {
			return nil, errs.Corrupt(r.side[s.file].Path(), "it holds the BLOB column %q, but is no blob file", field.Name)
		}
	}
	extents := make([]blob.Extent, len(refs))
	for i, ref := range refs {
		if ref.Part >= 0 {
			extents[i] = files[ref.Part].Extent(shares[ref.Part].rows.At(int(ref.Row)))
		}
	}
	return extents, nil
}

// ReadNulls is Read for a column in blob files, with every value that is not NULL left empty. It reads no value.
func (r *Reader) ReadNulls(a *vec.Arena, field types.Field, rows datafile.Rows) (*vec.Vector, error) {
	extents, err := r.Extents(field, rows)
	if err != nil {
		return nil, err
	}
	v := vec.AllNull(a, field.Type, len(extents))
	v.Nulls = blob.Nulls(extents)
	return v, nil
}

// Extents is Reader.Extents for a column of row ids, in any order.
func (v *View) Extents(ctx context.Context, field types.Field, rowIDs *vec.Vector) ([]blob.Extent, error) {
	ids := vec.Values[int64](rowIDs)
	var order []int32
	if !slices.IsSorted(ids) {
		order = keys.SortRows([]*vec.Vector{rowIDs}, nil)
		ids = slices.Sorted(slices.Values(ids))
	}
	starts := []int{0} // of each group's ids
	for start := 0; start < len(ids); starts = append(starts, start) {
		n, _ := slices.BinarySearch(ids[start:], v.GroupOf(ids[start]).Rows.End)
		start += n
	}
	extents := make([]blob.Extent, len(ids))
	return extents, par.EachOn(ctx, v.sideWorkers(), len(starts)-1, func(i int) error {
		some := ids[starts[i]:starts[i+1]]
		g := v.GroupOf(some[0])
		rows := datafile.Rows{End: g.Rows.Len(), Picks: make([]int32, len(some))}
		for j, id := range some {
			rows.Picks[j] = int32(id - g.Rows.Start)
		}
		r := g.Open(ctx)
		defer r.Close()
		found, err := r.Extents(field, rows)
		for j, e := range found {
			if at := starts[i] + j; order == nil {
				extents[at] = e
			} else {
				extents[order[at]] = e
			}
		}
		return err
	})
}

// Follow returns the extents that a column of descriptors names. If packed, those are records of blob packs.
// It returns blob.ErrNoDescriptor for a value that is none.
func (l *Layout) Follow(ctx context.Context, descriptors *vec.Vector, packed bool) ([]blob.Extent, error) {
	parsed, extents := make([]blob.Descriptor, descriptors.Len), make([]blob.Extent, descriptors.Len)
	byURI := map[string]*blob.File{}
	var files []*blob.File
	for i := range parsed {
		if descriptors.IsNull(i) {
			continue
		}
		d, err := blob.ParseDescriptor(descriptors.Bytes(i))
		if err != nil {
			return nil, err
		}
		if byURI[d.URI] == nil {
			f := &blob.File{Records: packed}
			if f.FS, f.Path, err = l.Meta.Reach(d.URI); err != nil {
				return nil, err
			}
			byURI[d.URI], files = f, append(files, f)
		}
		parsed[i], extents[i].File = d, byURI[d.URI]
	}
	if len(files) == 0 {
		return extents, nil
	}
	err := par.EachOn(ctx, storage.Workers(files[0].FS), len(files), func(i int) error { return l.measure(ctx, files[i]) })
	for i := 0; i < len(extents) && err == nil; i++ {
		if f := extents[i].File; f != nil {
			extents[i], err = parsed[i].In(f)
		}
	}
	return extents, err
}

// FollowOne is Follow for a descriptor that the caller gave.
func (l *Layout) FollowOne(ctx context.Context, descriptor []byte) (blob.Extent, error) {
	d, err := blob.ParseDescriptor(descriptor)
	if err != nil {
		return blob.Extent{}, errs.Invalid("a value of %d bytes: %w; ask a scan for blob descriptors, or make one", len(descriptor), err)
	}
	f := &blob.File{}
	if f.FS, f.Path, err = l.Meta.Reach(d.URI); err == nil {
		err = l.measure(ctx, f)
	}
	if err != nil {
		return blob.Extent{}, err
	}
	return d.In(f)
}

// measure finds out the size of a file that a descriptor names.
func (l *Layout) measure(ctx context.Context, f *blob.File) error {
	if !strings.HasPrefix(f.Path, l.Meta.Root+"/") {
		f.FS.Forget(f.Path) // its owner may have replaced it
	}
	open, err := f.FS.Open(ctx, f.Path, -1)
	if err != nil {
		return err
	}
	defer open.Close()
	f.Size = open.Size()
	return nil
}
