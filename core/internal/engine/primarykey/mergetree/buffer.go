package mergetree

import (
	"context"
	"errors"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/vec"
)

// mostUnrounded is how many records of one key are kept apart merely for the rounding of floats.
// More are folded first, for each would need a file.
const mostUnrounded = 8

// Buffer is the new records of some keys.
type Buffer struct {
	Runs   []*Run
	Groups keys.Groups
	Stored Finder
	// Shows means that readers see the records while they are at level 0.
	Shows bool
}

// Fold folds the new records of each key as far as that leaves its row the same. A file holds a key once,
// so it returns sorted runs, oldest first. The first has every key, and is most often the only one.
// It leaves the rows of each key in b.Groups sorted from oldest to newest.
func (f *Format) Fold(ctx context.Context, b Buffer) ([]Rows, error) {
	merged, err := f.Merge(ctx, b.Runs, b.Groups, Task{})
	if err != nil || !f.Engine.Folds() {
		return []Rows{merged.Rows}, err
	}
	settles, fewest := f.NeedsLookup && b.Shows, 2
	if settles {
		fewest = 1
	}
	t, err := f.newTrial(ctx, merged.Rows, b.Groups, fewest, b.Stored)
	if err == nil && settles {
		err = t.settleNewKeys()
	}
	if err == nil {
		err = t.divide()
	}
	if err != nil {
		return nil, err
	}
	runs := []Rows{{t.runs, merged.Refs}}
	for _, d := range t.doubts {
		runs[0].Refs[d.group] = d.folded[0]
		for i := 1; i < len(d.folded); i++ {
			if i == len(runs) {
				runs = append(runs, Rows{Runs: t.runs})
			}
			runs[i].Refs = append(runs[i].Refs, d.folded[i])
		}
	}
	return runs, nil
}

// settleNewKeys passes the one record of each new key through the engine. A read would not, but
// the lookup compaction will, and would so turn a lone retract into a row.
func (t *trial) settleNewKeys() error {
	var groups keys.Groups
	fresh := slices.DeleteFunc(slices.Clone(t.doubts), func(d *doubt) bool { return d.others != nil })
	for _, d := range fresh {
		addGroup(&groups, d.folded)
	}
	merged, err := t.Merge(t.ctx, t.runs, groups, Task{Lookup: func([]*vec.Vector) (Rows, error) { return Rows{}, nil }})
	if err != nil {
		return err
	}
	t.runs = merged.Runs
	for i, d := range fresh {
		d.folded[0] = merged.Refs[i]
	}
	return nil
}

// division is the places at which the records of a key may be cut, and how many of them are in use.
type division struct {
	cuts []int
	used int
}

// divide cuts the records of each key into more and more pieces, until their folds come to its row.
// It is mostly the first few records that act on the stored ones, so the rest stay in one piece.
func (t *trial) divide() error {
	for _, d := range t.doubts {
		d.mayRound = len(d.records) > mostUnrounded
	}
	divisions := map[*doubt]*division{}
	for doubts := t.doubts; ; {
		var err error
		if doubts, err = t.changed(doubts); err != nil || doubts == nil {
			return err
		}
		var pieces [][][]vec.Ref
		for _, d := range doubts {
			if divisions[d] == nil {
				divisions[d] = &division{cuts: t.likelyCuts(d)}
			}
			pieces = append(pieces, divisions[d].refine(d.records))
		}
		if err := t.foldPieces(doubts, pieces); err != nil {
			return err
		}
	}
}

// likelyCuts returns the places next to a retract, and those where a stored record lies between two new ones.
func (t *trial) likelyCuts(d *doubt) (cuts []int) {
	for i := 1; i < len(d.records); i++ {
		before, after := d.records[i-1], d.records[i]
		if t.retracts(before) || t.retracts(after) || slices.ContainsFunc(d.others, func(other vec.Ref) bool {
			return t.compareAge(t.record(before), t.record(other)) < 0 && t.compareAge(t.record(other), t.record(after)) < 0
		}) {
			cuts = append(cuts, i)
		}
	}
	return cuts
}

// refine doubles the cuts in use and returns the pieces. Once the likely cuts are spent, it starts again with every place.
func (v *division) refine(records []vec.Ref) (pieces [][]vec.Ref) {
	if v.used == len(v.cuts) {
		*v = division{cuts: Leading(len(records))[1:]}
	}
	v.used = min(max(2*v.used, 1), len(v.cuts))
	start := 0
	for _, cut := range v.cuts[:v.used] {
		pieces, start = append(pieces, records[start:cut]), cut
	}
	return append(pieces, records[start:])
}

// foldPieces folds the pieces of each key. If one has no fold, as when it overflows, all records stay apart.
func (t *trial) foldPieces(doubts []*doubt, pieces [][][]vec.Ref) error {
	var groups keys.Groups
	for _, piece := range slices.Concat(pieces...) {
		if len(piece) > 1 {
			addGroup(&groups, piece)
		}
	}
	merged, err := t.Merge(t.ctx, t.runs, groups, Task{})
	if errors.Is(err, errs.ErrInvalidInput) {
		for _, d := range doubts {
			d.folded = d.records
		}
		return nil
	} else if err != nil {
		return err
	}
	t.runs = merged.Runs
	for i, d := range doubts {
		d.folded = nil
		for _, piece := range pieces[i] {
			if len(piece) > 1 {
				piece, merged.Refs = merged.Refs[:1], merged.Refs[1:]
			}
			d.folded = append(d.folded, piece[0])
		}
	}
	return nil
}
