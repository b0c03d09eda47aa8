package distributed

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/planner"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// Plan is a build that is pinned to one snapshot. It holds no storage options.
type Plan struct {
	ID string `json:"id"` // a UUID, whose start is in the name of every file
	catalog.Ref
	Schema *meta.Schema `json:"schema"`
	// Snapshot is 0 for an empty table. Its manifest list tells it from the same id in another table.
	Snapshot     int64  `json:"snapshot"`
	ManifestList string `json:"manifest_list"`

	Kind     string            `json:"kind"`
	FieldIDs []int             `json:"fields"`
	Options  map[string]string `json:"options"`
	Slices   []slice           `json:"slices"` // ascending by From

	Side *sideBuild `json:"side,omitempty"` // nil for a global index
}

// slice is the rows of one build range from one place in their order up to the next slice.
type slice struct {
	Rows rowset.Range `json:"rows"` // the whole range
	// From is the range's ordinal in 4 big-endian bytes and then, unless the slice is the range's first, a position.
	From   []byte `json:"from"`
	Writer int32  `json:"writer"`
}

const ordinalSize = 4

// maxRangeRows is more than the row positions of a deletion vector, and so of any data file.
const maxRangeRows = 1 << 33

func wellOrdered(list []slice) bool {
	for i, s := range list {
		if len(s.From) < ordinalSize || s.Writer < 0 || s.Rows.Start < 0 || s.Rows.End <= s.Rows.Start || s.Rows.Len() > maxRangeRows {
			return false
		}
		if i > 0 && bytes.Compare(list[i-1].From, s.From) >= 0 {
			return false
		}
		// A range's slices are consecutive, and the first has no lower bound.
		if continues := i > 0 && list[i-1].Rows == s.Rows; continues == (len(s.From) == ordinalSize) {
			return false
		}
	}
	return true
}

// byRange divides a list of slices where the range changes.
func byRange(list []slice) [][]slice {
	var ranges [][]slice
	for len(list) > 0 {
		n := 1
		for n < len(list) && list[n].Rows == list[0].Rows {
			n++
		}
		ranges, list = append(ranges, list[:n]), list[n:]
	}
	return ranges
}

func (*Plan) kind() string { return "plan" }

func (p *Plan) wellFormed() bool {
	id, err := uuid.Parse(p.ID)
	return err == nil && id.String() == p.ID && p.Schema != nil && p.Snapshot >= 0 && len(p.FieldIDs) > 0 && wellOrdered(p.Slices) &&
		(p.Side == nil && len(p.Schema.PrimaryKeys) == 0 || p.Side != nil && p.Side.fits(p.Slices))
}

// ParsePlan checks the text of a plan.
func ParsePlan(text string) (*Plan, error) {
	p := new(Plan)
	return p, decode(text, p)
}

// Job is a serialised plan with its tasks.
type Job struct {
	Plan       string   `json:"plan"`
	Tasks      []string `json:"tasks"`
	Writers    int      `json:"writers"`
	Rows       int64    `json:"rows"`
	SnapshotID int64    `json:"snapshot_id"`
}

// NewJob plans the build that a local build would run now. It reads only
// metadata, and a sample of the keys of each range that writers must share.
func NewJob(ctx context.Context, v *view.View, r table.IndexRequest) (Job, error) {
	p := &Plan{ID: uuid.NewString(), Ref: v.Meta.Ref(), Schema: v.Schema.WithoutSecrets(), Snapshot: v.State.ID(), Options: r.Options}
	plan := planGlobal
	if v.HasSideIndexes() {
		plan = p.planSide
	}
	w, err := plan(ctx, v, r)
	if err != nil {
		return Job{}, err
	}
	d := w.definition
	p.Kind, p.FieldIDs = d.Kind, d.FieldIDs
	c, err := newCutter(ctx, w.view, d.Fields, w.ranges)
	if err != nil {
		return Job{}, err
	}
	job := Job{Rows: c.total, SnapshotID: v.State.ID()}
	// Bad options fail here, and not on every machine.
	if job.Writers, err = writersFor(c.total, v.Schema.Options, r.Options); err != nil {
		return Job{}, err
	}
	if p.Snapshot > 0 {
		p.ManifestList = v.State.Snapshot.DeltaManifestList
	}
	if p.Slices, err = c.cut(ctx, job.Writers); err != nil {
		return Job{}, err
	}
	if job.Tasks, err = p.tasks(w.view, d.Fields); err != nil {
		return Job{}, err
	}
	job.Plan, err = encode(p)
	return job, err
}

// work is the rows of a view to index.
type work struct {
	definition *planner.Definition
	view       *view.View
	ranges     []build.Range // in the order of their partitions
}

func planGlobal(ctx context.Context, v *view.View, r table.IndexRequest) (work, error) {
	w, err := build.Plan(ctx, v, r)
	if err != nil {
		return work{}, err
	}
	slices.SortStableFunc(w.Ranges, func(a, b build.Range) int { return strings.Compare(a.Partition.Key, b.Partition.Key) })
	return work{w.Definition.Definition, v, w.Ranges}, nil
}

// writersFor counts as Paimon's own build does.
func writersFor(rows int64, ofTable, ofBuild options.Map) (int, error) {
	const mostWriters = 1 << 20
	o, err := options.ForOneCall(ofTable, ofBuild)
	return int(min(max(rows/options.IndexRowsPerFile.Get(o), 1), options.IndexBuildWriters.Get(o), mostWriters)), err
}
