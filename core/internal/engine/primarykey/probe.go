package primarykey

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/bits-and-blooms/bloom/v3"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/vec"
)

// probe finds the live records of distinct, ascending keys in a file. It returns them
// as a run with the needed columns, or nil, and for each the row of sought that it has.
//
// Keys are ruled out by the file's range, then by its Bloom filter if it has earned one.
// For the rest, page statistics or fences say which rows to look at.
func (r *reader) probe(a *vec.Arena, f *file, sought vec.Batch) (*fileRun, []int32, error) {
	candidates, err := r.candidates(f, sought)
	if err != nil || len(candidates) == 0 {
		return nil, nil, err
	}
	if sought, err = vec.TakeBatch(a, sought, candidates); err != nil {
		return nil, nil, err
	}
	rows, err := r.rowsNear(f, sought)
	if err != nil {
		return nil, nil, err
	}
	r.probed(f).Add(rows.Count())
	found, which := datafile.Rows{End: f.Rows}, []int32(nil)
	for start, ok := rows.Next(0); ok; start, ok = rows.Next(start + query.MaxBatchRows) {
		err := r.match(selection{f, rows.Clip(rowset.Range{Start: start, End: start + query.MaxBatchRows})}, sought,
			func(position int64, row int32) {
				found.Picks, which = append(found.Picks, int32(position)), append(which, candidates[row])
			})
		if err != nil {
			return nil, nil, err
		}
	}
	if which == nil {
		return nil, nil, nil
	}
	run := r.open(f, found)
	// The keys are those sought, so they need no second read.
	places := make([]int32, len(which))
	for i, at := 0, 0; i < len(which); i++ {
		for candidates[at] < which[i] {
			at++
		}
		places[i] = int32(at)
	}
	known, err := vec.TakeBatch(a, sought, places)
	if err != nil {
		return nil, nil, err
	}
	copy(run.Columns, known.Columns)
	return run, which, run.Load(a, mergetree.Leading(r.format.Needed))
}

// match visits the live rows of s that have one of the sought keys.
func (r *reader) match(s selection, sought vec.Batch, visit func(position int64, soughtRow int32)) error {
	a := vec.Scratch()
	defer a.Free()
	run, err := r.openLive(s.file, s.rows)
	if err != nil || run.Len == 0 {
		return err
	}
	if err := run.Load(a, r.keyColumns()); err != nil {
		return err
	}
	stored := run.Columns[:len(sought.Columns)]
	start, end := search(sought.Columns, keyAt(stored, 0), false), search(sought.Columns, keyAt(stored, run.Len-1), true)
	if start > end {
		return disorder(s.file)
	}
	// A merge takes a step for each stored key, and a search as long as about this many.
	const stepsPerSearch = 128
	if (end-start)*stepsPerSearch < run.Len {
		for row := start; row < end; row++ {
			k := keyAt(sought.Columns, row)
			for at := search(stored, k, false); at < run.Len && keyAt(stored, at).compare(k) == 0; at++ {
				visit(run.position(int32(at)), int32(row))
			}
		}
	} else if !eachMatch(sought.Slice(start, end).Columns, stored, func(soughtRow, storedRow int32) {
		visit(run.position(storedRow), int32(start)+soughtRow)
	}) {
		return disorder(s.file)
	}
	return r.ctx.Err()
}

// eachMatch visits the rows of others whose key is among the distinct keys of some.
// It reports whether both ascend.
func eachMatch(some, others []*vec.Vector, visit func(someRow, otherRow int32)) bool {
	groups, disordered := keys.MergeGroups([][]*vec.Vector{some, others})
	for i := range groups.Ends {
		if refs := groups.Rows(i); refs[0].Part == 0 {
			for _, ref := range refs[1:] {
				visit(refs[0].Row, ref.Row)
			}
		}
	}
	return disordered < 0
}

// candidates returns the rows of sought that f may hold.
func (r *reader) candidates(f *file, sought vec.Batch) ([]int32, error) {
	start, end := search(sought.Columns, f.min, false), search(sought.Columns, f.max, true)
	if start >= end {
		return nil, nil
	}
	filter, err := r.bloomFilter(f)
	var hashes []uint64
	if filter != nil {
		hashes = make([]uint64, end-start)
		keys.Hash(sought.Slice(start, end).Columns, hashes)
	}
	rows := make([]int32, 0, end-start)
	for i := range end - start {
		if filter == nil || filter.Test(vec.Raw(hashes[i:i+1])) {
			rows = append(rows, int32(start+i))
		}
	}
	return rows, err
}

// probed counts the rows of a file whose keys this process has read in probes.
func (r *reader) probed(f *file) *atomic.Int64 {
	count, _ := cache.Load(r.cacheKey(f, 0), func() (*atomic.Int64, int64, error) { return new(atomic.Int64), 8, nil })
	return count
}

// bloomFilter returns the filter of a file's keys, or nil until probes have cost about as much as building it.
func (r *reader) bloomFilter(f *file) (*bloom.BloomFilter, error) {
	const passesPerBuild, falsePositives = 8, 0.01
	if filter, ok := cache.Get[*bloom.BloomFilter](r.cacheKey(f, 0)); ok || r.probed(f).Load() < passesPerBuild*f.Rows {
		return filter, nil
	}
	r.probed(f).Store(0) // so that a filter the cache does not keep must be earned again
	filter, hashes := bloom.NewWithEstimates(uint(f.Rows), falsePositives), make([]uint64, min(f.Rows, query.MaxBatchRows))
	for start := int64(0); start < f.Rows; start += query.MaxBatchRows {
		columns, err := r.read(nil, f, r.keyColumns(), datafile.Rows{Start: start, End: min(start+query.MaxBatchRows, f.Rows)})
		if err != nil {
			return nil, err
		}
		keys.Hash(columns, hashes)
		for i := range columns[0].Len {
			filter.Add(vec.Raw(hashes[i : i+1]))
		}
	}
	cache.Put(r.cacheKey(f, 0), filter, int64(filter.Cap()/8))
	return filter, r.ctx.Err()
}

// rowsNear returns the rows of a file among which the sought keys lie, if it has them.
func (r *reader) rowsNear(f *file, sought vec.Batch) (rowset.Set, error) {
	// Fences cost a pass over the file's keys, which a few keys repay only if they keep coming.
	const rowsPerPage = 8 * widestStride
	_, known := cache.Get[[]key](r.cacheKey(f, widestStride))
	if !known && int64(sought.Len)*rowsPerPage < f.Rows && r.probed(f).Load() < f.Rows {
		source := f.group.Open(r.ctx)
		defer source.Close()
		return source.Matching(query.NewKeySet(r.format.Key, sought.Columns).Envelope(anyField))
	}
	if f.Rows <= widestStride {
		return whole(f).rows, nil
	}
	fences, err := r.fences(f, widestStride)
	if err != nil {
		return nil, err
	}
	var blocks []rowset.Range
	for row := 0; row < sought.Len; {
		k := keyAt(sought.Columns, row)
		next := sort.Search(len(fences), func(i int) bool { return fences[i].compare(k) > 0 })
		// A file that repeats a key may have it at the end of the block before, too.
		first, _ := slices.BinarySearchFunc(fences, k, key.compare)
		blocks = append(blocks, rowset.Range{
			Start: int64(max(first-1, 0)) * widestStride, End: min(int64(next)*widestStride, f.Rows),
		})
		if next == len(fences) {
			break
		}
		row = search(sought.Columns, fences[next], false)
	}
	return rowset.Of(blocks...), nil
}

// finder looks for keys in files. What it finds lives in a.
func (r *reader) finder(a *vec.Arena, files []*file) mergetree.Finder {
	return func(sought vec.Batch) ([]mergetree.Found, error) {
		found := make([]mergetree.Found, len(files))
		err := r.eachFile(len(files), func(i int) error {
			run, which, err := r.probe(a, files[i], sought)
			if run != nil {
				found[i] = mergetree.Found{Run: &run.Run, Keys: which}
			}
			return err
		})
		return slices.DeleteFunc(found, func(f mergetree.Found) bool { return f.Run == nil }), err
	}
}

// stored returns the merged rows that files hold for distinct, ascending keys. Its
// Refs parallel the keys, and have Part -1 where there is no row. It lives in a.
func (r *reader) stored(a *vec.Arena, files []*file, sought vec.Batch, task mergetree.Task) (mergetree.Rows, error) {
	runs := make([]*fileRun, len(files))
	err := r.eachFile(len(files), func(i int) (err error) {
		runs[i], _, err = r.probe(a, files[i], sought)
		return err
	})
	if err != nil {
		return mergetree.Rows{}, err
	}
	merged, err := r.merge(runs, task)
	aligned := mergetree.Rows{Runs: merged.Runs, Refs: slices.Repeat([]vec.Ref{{Part: -1}}, sought.Len)}
	if err != nil || len(merged.Refs) == 0 {
		return aligned, err
	}
	found, err := merged.Gather(a, r.keyColumns())
	if err == nil {
		eachMatch(sought.Columns, found.Columns, func(soughtRow, row int32) { aligned.Refs[soughtRow] = merged.Refs[row] })
	}
	return aligned, err
}

// nearest finds each of distinct, ascending keys in the first of levels that has it, as
// mergetree.Task.Lookup asks. It tells hit where each record lies.
func (r *reader) nearest(a *vec.Arena, levels [][]*file, columns []*vec.Vector, hit func(*fileRun)) (mergetree.Rows, error) {
	sought := vec.Batch{Len: columns[0].Len, Columns: columns}
	found := mergetree.Rows{Refs: slices.Repeat([]vec.Ref{{Part: -1}}, sought.Len)}
	for _, level := range levels {
		var missing []int32
		for row, ref := range found.Refs {
			if ref.Part < 0 {
				missing = append(missing, int32(row))
			}
		}
		if missing == nil {
			break
		}
		left, err := vec.TakeBatch(a, sought, missing)
		if err != nil {
			return found, err
		}
		for _, f := range level {
			run, which, err := r.probe(a, f, left)
			if err != nil {
				return found, err
			}
			for i, row := range which {
				found.Refs[missing[row]] = vec.Ref{Part: int32(len(found.Runs)), Row: int32(i)}
			}
			if run != nil {
				found.Runs = append(found.Runs, &run.Run)
				hit(run)
			}
		}
	}
	return found, nil
}
