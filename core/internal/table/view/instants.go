package view

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile/orc"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/types"
)

// instantSamples is the most files that CheckInstants opens.
const instantSamples = 16

// CheckInstants refuses a table whose ORC files show that Paimon Java shifted their zoned timestamps by a zone
// that nobody has named. A write would copy the shifted values into files and indexes where Java takes them as true.
func (l *Layout) CheckInstants(ctx context.Context, snapshot *meta.Snapshot) error {
	o := l.Schema.Options
	if options.ORCTimeZone.IsSet(o) || !options.ORCLegacyInstants.Get(o) ||
		!slices.ContainsFunc(l.Schema.Fields, func(f types.Field) bool { return f.Type.Kind == types.TimestampLTZ }) {
		return nil
	}
	if asked, err := l.everAskedForORC(ctx); !asked || err != nil {
		return err
	}
	state, err := l.Meta.State(ctx, snapshot)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(slices.Clone(state.Files), func(f *meta.DataFile) bool { return f.Format() != "orc" })
	n := min(len(entries), instantSamples)
	return par.EachOn(ctx, storage.Workers(l.Meta.FS), n, func(i int) error {
		return l.checkInstantsOf(ctx, entries[i*len(entries)/n])
	})
}

// everAskedForORC spares other tables the reading of their manifests. ORC files outlast a change of file.format.
func (l *Layout) everAskedForORC(ctx context.Context) (bool, error) {
	var asked atomic.Bool
	err := par.EachOn(ctx, storage.Workers(l.Meta.FS), int(l.Schema.ID)+1, func(id int) error {
		schema, err := l.SchemaByID(ctx, int64(id))
		if errors.Is(err, errs.ErrNotFound) {
			return nil // then no file of that schema can be read either
		}
		if err == nil && slices.Contains(schema.DataFormats(), "orc") {
			asked.Store(true)
		}
		return err
	})
	return asked.Load(), err
}

// checkInstantsOf holds the manifest's bounds, which are true, against the file's own.
func (l *Layout) checkInstantsOf(ctx context.Context, entry *meta.DataFile) error {
	f, err := l.File(ctx, entry)
	if err != nil {
		return err
	}
	schema, err := l.SchemaByID(ctx, entry.SchemaID)
	if err != nil {
		return err
	}
	recorded, err := entry.RecordedStats(schema)
	if err != nil {
		return err
	}
	r, err := f.Open(ctx)
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrNotFound) {
		return nil // a write that needs the file says so, and one that replaces it must go through
	} else if err != nil {
		return err
	}
	defer r.Close()
	for i, column := range f.Columns {
		if column.Type.Kind != types.TimestampLTZ || recorded[i].Max.Null {
			continue
		}
		stored, ok := r.(*orc.Reader).LatestInstant(column.Name)
		shift := stored.Sub(time.Unix(recorded[i].Max.Int()/column.Type.TicksPerSecond(), 0)).Round(time.Minute)
		if ok && shift != 0 {
			return errs.Unsupported("the ORC file %s holds column %q shifted by %v, as Paimon Java writes it outside UTC; "+
				"set the option %s to the time zone of that JVM before changing the table",
				entry.Name, column.Name, shift, options.ORCTimeZone)
		}
	}
	return nil
}
