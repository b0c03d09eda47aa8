package cache

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"paimonidx/core/internal/base/par"
)

// holdOnly empties the cache, and leaves room for that many values of size zero.
func holdOnly(t *testing.T, values int64) {
	old := SetLimit(0)
	SetLimit(values * entryOverhead)
	t.Cleanup(func() { SetLimit(old) })
}

func TestTypesDoNotCollideAndTheFirstValueStays(t *testing.T) {
	holdOnly(t, 10)
	key := Key{File: 1, Part: 2}
	Put(key, 1, 0)
	Put(key, 2, 0)
	Put(key, "text", 0)
	n, _ := Get[int](key)
	s, _ := Get[string](key)
	if _, found := Get[bool](key); n != 1 || s != "text" || found || Size() != 2*entryOverhead {
		t.Errorf("got %d, %q, %t in %d bytes", n, s, found, Size())
	}
}

func TestEvictionSparesWhatWasRead(t *testing.T) {
	holdOnly(t, 2)
	Put(Key{Part: 0}, 0, 0)
	Put(Key{Part: 1}, 1, 0)
	Get[int](Key{Part: 0})
	Put(Key{Part: 2}, 2, 0)
	Put(Key{Part: 3}, 3, 1<<20)
	for part, want := range []bool{true, false, true, false} {
		if _, found := Get[int](Key{Part: int64(part)}); found != want {
			t.Errorf("part %d: found is %t", part, found)
		}
	}
	if SetLimit(0); Size() != 0 {
		t.Errorf("%d bytes outlive a zero limit", Size())
	}
}

func TestLoadCachesOnlySuccess(t *testing.T) {
	holdOnly(t, 2)
	if _, err := Load(Key{}, func() (int, int64, error) { return 1, 0, io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	for _, loaded := range []int{2, 3} {
		if n, err := Load(Key{}, func() (int, int64, error) { return loaded, 0, nil }); n != 2 || err != nil {
			t.Errorf("got %d, %v", n, err)
		}
	}
}

func TestConcurrentUseStaysRightAndWithinTheLimit(t *testing.T) {
	holdOnly(t, 16)
	err := par.EachOn(t.Context(), 8, 5000, func(i int) error {
		part := int64(i * i % 61)
		got, _ := Load(Key{Part: part}, func() (int64, int64, error) { return part, part, nil })
		if size := Size(); got != part || size > 16*entryOverhead {
			return fmt.Errorf("got %d for %d, with %d bytes held", got, part, size)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
