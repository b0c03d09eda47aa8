package view

import (
	"runtime"
	"testing"
	"time"

	"paimonidx/core/internal/base/cache"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/types"
)

func TestMemoryLimitBoundsTheCacheWhileItsTableLives(t *testing.T) {
	const share = 16 << 20
	fill := func() int64 {
		for part := range int64(64) {
			cache.Put(cache.Key{Part: part}, part, 1<<20)
		}
		return cache.Size()
	}
	fields := []types.Field{{Name: "id", Type: &types.Type{Kind: types.BigInt}}}
	schema, err := meta.NewSchema(fields, 0, nil, nil, map[string]string{"memory_limit": "128 MB"})
	if err != nil {
		t.Fatal(err)
	}
	l, err := NewLayout(nil, schema)
	if size := fill(); err != nil || size > share || size < share/2 {
		t.Errorf("the cache holds %d bytes: %v", size, err)
	}
	runtime.KeepAlive(l)
	for tries := 0; fill() <= share; tries++ {
		if tries == 1000 {
			t.Fatal("the bound outlives the table")
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}
