package primarykey

import (
	"cmp"
	"slices"
	"sync"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/vec"
)

// Where files merge, a candidate may be a record that a newer one has replaced. So it only
// nominates its key, which is looked up in all the files of the section, merged and tested.

// candidatesIn returns the rows of a file that the indexes leave to look at, by position.
func (s *scanner) candidatesIn(f *file) selection {
	if s.candidates == nil {
		return whole(f)
	}
	return selection{f, s.candidates.Clip(f.group.Rows).Shift(-f.group.Rows.Start)}
}

// nominating returns the jobs that read a section of several files through its candidates, or nil if they are too many for that to pay.
func (s *scanner) nominating(current section) ([]query.Job, error) {
	var candidates []selection
	var all int64
	for _, f := range current.files {
		if c := s.candidatesIn(f); len(c.rows) > 0 {
			candidates = append(candidates, c)
		}
		all += f.Rows
	}
	// Where a row is one of its records, the filter thins out the candidates before any key is sought.
	const bytesPerKey, foldedShare, chosenShare = 64, 8, 2
	count, most, batch := rowsOf(candidates), all/chosenShare, int64(fewRows)
	if s.view.rules.Engine.Folds() {
		most = all / foldedShare
	}
	if count > min(max(most, fewRows), s.view.Memory.Rows()/bytesPerKey) {
		return nil, nil
	}
	if count > fewRows {
		var err error
		if batch, err = s.batchRows(candidates[0].file); err != nil {
			return nil, err
		}
	}
	// Each key costs a page of every column, so even a few are worth sharing among the cores.
	batch = min(batch, max(count/int64(par.Cores())+1, fewRows/2))
	nominees := sync.OnceValues(func() (vec.Batch, error) { return s.nominate(candidates, current.conditions) })
	var jobs []query.Job
	for start := 0; start < int(count); start += int(batch) {
		find := func(a *vec.Arena) (mergetree.Rows, error) {
			sought, err := nominees()
			if err != nil || start >= sought.Len {
				return mergetree.Rows{}, err
			}
			rows, err := s.stored(a, current.files, sought.Slice(start, min(start+int(batch), sought.Len)), mergetree.Task{DropRetracts: true})
			rows.Refs = slices.DeleteFunc(rows.Refs, func(ref vec.Ref) bool { return ref.Part < 0 })
			return rows, err
		}
		jobs = append(jobs, func() ([]query.Chunk, error) { return s.chunk(current.conditions, find) })
	}
	return jobs, nil
}

// nominate returns the distinct keys of candidates that pass the conditions on the key, ascending.
func (s *scanner) nominate(candidates []selection, c *conditions) (vec.Batch, error) {
	found := make([][]vec.Batch, len(candidates))
	err := s.eachFile(len(candidates), func(i int) (err error) {
		found[i], err = s.keysOf(candidates[i], c)
		return err
	})
	batches := slices.Concat(found...)
	if err != nil || len(batches) == 0 {
		return vec.Batch{}, err
	}
	all, err := vec.ConcatBatches(nil, batches)
	if err != nil {
		return vec.Batch{}, err
	}
	var distinct []int32
	for _, ref := range keys.SortGroups(all.Columns).Firsts() {
		distinct = append(distinct, ref.Row)
	}
	return vec.TakeBatch(nil, all, distinct)
}

// keysOf returns the keys of those candidates in one file that may belong to a matching row.
func (s *scanner) keysOf(candidates selection, c *conditions) (found []vec.Batch, err error) {
	// An index's hits come scattered, and mostly match. Rows that it does not cover come in one run, and mostly do not.
	thinsOut := !s.view.rules.Engine.Folds() && candidates.rows.Count() > fewRows*int64(len(candidates.rows))
	if thinsOut {
		if candidates.rows, err = s.matching(candidates, c.onRow); err != nil {
			return nil, err
		}
	}
	spans, err := s.cut(candidates)
	for i := 0; i < len(spans) && err == nil; i++ {
		var b vec.Batch
		if b, err = s.keysIn(spans[i], c, thinsOut); b.Len > 0 {
			found = append(found, b)
		}
	}
	return found, err
}

func (s *scanner) keysIn(span selection, c *conditions, thinsOut bool) (vec.Batch, error) {
	a := vec.Scratch()
	defer a.Free()
	rows, err := s.unmerged(a, span, c, true) // a folded row can inherit the values of a -D
	if err == nil && thinsOut {
		rows.Refs, err = s.passing(a, rows, c.late)
	}
	if err != nil || len(rows.Refs) == 0 {
		return vec.Batch{}, cmp.Or(err, s.ctx.Err())
	}
	b, err := rows.Gather(a, s.keyColumns())
	if err != nil {
		return vec.Batch{}, err
	}
	return vec.ConcatBatches(nil, []vec.Batch{b})
}
