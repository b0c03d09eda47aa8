// Package datafiletest has what the tests of every format ask of its reader.
package datafiletest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

// Open is the function of a format that opens a file.
type Open func(ctx context.Context, fs storage.FS, path string, size int64) (datafile.Reader, error)

// Store holds one file, which has a fresh identity each time it is opened.
type Store struct {
	storage.FS
	Content         []byte
	Remote          bool
	Requests, Bytes atomic.Int64
}

// Name is the path of the file in a Store.
const Name = "the-file"

var opened atomic.Uint64

// Open implements storage.FS.
func (s *Store) Open(context.Context, string, int64) (storage.File, error) {
	return file{s, opened.Add(1)}, nil
}

// Capabilities implements storage.FS.
func (s *Store) Capabilities() storage.Capabilities {
	return storage.Capabilities{HighLatency: s.Remote}
}

type file struct {
	store *Store
	id    uint64
}

func (file) Path() string  { return Name }
func (f file) Size() int64 { return int64(len(f.store.Content)) }
func (f file) ID() uint64  { return f.id }
func (file) Close()        {}

// ReadAt panics beyond the end, which the reader must have ruled out.
func (f file) ReadAt(p []byte, offset int64) error {
	f.store.Requests.Add(1)
	f.store.Bytes.Add(int64(copy(p, f.store.Content[offset:offset+int64(len(p)):len(f.store.Content)])))
	return nil
}

// Reader opens the file, and fails the test if it cannot.
func (s *Store) Reader(t testing.TB, open Open) datafile.Reader {
	t.Helper()
	r, err := open(t.Context(), s, "", -1)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Columns names the columns of a batch c0, c1 and so on.
func Columns(b vec.Batch) []datafile.Column {
	columns := make([]datafile.Column, len(b.Columns))
	for i, v := range b.Columns {
		columns[i] = datafile.Column{Name: "c" + strconv.Itoa(i), Type: v.Type}
	}
	return columns
}

// RandomPicks returns about that share of the numbers below n.
func RandomPicks(r *rand.Rand, n int, share float64) []int32 {
	picks := []int32{}
	for i := range int32(n) {
		if r.Float64() < share {
			picks = append(picks, i)
		}
	}
	return picks
}

// ExpectSame fails the test at the first row in which two vectors differ.
func ExpectSame(t *testing.T, what string, got, want *vec.Vector) {
	t.Helper()
	if got.Len != want.Len {
		t.Fatalf("%s: %v has %d rows, want %d", what, want.Type, got.Len, want.Len)
	}
	differ := make([]bool, got.Len)
	if vec.Differ(got, want, differ) {
		row := slices.Index(differ, true)
		t.Fatalf("%s: row %d of %v is %s, want %s", what, row, want.Type, vectest.Row(got, row), vectest.Row(want, row))
	}
}

// ExpectContent reads the whole file, a range, and picks from sparse to dense.
func ExpectContent(t *testing.T, r *rand.Rand, file datafile.Reader, columns []datafile.Column, want vec.Batch) {
	t.Helper()
	start := r.IntN(want.Len + 1)
	end := start + r.IntN(want.Len-start+1)
	for _, rows := range []datafile.Rows{
		{Start: int64(start), End: int64(end)},
		{End: int64(want.Len), Picks: RandomPicks(r, want.Len, 3/float64(want.Len))},
		{End: int64(want.Len)},
		{Start: int64(start), End: int64(want.Len), Picks: RandomPicks(r, want.Len-start, 0.02)},
		{Start: int64(start), End: int64(end), Picks: RandomPicks(r, end-start, 0.7)},
	} {
		a := vec.NewArena(vectest.Dirty{GoAllocator: memory.NewGoAllocator()})
		got, err := file.Read(a, columns, rows)
		expected := want.Slice(int(rows.Start), int(rows.End))
		if err == nil && rows.Picks != nil {
			expected, err = vec.TakeBatch(nil, expected, rows.Picks)
		}
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range got {
			ExpectSame(t, fmt.Sprintf("%d rows from %d", rows.Len(), rows.Start), v, expected.Columns[i])
			expectZeroUnderNulls(t, v)
		}
	}
}

func expectZeroUnderNulls(t *testing.T, v *vec.Vector) {
	width := v.Type.Width()
	for i, null := range v.Nulls {
		if null && bytes.Count(v.Data[i*width:(i+1)*width], []byte{0}) != width {
			t.Fatalf("row %d of %v has stale memory under its NULL", i, v.Type)
		}
	}
}
