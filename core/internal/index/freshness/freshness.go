// Package freshness decides, from metadata alone, where an index still agrees
// with the data.
//
// In a data-evolution table a sequence number is a snapshot id. An index built
// from snapshot S is fresh over a file unless a key column of that file changed
// after S. The table's update policy proves nothing, since some writers ignore it.
package freshness

import (
	"sync/atomic"

	"paimonidx/core/internal/value/rowset"
)

// Place is a partition and bucket. An index covers only the files in its own.
type Place struct {
	Partition string
	Bucket    int32
}

// Columns tells when the columns of a file last changed.
type Columns interface {
	// Sequence returns 0 for a field that the file lacks. Unless exact, the
	// result is only the latest that the change can have been.
	Sequence(fieldID int) (sequence int64, exact bool)
}

// File is a live data file.
type File struct {
	Place
	Rows rowset.Range // empty if unknown
	Columns
}

// Index is the files of one definition that record one range.
type Index struct {
	Place
	Rows   rowset.Range
	Fields []int
	Name   string // of one of its files
	// Source is the snapshot that it was built from, or 0 if that is not recorded.
	Source int64
	// Untrusted marks a recorded source that is unreadable or lies in the future.
	Untrusted bool
}

// History answers from the retained snapshots. It is asked only where the live files do not decide.
type History interface {
	// Added returns the first retained snapshot that holds an index file, and
	// whether that is known to be the one that added it.
	Added(name string) (snapshot int64, certain bool, err error)
	// Updates returns the files that writes, not compactions, added in snapshots (after, upTo].
	Updates(after, upTo int64) ([]File, error)
}

// Verdict divides an index's range. Rows in neither set are proven fresh.
type Verdict struct {
	Stale    rowset.Set // a key changed after the build
	Unproven rowset.Set // there is no evidence either way
}

// Prover judges the indexes of one snapshot. It is safe for concurrent use.
type Prover struct {
	trees   map[Place]*tree
	history History
	work    atomic.Int64
}

// NewProver keeps and may change the live files of a snapshot. A file that first added
// its rows may be left out: every index of those rows was built after it.
func NewProver(files []File, history History) *Prover {
	places := map[Place][]*File{}
	for i := range files {
		f := &files[i]
		if f.Rows.Len() <= 0 {
			f.Rows = everyRow
		}
		places[f.Place] = append(places[f.Place], f)
	}
	p := &Prover{trees: make(map[Place]*tree, len(places)), history: history}
	for place, files := range places {
		p.trees[place] = newTree(files)
	}
	return p
}

// Work counts the tree nodes and files that Judge has looked at.
func (p *Prover) Work() int64 { return p.work.Load() }

// Judge finds the rows over which index cannot be proven fresh.
func (p *Prover) Judge(index Index) (Verdict, error) {
	var work int64
	files := p.trees[index.Place].overlapping(index.Rows, nil, &work)
	p.work.Add(work)

	var stale, unproven []rowset.Range
	if index.Untrusted {
		unproven = append(unproven, index.Rows)
	}
	built, certain, asked := index.Source, true, index.Source > 0
	for _, f := range files {
		changed, exact := lastKeyChange(f, index.Fields)
		if changed <= index.Source {
			continue
		}
		if !asked {
			asked = true
			var err error
			if built, certain, err = p.history.Added(index.Name); err != nil {
				return Verdict{}, err
			}
			if !certain {
				built-- // the oldest retained snapshot may itself be an update after the build
			}
		}
		switch {
		case f.Rows == everyRow:
			unproven = append(unproven, f.Rows)
		case exact && (changed > built || !certain):
			// A known key update still makes the index stale once history has expired.
			stale = append(stale, f.Rows)
		case changed <= built:
			// The build landed after the change, but may have read a snapshot before it.
			unproven = append(unproven, f.Rows)
		default:
			// A compaction left only an upper bound of the sequence; retained snapshots may still list the updates it merged.
			updates, err := p.history.Updates(built, changed)
			if err != nil {
				return Verdict{}, err
			}
			for i := range updates {
				if sequence, _ := lastKeyChange(&updates[i], index.Fields); sequence > 0 {
					stale = append(stale, updates[i].Rows)
				}
			}
			unproven = append(unproven, f.Rows)
		}
	}
	v := Verdict{Stale: rowset.Of(stale...).Clip(index.Rows)}
	v.Unproven = rowset.Of(unproven...).Clip(index.Rows).Subtract(v.Stale)
	return v, nil
}

func lastKeyChange(f *File, fields []int) (last int64, exact bool) {
	for _, id := range fields {
		if sequence, known := f.Sequence(id); sequence > last || sequence == last && known {
			last, exact = sequence, known
		}
	}
	return last, exact
}
