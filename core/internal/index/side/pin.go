package side

import (
	"errors"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// Pin gives a deferred split what its reader needs to probe the indexes that a plan has chosen: their
// segments and payloads, as far as they cover rows, which are those of the split's files.
func (x *Indexes) Pin(s *query.Split, p *planner.Plan, rows rowset.Set) {
	var pinned Listing
	files := map[DataFile]bool{}
	for _, f := range s.Files {
		files[identify(f)] = true
	}
	for _, d := range x.Definitions {
		coverage := p.Chosen(d.Definition)
		if coverage == nil {
			continue
		}
		for _, segment := range d.segments {
			if segment = segment.keeping(func(f DataFile) bool { return files[f] }); segment != nil {
				index := pinned.declare(d.Definition)
				index.Segments = append(index.Segments, segment)
			}
		}
		for _, part := range coverage.Parts {
			if part.Store == nil && part.Overlaps(rows) {
				s.Indexes = append(s.Indexes, query.PinnedIndex{Files: part.Files})
			}
		}
	}
	if pinned.Indexes == nil {
		return
	}
	// A listing always encodes, and a split without one is only slower.
	text, _ := pinned.encode()
	if s.Segments = string(text); x.view.Meta.ChosenIndexLocation != nil {
		s.IndexLocation = x.view.Meta.ChosenIndexLocation.Dir
	}
}

// adopt returns the indexes of a split's view.
func adopt(v *view.View, segments string) (*Indexes, error) {
	if segments == "" {
		return indexesOf(v, noListing), nil
	}
	l, err := parseListing("the split", []byte(segments))
	if errors.Is(err, errs.ErrCorrupt) {
		return nil, errs.Invalid("the split is incomplete or damaged; plan the scan again")
	}
	if err != nil {
		return nil, err
	}
	return indexesOf(v, l), nil
}
