package filter

import "paimonidx/core/internal/value/types"

// directory files the alternatives of a long Or, such as (a, b) IN (...) gives, under
// the value that each demands of one field. A row then meets only those that can select it.
type directory struct {
	fieldID int
	filed   map[types.Value][]Expr
	others  Or
}

// Below these sizes, running each alternative over the rows is faster.
const (
	leastFiledAlternatives = 64
	leastFiledRows         = 64
)

type orIdentity struct {
	first  *Expr
	length int
}

// directoryOf returns nil if a directory would not pay.
func (s *selector) directoryOf(alternatives Or, rows int) *directory {
	if len(alternatives) < leastFiledAlternatives {
		return nil
	}
	id := orIdentity{&alternatives[0], len(alternatives)}
	d, known := s.directories[id]
	if known {
		return d
	}
	if d, known = s.lastDirectories[id]; !known {
		if rows < leastFiledRows {
			return nil
		}
		d = bestDirectory(alternatives)
	}
	if s.directories == nil {
		s.directories = map[orIdentity]*directory{}
	}
	s.directories[id] = d
	return d
}

// bestDirectory tries the fields of one alternative, and takes that with the most distinct values.
func bestDirectory(alternatives Or) (best *directory) {
	const mostTried = 4
	sample := Conjuncts(alternatives[len(alternatives)/2])
	mostValues := leastFiledAlternatives / 2
	for _, conjunct := range sample[:min(len(sample), mostTried)] {
		if in, ok := conjunct.(*In); ok && in.isPoint() {
			if d := newDirectory(alternatives, in.Field.ID); len(d.filed) > mostValues {
				best, mostValues = d, len(d.filed)
			}
		}
	}
	return best
}

func newDirectory(alternatives Or, fieldID int) *directory {
	d := &directory{fieldID: fieldID, filed: map[types.Value][]Expr{}}
	for _, alternative := range alternatives {
		if v, ok := demandedValue(alternative, fieldID); ok {
			d.filed[v] = append(d.filed[v], alternative)
		} else {
			d.others = append(d.others, alternative)
		}
	}
	return d
}

func demandedValue(e Expr, fieldID int) (v types.Value, ok bool) {
	for _, conjunct := range children(e) {
		if in, ok := conjunct.(*In); ok && in.Field.ID == fieldID && in.isPoint() {
			return in.Domain.Ranges[0].Lo, true
		}
	}
	return v, false
}

func (in *In) isPoint() bool {
	return !in.Domain.Null && len(in.Domain.Ranges) == 1 && in.Domain.Ranges[0].isPoint()
}

// keepFiled keeps the rows that a filed alternative selects. out must not share memory with in.
func (s *selector) keepFiled(d *directory, in, out []int32) []int32 {
	v, n := s.column(d.fieldID), 0
	for i, row := range in {
		for _, alternative := range d.filed[borrowValue(v, int(row))] {
			if len(s.keep(alternative, in[i:i+1], out[n:])) > 0 {
				n++
				break
			}
		}
	}
	return out[:n]
}
