package meta

import (
	"slices"

	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// BlobStorage is where a table keeps the BLOBs of a column.
type BlobStorage uint8

// The ways to store a column.
const (
	NoBlobs BlobStorage = iota
	// BlobFiles are side files, in which the position is the row.
	BlobFiles
	// BlobPacks hold the values of a primary-key table, whose normal files have descriptors of them.
	BlobPacks
	// BlobDescriptors in the normal files name files that are not the table's.
	BlobDescriptors
	// BlobViews in the normal files name rows of another table.
	BlobViews
	// VideoFiles are side files of frames.
	VideoFiles
)

// BlobStorage returns how a column is stored.
func (s *Schema) BlobStorage(f types.Field) BlobStorage {
	listed := func(option options.Option[[]string]) bool { return slices.Contains(option.Get(s.Options), f.Name) }
	switch {
	case !f.Type.HoldsBlob():
		return NoBlobs
	case listed(options.BlobDescriptorField):
		return BlobDescriptors
	case listed(options.BlobViewField):
		return BlobViews
	case listed(options.VideoFrameField):
		return VideoFiles
	case len(s.PrimaryKeys) > 0:
		return BlobPacks
	}
	return BlobFiles
}

// InBlobFiles reports whether a column is stored in .blob files.
func (s *Schema) InBlobFiles(f types.Field) bool { return s.BlobStorage(f) == BlobFiles }

// NewBlobFileName returns a fresh name for a blob file.
func NewBlobFileName(schema *Schema) string {
	return options.DataFilePrefix.Get(schema.Options) + uuid.NewString() + "-0.blob"
}

// NewBlobFile describes a new blob file, which has no statistics.
func NewBlobFile(schema *Schema, p *Partition, name string, size, rows int64, field types.Field) (*DataFile, error) {
	f, err := NewDataFile(schema, p, name, size, rows, nil, nil)
	if err == nil {
		f.WriteColumns, f.StatsColumns = []string{field.Name}, []string{}
	}
	return f, err
}

// applyBlobOptions gives the type BLOB to the BYTES of the columns that an option calls blobs, as Paimon's engines do.
func (s *Schema) applyBlobOptions() {
	names := slices.Concat(options.BlobField.Get(s.Options), options.BlobDescriptorField.Get(s.Options))
	for i, f := range s.Fields {
		if slices.Contains(names, f.Name) {
			s.Fields[i].Type = f.Type.AsBlob()
		}
	}
}

func (s *Schema) checkBlobs(p *problems) {
	var count int
	for _, f := range s.Fields {
		storage := s.BlobStorage(f)
		if storage == NoBlobs {
			continue
		}
		count++
		p.invalidIf(!f.Type.FitsBlobFile(), "column %q has type %s, but BLOB stands only alone, in an ARRAY, "+
			"or as the value of a MAP whose key is no float or timestamp", f.Name, f.Type)
		p.invalidIf(storage == BlobDescriptors && !f.Type.IsBlob(), "option %s needs BLOB columns, and %q is %s",
			options.BlobDescriptorField, f.Name, f.Type)
		p.invalidIf(slices.Contains(s.PartitionKeys, f.Name), "the BLOB column %q cannot be a partition column", f.Name)
		if len(s.PrimaryKeys) > 0 {
			p.add(errs.Unsupported("writing the BLOB column %q of a table with a primary key is not supported; "+
				"use BYTES, or leave the key out and upsert by its columns", f.Name))
		}
		p.invalidIf(!s.DataEvolution() && len(s.PrimaryKeys) == 0, "the BLOB column %q needs %s=true", f.Name, options.DataEvolution)
	}
	p.invalidIf(count == len(s.Fields), "a table needs a column that holds no BLOB")
	for _, option := range []options.Option[[]string]{options.BlobField, options.BlobDescriptorField} {
		for _, f := range s.fieldsNamed(option.Get(s.Options)) {
			p.invalidIf(!f.Type.HoldsBlob(), "option %s needs BYTES or BLOB columns, and %q is %s", option, f.Name, f.Type)
		}
	}
	for _, option := range []options.Option[[]string]{options.BlobViewField, options.VideoFrameField} {
		if option.Get(s.Options) != nil {
			p.add(errs.Unsupported("option %s is not supported: we can neither read nor write such columns", option))
		}
	}
}
