// Package planner chooses the indexes that serve a query, and probes them. It knows nothing of
// scans, nor of where an index is recorded: packages global and side give it each definition's
// coverage, as index files whose numbers stand for rows of a view.
//
// Candidates may hold extra rows, but never lack a match among the covered ones.
package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
)

// Indexes is the definitions that a query on a view may use.
type Indexes struct {
	View        *view.View
	Definitions []*Definition
	// Unfit, if set, says why a definition must not serve this query, or returns "".
	Unfit func(*Definition) string
}

// Definition is an index type with an ordered list of key fields.
type Definition struct {
	Kind     string
	FieldIDs []int
	Fields   []types.Field // nil if one was dropped
	// Unusable says why its files are never opened; it is empty for most.
	Unusable string
	Format   *kinds.Kind // of its files; nil if we do not know the Kind
	Codec    *keys.Codec // nil if Unusable

	// Cover returns the rows of its view that it can be trusted for. It is safe for concurrent use.
	Cover func(context.Context) (*Coverage, error)
}

// Define returns a definition that belongs to no view yet.
func Define(l *view.Layout, kind string, fieldIDs []int) *Definition {
	d := &Definition{Kind: kind, FieldIDs: fieldIDs}
	var err error
	d.Format, err = kinds.Named(kind)
	for _, id := range fieldIDs {
		i := types.IndexOf(l.Schema.Fields, id)
		if i < 0 {
			d.Fields, d.Unusable = nil, "a key column was dropped"
			return d
		}
		d.Fields = append(d.Fields, l.Schema.Fields[i])
	}
	if err == nil {
		d.Codec, err = d.Format.Codec(d.Fields)
	}
	if err != nil {
		d.Unusable = err.Error()
	}
	return d
}

// ordered returns the definition on one field that lists its keys in order, or nil.
func (x Indexes) ordered(fieldID int) *Definition {
	for _, d := range x.Definitions {
		if len(d.FieldIDs) == 1 && d.FieldIDs[0] == fieldID && d.Format != nil && d.Format.Ordered {
			return d
		}
	}
	return nil
}

// Open opens a file of d that an index manifest lists. The definition must be usable.
func (d *Definition) Open(ctx context.Context, l *view.Layout, f *meta.IndexFile) (kinds.Reader, error) {
	path, err := l.Meta.IndexPath(l.Schema, f)
	if err != nil {
		return nil, err
	}
	return d.Format.Open(ctx, l.Meta.FS, path, f.Size, d.Codec)
}

// Is reports whether d has this identity.
func (d *Definition) Is(kind string, fieldIDs []int) bool {
	return d.Kind == kind && slices.Equal(d.FieldIDs, fieldIDs)
}

// Columns returns the names of the key columns; where one was dropped, their ids.
func (d *Definition) Columns() []string {
	if d.Fields != nil {
		return types.Names(d.Fields)
	}
	names := make([]string, len(d.FieldIDs))
	for i, id := range d.FieldIDs {
		names[i] = fmt.Sprintf("#%d", id)
	}
	return names
}

func (d *Definition) String() string { return d.Kind + "(" + strings.Join(d.Columns(), ", ") + ")" }

// WithRemedy adds the ways out to an error about a damaged or missing file of d.
func (d *Definition) WithRemedy(err error) error {
	if kind := errs.Kind(err); kind != errs.ErrCorrupt && kind != errs.ErrNotFound { //nolint:errorlint // kinds are sentinels
		return err
	}
	return fmt.Errorf("%w; scan with use_index=False, or drop the index %s and build it again", err, d)
}
