package spill

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var bigint = &types.Type{Kind: types.BigInt}

func batch(values ...int64) vec.Batch {
	return vec.Batch{Len: len(values), Columns: []*vec.Vector{vec.Of(bigint, values)}}
}

func TestBucketsKeepTheirOrderAtAnyLimit(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, limit := range []int64{1, 1000, 1 << 30} {
		s := New([]*types.Type{bigint}, limit)
		want := map[int64][]int64{}
		for i := range int64(300) {
			want[i%7] = append(want[i%7], i, -i)
			if err := s.Add(i%7, batch(i, -i)); err != nil {
				t.Fatal(err)
			}
		}
		if spilled := s.file.Used(); spilled != (limit < 1<<30) {
			t.Errorf("limit %d: spilled is %v", limit, spilled)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("the spill file has a name: %v", left)
		}
		if got := slices.Concat(s.Runs()...); !slices.Equal(got, []int64{0, 1, 2, 3, 4, 5, 6}) {
			t.Errorf("limit %d: the runs list %v", limit, got)
		}
		for number, values := range want {
			b, err := s.Load(number)
			if err != nil || !slices.Equal(vec.Values[int64](b.Columns[0]), values) {
				t.Errorf("limit %d: bucket %d differs (%v)", limit, number, err)
			}
		}
		s.Close()
	}
}

func TestUnusableDirectoryIsAStorageError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	if err := New([]*types.Type{bigint}, 1).Add(0, batch(1)); !errors.Is(err, errs.ErrStorage) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentAppendsKeepTheirPlaces(t *testing.T) {
	var f File
	defer f.Close()
	err := par.EachOn(t.Context(), 8, 200, func(i int) error {
		want, got := bytes.Repeat([]byte{byte(i)}, 1+37*i), make([]byte, 1+37*i)
		offset, err := f.Append(want)
		if err == nil {
			err = f.ReadAt(got, offset)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("piece %d differs", i)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
