package query

import (
	"context"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/value/rowset"
)

// Divisible is a plan whose parts can be joined and cut: that of a table's rows, but not of its changes.
type Divisible interface {
	Plan
	// Candidates returns the rows of the view that a part looks at. If they are separable,
	// they lie in one group, and any of them can be read without the others.
	Candidates(part int) (rows rowset.Set, separable bool)
	// Narrow returns the plan of the parts from first up to, but not including, end. Unless rows
	// is nil, it looks only at those: some candidates of each separable part, and all of any other.
	Narrow(first, end int, rows rowset.Set) Divisible
}

const (
	// cutVersion is that of a split which holds a file's rows only as far as Positions names them.
	// A release that takes those for a hint must refuse it.
	cutVersion = 3
	mostSplits = 100_000
)

// SplitInto serialises the plan as exactly n splits of about as many candidates, in the order of its rows.
// Where parts cannot be cut, or an order or a limit holds across them, some splits are empty.
func (s *Scan) SplitInto(ctx context.Context, n int) ([][]byte, error) {
	if n < 1 || n > mostSplits {
		return nil, errs.Invalid("the number of splits must be from 1 to %d, but is %d", mostSplits, n)
	}
	empty, err := NewSplit(s.View, s.Query)
	if err != nil {
		return nil, err
	}
	planned, err := s.planned(ctx)
	if err != nil {
		return nil, err
	}
	p, ok := planned.(Divisible)
	if !ok {
		return nil, errs.Unsupported("changes divide by their commits and files; plan them without a number of splits")
	}
	shares := make([]share, n)
	if s.Query.Limit != nil || s.Query.Order != nil {
		shares[0].end = p.Parts()
	} else {
		deal(p, shares)
	}
	splits := make([][]byte, n)
	for i, share := range shares {
		split := empty
		share.fill(&split, p)
		if splits[i], err = json.Marshal(split); err != nil {
			return nil, err
		}
	}
	return splits, nil
}

// share is some consecutive parts, of which the first and the last may be cut.
type share struct {
	first, end int
	rows       []rowset.Range
	cut        bool
}

func (s *share) add(part int, rows rowset.Set, cut bool) {
	if s.end == 0 {
		s.first = part
	}
	s.end, s.rows, s.cut = part+1, append(s.rows, rows...), s.cut || cut
}

func (s *share) fill(split *Split, p Divisible) {
	switch {
	case s.cut:
		p.Narrow(s.first, s.end, rowset.Of(s.rows...)).Fill(split, 0, s.end-s.first)
		if split.Positions != nil {
			split.Version = cutVersion
		}
	case s.end > 0:
		p.Fill(split, s.first, s.end)
	}
}

// deal lays the candidates of all parts end to end, and gives each share an equal stretch.
// A part that is not separable goes to the share in which its middle lies.
func deal(p Divisible, shares []share) {
	var total, dealt int64
	for part := range p.Parts() {
		rows, _ := p.Candidates(part)
		total += rows.Count()
	}
	n, i := int64(len(shares)), int64(0)
	end := func() int64 { return total/n*(i+1) + min(total%n, i+1) }
	advanceTo := func(row int64) {
		for i < n-1 && end() <= row {
			i++
		}
	}
	for part := range p.Parts() {
		rows, separable := p.Candidates(part)
		count := rows.Count()
		if !separable || count == 0 {
			advanceTo(dealt + count/2)
			shares[i].add(part, rows, false)
			dealt += count
			continue
		}
		for len(rows) > 0 {
			advanceTo(dealt)
			some := rows.First(end() - dealt)
			shares[i].add(part, some, some.Count() < count)
			rows, dealt = rows.Subtract(some), dealt+some.Count()
		}
	}
}
