package view

import (
	"cmp"
	"slices"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// A side file holds blob or vector columns for a part of a group's rows. Each row takes its
// value from the newest side file that covers it without a placeholder, or else is NULL.

func sortNewestFirst(side []*File) {
	slices.SortFunc(side, func(a, b *File) int {
		return cmp.Or(cmp.Compare(b.MaxSequence, a.MaxSequence), cmp.Compare(a.FirstRowID, b.FirstRowID), cmp.Compare(a.Name, b.Name))
	})
}

// Holds reports whether the file has a field.
func (f *File) Holds(fieldID int) bool { return f.positions.Of(fieldID) >= 0 }

// InSide reports whether a field comes from the group's side files.
func (g *Group) InSide(fieldID int) bool {
	return slices.ContainsFunc(g.Side, func(f *File) bool { return f.Holds(fieldID) }) && g.Winner(fieldID) < 0
}

// SideBytes returns the bytes of the side files that hold a field.
func (g *Group) SideBytes(fieldID int) (size int64) {
	for _, f := range g.Side {
		if f.Holds(fieldID) {
			size += f.Size
		}
	}
	return size
}

func (r *Reader) sideFile(i int) (f datafile.Reader, err error) {
	if r.side[i] == nil {
		r.side[i], err = r.group.Side[i].Open(r.ctx)
	}
	return r.side[i], err
}

// share is the rows that one side file supplies.
type share struct {
	file int // in Group.Side
	rows datafile.Rows
}

// readSide reads a field that comes from side files.
func (r *Reader) readSide(a *vec.Arena, field types.Field, rows datafile.Rows) (*vec.Vector, error) {
	rows.Within = nil // a side file has positions of its own
	shares, refs, err := r.shareOut(field, rows)
	if err != nil {
		return nil, err
	}
	if len(shares) == 1 && shares[0].rows.Len() == rows.Len() {
		return r.readShare(a, field, shares[0])
	}
	if len(shares) == 0 {
		return vec.AllNull(a, field.Type, rows.Len()), nil
	}
	scratch, parts := vec.Scratch(), make([]*vec.Vector, len(shares))
	defer scratch.Free()
	err = par.EachOn(r.ctx, r.group.layout.sideWorkers(), len(shares), func(i int) (err error) {
		parts[i], err = r.readShare(scratch, field, shares[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return vec.Gather(a, parts, refs)
}

func (l *Layout) sideWorkers() int {
	if fs := l.Meta.FS; fs.Capabilities().HighLatency {
		return storage.Workers(fs)
	}
	return 1
}

func (r *Reader) readShare(a *vec.Arena, field types.Field, s share) (*vec.Vector, error) {
	column, _ := r.group.Side[s.file].Column(field.ID)
	read, err := r.side[s.file].Read(a, []datafile.Column{column}, s.rows)
	if err != nil {
		return nil, err
	}
	return vec.Evolve(a, read[0], field.Type)
}

// shareOut finds the side file of each row. The refs place the rows among the shares.
func (r *Reader) shareOut(field types.Field, rows datafile.Rows) (shares []share, refs []vec.Ref, err error) {
	g := r.group
	refs = slices.Repeat([]vec.Ref{{Part: -1}}, rows.Len())
	// covered returns the rows that lie in a file, by its own positions, and their refs.
	covered := func(f *File) (datafile.Rows, []vec.Ref) {
		first := f.FirstRowID - g.Rows.Start
		before, rest := rows.Cut(first)
		within, _ := rest.Cut(first + f.Rows)
		return within.From(first), refs[before.Len():][:within.Len()]
	}
	var candidates []int
	for i, f := range g.Side {
		if within, _ := covered(f); f.Holds(field.ID) && within.Len() > 0 {
			candidates = append(candidates, i)
		}
	}
	if workers := r.group.layout.sideWorkers(); workers > 1 {
		// A file that cannot be opened fails below, if it is needed.
		_ = par.EachOn(r.ctx, workers, len(candidates), func(i int) error {
			_, err := r.sideFile(candidates[i])
			return err
		})
	}
	for _, i := range candidates {
		within, open := covered(g.Side[i])
		if !slices.Contains(open, vec.Ref{Part: -1}) {
			continue
		}
		f, err := r.sideFile(i)
		if err != nil {
			return nil, nil, err
		}
		if taken := take(f, within, open, int32(len(shares))); taken.Len() > 0 {
			shares = append(shares, share{i, taken})
		}
	}
	if field.Type.NotNull && slices.Contains(refs, vec.Ref{Part: -1}) {
		return nil, nil, errs.Corrupt(g.Anchor().Name, "no file holds the NOT NULL column %q for some of its rows", field.Name)
	}
	return shares, refs, nil
}

// take gives to a part those rows of f that have no file yet and are no placeholders, and returns them.
func take(f datafile.Reader, rows datafile.Rows, refs []vec.Ref, part int32) datafile.Rows {
	sparse, _ := f.(datafile.Sparse)
	picks := []int32{}
	for i := range refs {
		row := rows.At(i)
		if refs[i].Part < 0 && (sparse == nil || !sparse.IsPlaceholder(row)) {
			refs[i], picks = vec.Ref{Part: part, Row: int32(len(picks))}, append(picks, int32(row))
		}
	}
	if rows.Picks != nil || len(picks) < len(refs) {
		rows.Start, rows.End, rows.Picks = 0, f.NumRows(), picks
	}
	return rows
}
