package diskcache

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

// distant is a local store that passes for a remote one, and counts its reads.
type distant struct {
	storage.FS
	reads *storage.Counter
}

func (distant) Origin() string { return "far away" }

func (d distant) Open(ctx context.Context, path string, size int64) (storage.File, error) {
	return d.FS.Open(storage.WithCounter(ctx, d.reads), path, size)
}

type fixture struct {
	*testing.T
	distant
	root, dir string
}

func newFixture(t *testing.T) *fixture {
	root := t.TempDir()
	return &fixture{t, distant{storage.NewLocalAt(root), new(storage.Counter)}, root, t.TempDir()}
}

func (f *fixture) wrap(limit int64) storage.FS {
	fs, err := Wrap(f.distant, f.root, f.dir, limit)
	storagetest.Must(f.T, err)
	return fs
}

func (f *fixture) write(name string, size int) (path string, data []byte) {
	path, data = f.root+"/"+name, storagetest.Noise(size)
	storagetest.Must(f.T, storage.WriteFile(f.Context(), f.FS, path, data))
	return path, data
}

// expect reads a range, and returns how often that asked the store.
func (f *fixture) expect(fs storage.FS, path string, data []byte, start, end int) int64 {
	f.Helper()
	file, err := fs.Open(f.Context(), path, int64(len(data)))
	storagetest.Must(f.T, err)
	defer file.Close()
	got, before := make([]byte, end-start), f.reads.Reads.Load()
	storagetest.Must(f.T, file.ReadAt(got, int64(start)))
	if !bytes.Equal(got, data[start:end]) {
		f.Fatalf("bytes %d to %d are wrong", start, end)
	}
	return f.reads.Reads.Load() - before
}

func (f *fixture) cachedFiles() []string {
	files, _ := filepath.Glob(f.dir + "/*/*/*")
	return files
}

func TestARangeIsFetchedOnceWhateverBefallsTheCache(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	path, data := f.write("a", 3*slotsAtOnce*blockSize+17)
	for range 300 {
		start := random.IntN(len(data))
		end := min(start+random.IntN(1<<random.IntN(20)), len(data))
		f.expect(f.wrap(1<<30), path, data, start, end)
		if n := f.expect(f.wrap(1<<30), path, data, start, end); n != 0 {
			t.Fatalf("bytes %d to %d were fetched again", start, end)
		}
		file := f.cachedFiles()[0]
		stored, err := os.ReadFile(file)
		storagetest.Must(t, err)
		switch at := random.IntN(len(stored) + 1); random.IntN(8) {
		case 0:
			storagetest.Must(t, os.RemoveAll(f.dir))
		case 1:
			storagetest.Must(t, os.Truncate(file, int64(at)))
		case 2:
			storagetest.Must(t, os.WriteFile(file, stored[min(slotSize, len(stored)):], 0o600))
		default:
			copy(stored[at:], "damage")
			storagetest.Must(t, os.WriteFile(file, stored, 0o600))
		}
	}
}

func TestTheCacheStaysWithinItsLimit(t *testing.T) {
	const limit = 1 << 20
	f := newFixture(t)
	fs := f.wrap(limit)
	for i := range 40 {
		path, data := f.write(strconv.Itoa(i), 100_000)
		if f.expect(fs, path, data, 0, len(data))+f.expect(fs, path, data, 0, len(data)) != 1 {
			t.Fatalf("file %d was not cached", i)
		}
		var total int64
		for _, file := range f.cachedFiles() {
			info, err := os.Stat(file)
			storagetest.Must(t, err)
			total += 512 * info.Sys().(*syscall.Stat_t).Blocks
		}
		if total > limit {
			t.Fatalf("the cache holds %d bytes", total)
		}
	}
}

func TestRemovedFilesLeaveTheCache(t *testing.T) {
	f := newFixture(t)
	fs := f.wrap(1 << 30)
	for i, remove := range []func(path string) error{
		func(path string) error { return fs.Remove(t.Context(), path) },
		func(path string) error { fs.Forget(path); return nil },
		func(string) error { return Erase(fs) },
	} {
		path, data := f.write(strconv.Itoa(i), 100)
		f.expect(fs, path, data, 0, 100)
		if storagetest.Must(t, remove(path)); f.cachedFiles() != nil {
			t.Errorf("removal %d left %v", i, f.cachedFiles())
		}
	}
}
