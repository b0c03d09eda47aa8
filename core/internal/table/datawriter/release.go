package datawriter

import (
	"context"
	"errors"
	"maps"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/view"
)

// writeOptions returns the table's options, with options.ReadableBy set.
func writeOptions(ctx context.Context, l *view.Layout) (options.Map, error) {
	oldest, err := oldestReader(ctx, l)
	o := options.Map{options.ReadableBy.Key(): oldest.String()}
	maps.Copy(o, l.Schema.Options)
	return o, err
}

// oldestReader returns the oldest release of Paimon that must read new files. Any release may be
// at work on a table, unless the table names one or we created it.
func oldestReader(ctx context.Context, l *view.Layout) (_ options.Release, err error) {
	s := l.Schema
	if options.ReadableBy.IsSet(s.Options) {
		return options.ReadableBy.Get(s.Options), nil
	}
	if s.HasOurDefaults() {
		return options.Paimon2_0, nil
	}
	first := s
	if s.ID > 0 {
		if first, err = l.SchemaByID(ctx, 0); errors.Is(err, errs.ErrNotFound) || errors.Is(err, errs.ErrCorrupt) {
			return options.Paimon0_8, nil
		}
	}
	if err != nil || !first.CreatedByUs() {
		return options.Paimon0_8, err
	}
	return max(s.FirstRelease(), options.Paimon1_0_1), nil
}

// fitStats leaves columns out of an entry's statistics only if all readers expect that.
func (f *Files) fitStats(entry *meta.DataFile) error {
	if options.StatsDense.Or(f.Options, options.ReadableBy.Get(f.Options) >= options.Paimon1_0) {
		return nil
	}
	return entry.ListAllStats(f.Layout.Schema)
}
