// Package freshness decides, from metadata alone, where an index still agrees
// with the data.
//
// In a data-evolution table a sequence number is a snapshot id. An index built
// from snapshot S is fresh over a file unless a key column of that file changed
// after S. The table's update policy proves nothing, since some writers ignore it.
// What metadata leaves open, the caller must settle by content.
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
	// Sequence returns 0 for a field that the file lacks.
	Sequence(fieldID int) int64
}

// File is a live data file.
type File struct {
	Place
	Rows rowset.Range // empty if unknown
	// Merged marks a compaction's file. Its sequence numbers are only the latest that
	// a change to any of its rows can have been, or the append of its newest rows.
	Merged bool
	Columns
}

// Index is the files of one definition that record one range.
type Index struct {
	Place
	Rows   rowset.Range
	Fields []int
	// Source is the snapshot that it was built from, or 0 if that is not recorded.
	Source int64
	// Untrusted marks a recorded source that is unreadable or lies in the future.
	Untrusted bool
	// HeldSince returns a snapshot that holds the index, the earlier the better.
	// It is asked only if there is no Source, and an update wrote a key column.
	HeldSince func() (int64, error)
}

// Verdict divides an index's range. Rows in neither set are proven fresh.
type Verdict struct {
	Stale    rowset.Set // an update wrote a key column after the build
	Unproven rowset.Set // there is no evidence either way
}

// Prover judges the indexes of one snapshot. It is safe for concurrent use.
type Prover struct {
	trees map[Place]*tree
	work  atomic.Int64
}

// NewProver keeps and may change the live files of a snapshot. A file that first added
// its rows may be left out: every index of those rows was built after it.
func NewProver(files []File) *Prover {
	places := map[Place][]*File{}
	for i := range files {
		f := &files[i]
		if f.Rows.Len() <= 0 {
			f.Rows = everyRow
		}
		places[f.Place] = append(places[f.Place], f)
	}
	p := &Prover{trees: make(map[Place]*tree, len(places))}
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
	built := index.Source
	for _, f := range files {
		changed := lastKeyChange(f, index.Fields)
		if changed <= index.Source {
			continue
		}
		updated := !f.Merged && f.Rows != everyRow
		if updated && built == 0 {
			var err error
			if built, err = index.HeldSince(); err != nil {
				return Verdict{}, err
			}
		}
		// A build that landed after an update may still have read a snapshot before it.
		if updated && changed > built {
			stale = append(stale, f.Rows)
		} else {
			unproven = append(unproven, f.Rows)
		}
	}
	v := Verdict{Stale: rowset.Of(stale...).Clip(index.Rows)}
	v.Unproven = rowset.Of(unproven...).Clip(index.Rows).Subtract(v.Stale)
	return v, nil
}

func lastKeyChange(f *File, fields []int) (last int64) {
	for _, id := range fields {
		last = max(last, f.Sequence(id))
	}
	return last
}
