package mergetree

import (
	"context"
	"errors"
	"math"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/vec"
)

// A key's row is the fold of all its records, oldest first. A write or a compaction sees only some of
// them, and may store their fold only if that comes to the same row. It need not: a retract folds into
// a plain add, sequence.field can put a stored record between two new ones, and floats round. So
// unless the engine is known to be associative, the key is merged both ways and the rows are compared.

// ErrChangesRow refuses a merge that has only some of a key's records, and would change its row.
var ErrChangesRow = errors.New("folding only the newer records of a key would change its row")

// Found is the records that one file has of some sought keys.
type Found struct {
	Run  *Run
	Keys []int32 // for each record, its row among the sought
}

// Finder returns every record of distinct, ascending keys that a merge does not take in.
type Finder func(sought vec.Batch) ([]Found, error)

// doubt is a key whose records may not fold. Its references are into the runs of a trial.
type doubt struct {
	group           int
	records, others []vec.Ref // those of the merge, oldest first; and those outside it
	folded          []vec.Ref // what is to be stored in place of records
	mayRound        bool      // a difference in the rounding of floats does not count
}

// trial compares the rows that records come to.
type trial struct {
	*Format
	ctx    context.Context
	runs   []*Run
	doubts []*doubt
}

// newTrial finds the other records of the keys that have at least fewest, unless they are sure to fold.
// Merged has a record for each of groups.
func (f *Format) newTrial(ctx context.Context, merged Rows, groups keys.Groups, fewest int, find Finder) (*trial, error) {
	t, sought := &trial{Format: f, ctx: ctx, runs: slices.Clip(merged.Runs)}, Rows{Runs: merged.Runs}
	for i := range groups.Ends {
		if refs := groups.Rows(i); len(refs) >= fewest && (!f.associative || slices.ContainsFunc(refs, t.retracts)) {
			t.doubts = append(t.doubts, &doubt{group: i, records: refs, folded: []vec.Ref{merged.Refs[i]}})
			sought.Refs = append(sought.Refs, refs[0])
		}
	}
	if t.doubts == nil {
		return t, nil
	}
	key, err := sought.Gather(nil, Leading(len(f.Key)))
	if err != nil {
		return nil, err
	}
	files, err := find(key)
	for _, found := range files {
		for row, at := range found.Keys {
			t.doubts[at].others = append(t.doubts[at].others, vec.Ref{Part: int32(len(t.runs)), Row: int32(row)})
		}
		t.runs = append(t.runs, found.Run)
	}
	return t, err
}

func (t *trial) record(ref vec.Ref) record { return record{run: t.runs[ref.Part], row: ref.Row} }

func (t *trial) retracts(ref vec.Ref) bool { return t.kindOf(t.record(ref)).Retracts() }

func addGroup(groups *keys.Groups, lists ...[]vec.Ref) {
	for _, refs := range lists {
		groups.Refs = append(groups.Refs, refs...)
	}
	groups.Ends = append(groups.Ends, int32(len(groups.Refs)))
}

func (t *trial) rows(a *vec.Arena, groups keys.Groups) (vec.Batch, error) {
	merged, err := t.Merge(t.ctx, t.runs, groups, Task{})
	if err != nil {
		return vec.Batch{}, err
	}
	return merged.Gather(a, Leading(len(t.Fields)))
}

// changed returns those of doubts whose folded records come to another row than their own.
func (t *trial) changed(doubts []*doubt) ([]*doubt, error) {
	// The fold of all a key's records is its row.
	doubts = slices.DeleteFunc(slices.Clone(doubts), func(d *doubt) bool { return d.others == nil || len(d.folded) == len(d.records) })
	if len(doubts) == 0 {
		return nil, nil
	}
	var apart, folded keys.Groups
	for _, d := range doubts {
		addGroup(&apart, d.others, d.records)
		addGroup(&folded, d.others, d.folded)
	}
	a := vec.Scratch()
	defer a.Free()
	want, err := t.rows(a, apart)
	if err != nil {
		return nil, err
	}
	got, err := t.rows(a, folded)
	if errors.Is(err, errs.ErrInvalidInput) {
		return doubts, nil
	} else if err != nil {
		return nil, err
	}
	var changed []*doubt
	differ := t.differences(doubts, want, got)
	for i, d := range doubts {
		if differ[i] {
			changed = append(changed, d)
		}
	}
	return changed, nil
}

func (t *trial) differences(doubts []*doubt, want, got vec.Batch) []bool {
	differ := make([]bool, len(doubts))
	for at := t.KindAt(); at < len(t.Fields); at++ {
		x, y := want.Columns[at], got.Columns[at]
		function := t.functions[t.Fields[at].ID]
		if function.Rounding == nil {
			markDifferences(x, y, differ)
			continue
		}
		for i, d := range doubts {
			if v, w := x.Value(i), y.Value(i); v != w && !differ[i] {
				differ[i] = !d.mayRound || v.Null || w.Null ||
					!(math.Abs(v.Float()-w.Float()) <= function.Rounding(v.Float(), t.floats(d, at)))
			}
		}
	}
	return differ
}

func (t *trial) floats(d *doubt, at int) (values []float64) {
	for _, ref := range slices.Concat(d.others, d.records) {
		if v := t.record(ref).value(at); !v.IsNull() {
			values = append(values, v.Scalar().Float())
		}
	}
	return values
}

// checkPartial returns ErrChangesRow unless merged may stand for groups beside the older records.
func (f *Format) checkPartial(ctx context.Context, merged Rows, groups keys.Groups, older Finder) error {
	t, err := f.newTrial(ctx, merged, groups, 2, older)
	if err != nil {
		return err
	}
	changed, err := t.changed(t.doubts)
	if changed != nil {
		return ErrChangesRow
	}
	return err
}
