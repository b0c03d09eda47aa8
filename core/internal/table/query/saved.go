package query

import (
	"context"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/view"
)

// saved is a scan before its planning: the bound query and its schema, as a split without files, and the snapshot.
type saved struct {
	Query    json.RawMessage `json:"query"`
	Snapshot int64           `json:"snapshot"`
	// Delta tells the snapshot from one that got its id after a rollback.
	Delta    string `json:"delta"`
	Mode     string `json:"mode"`
	NoIndex  bool   `json:"no_index"`
	Deferred bool   `json:"deferred"`
}

// Save serialises the scan for Restore. It reads nothing.
func (s *Scan) Save() ([]byte, error) {
	q := s.Query
	if q.Keys != nil || q.Take != nil {
		return nil, errs.Unsupported("a scan by keys or positions cannot be saved")
	}
	split, err := NewSplit(s.View, q)
	if err != nil {
		return nil, err
	}
	out := saved{Snapshot: s.View.State.ID(), Mode: q.Mode.String(), NoIndex: q.NoIndex, Deferred: q.Deferred}
	if out.Snapshot > 0 {
		out.Delta = s.View.State.Snapshot.DeltaManifestList
	}
	if out.Query, err = json.Marshal(split); err != nil {
		return nil, err
	}
	return json.Marshal(out)
}

// Restore returns the view and the query of a scan of this table that Save serialised.
func Restore(ctx context.Context, table *metadata.Branch, data []byte) (_ *view.View, q Query, err error) {
	var in saved
	if err := json.Unmarshal(data, &in); err != nil || in.Query == nil {
		return nil, q, errs.Invalid("these bytes are not a saved scan")
	}
	split, err := ParseSplit(in.Query)
	if err != nil {
		return nil, q, err
	}
	var snapshot *meta.Snapshot
	if in.Snapshot > 0 {
		if snapshot, err = table.Snapshot(ctx, in.Snapshot); err != nil {
			return nil, q, err
		}
		if snapshot.DeltaManifestList != in.Delta {
			return nil, q, errs.NotFound("snapshot %d is not the one that the scan read; scan the table again", in.Snapshot)
		}
	}
	layout, err := view.NewLayout(table, split.Schema)
	if err != nil {
		return nil, q, err
	}
	if q, err = split.query(layout); err != nil {
		return nil, q, err
	}
	q.OfSplit, q.Within, q.NoIndex, q.Deferred = false, nil, in.NoIndex, in.Deferred
	if q.Mode, err = ParseMode(in.Mode, layout.Schema.Options); err != nil {
		return nil, q, err
	}
	state, err := table.State(ctx, snapshot)
	if err != nil {
		return nil, q, err
	}
	v, err := view.New(ctx, layout, state)
	return v, q, err
}
