package freshness

import (
	"math/rand/v2"
	"slices"
	"testing"

	"paimonidx/core/internal/value/rowset"
)

const key, payload = 1, 2

// written is a file whose columns all changed in one snapshot.
type written struct {
	fields   []int
	sequence int64
}

func (w written) Sequence(id int) int64 {
	if !slices.Contains(w.fields, id) {
		return 0
	}
	return w.sequence
}

func span(start, end int64) rowset.Range { return rowset.Range{Start: start, End: end} }

func update(rows rowset.Range, sequence int64, fields ...int) File {
	return File{Rows: rows, Columns: written{fields: fields, sequence: sequence}}
}

func compacted(rows rowset.Range, sequence int64) File {
	return File{Rows: rows, Merged: true, Columns: written{[]int{key, payload}, sequence}}
}

func TestJudge(t *testing.T) {
	elsewhere := func(f File, place Place) File {
		f.Place = place
		return f
	}
	all := span(100, 200)
	for name, c := range map[string]struct {
		files           []File
		source          int64
		untrusted       bool
		heldSince       int64
		stale, unproven rowset.Set
	}{
		"payload update":        {files: []File{update(all, 9, payload)}, source: 5},
		"key update before":     {files: []File{update(all, 5, key)}, source: 5},
		"key update after":      {files: []File{update(all, 6, key)}, source: 5, stale: rowset.Set{all}},
		"only the nested range": {files: []File{update(span(120, 130), 6, key)}, source: 5, stale: rowset.Set{span(120, 130)}},
		"a wider file":          {files: []File{update(span(0, 900), 6, key)}, source: 5, stale: rowset.Set{all}},
		"sharing one end row": {
			files: []File{update(span(0, 101), 6, key), update(span(199, 300), 6, key)}, source: 5,
			stale: rowset.Set{span(100, 101), span(199, 200)},
		},
		"merely adjacent":   {files: []File{update(span(0, 100), 6, key), update(span(200, 300), 6, key)}, source: 5},
		"another partition": {files: []File{elsewhere(update(all, 6, key), Place{Partition: "b"})}, source: 5},
		"another bucket":    {files: []File{elsewhere(update(all, 6, key), Place{Bucket: 1})}, source: 5},
		"unknown range":     {files: []File{update(rowset.Range{}, 6, key)}, source: 5, unproven: rowset.Set{all}},
		"untrusted source":  {untrusted: true, unproven: rowset.Set{all}},
		"early compaction":  {files: []File{compacted(all, 5)}, source: 5},
		"later compaction":  {files: []File{compacted(all, 8)}, source: 5, unproven: rowset.Set{all}},
		"key update over a compaction": {
			files: []File{compacted(all, 8), update(span(100, 150), 9, key)}, source: 5,
			stale: rowset.Set{span(100, 150)}, unproven: rowset.Set{span(150, 200)},
		},
		"no source, compaction":    {files: []File{compacted(all, 6)}, heldSince: 5, unproven: rowset.Set{all}},
		"no source, update after":  {files: []File{update(all, 6, key)}, heldSince: 5, stale: rowset.Set{all}},
		"no source, update before": {files: []File{update(all, 5, key)}, heldSince: 5, unproven: rowset.Set{all}},
	} {
		index := Index{
			Rows: all, Fields: []int{7, key}, Source: c.source, Untrusted: c.untrusted,
			HeldSince: func() (int64, error) { return c.heldSince, nil },
		}
		got, err := NewProver(c.files).Judge(index)
		if err != nil || !slices.Equal(got.Stale, c.stale) || !slices.Equal(got.Unproven, c.unproven) {
			t.Errorf("%s: got %+v, %v; want stale %v and unproven %v", name, got, err, c.stale, c.unproven)
		}
	}
}

func TestTreeFindsExactlyTheOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() rowset.Range {
		start := random.Int64N(60)
		return span(start, start+1+random.Int64N(1<<random.IntN(6)))
	}
	for range 300 {
		files := make([]*File, random.IntN(40))
		for i := range files {
			files[i] = &File{Rows: draw()}
		}
		tree := newTree(slices.Clone(files))
		for range 30 {
			r := draw()
			found := tree.overlapping(r, nil, new(int64))
			want := slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return !f.Rows.Overlaps(r) })
			if len(found) != len(want) || slices.ContainsFunc(want, func(f *File) bool { return !slices.Contains(found, f) }) {
				t.Fatalf("%v overlaps %d files, but the tree found %d", r, len(want), len(found))
			}
		}
	}
}

// One file that covers all ranges makes a sorted list quadratic.
func TestWorkStaysNearLinear(t *testing.T) {
	work := func(ranges int64) int64 {
		files := []File{update(span(0, 10*ranges), 2, payload)}
		for i := range ranges {
			files = append(files, update(span(10*i, 10*i+10), 1, key))
		}
		prover := NewProver(files)
		for i := range ranges {
			v, err := prover.Judge(Index{Rows: span(10*i, 10*i+10), Fields: []int{key}, Source: 1})
			if err != nil || v.Stale != nil || v.Unproven != nil {
				t.Fatalf("range %d: got %+v, %v", i, v, err)
			}
		}
		return prover.Work()
	}
	small, large := work(500), work(5000)
	t.Logf("steps for 500 ranges: %d; for 5,000: %d", small, large)
	if large < 2*5000 || large > 40*5000 || large > 15*small {
		t.Errorf("500 ranges took %d steps and 5,000 took %d", small, large)
	}
}
