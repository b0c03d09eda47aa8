package diskcache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"paimonidx/core/internal/base/events"
)

// space keeps one directory within its limit. A process measures the directory, makes room for a share
// of the limit, and writes that much before it measures again. So several can pass the limit by a share each.
type space struct {
	dir   string
	limit int64

	mu     sync.Mutex
	room   int64 // what this process may yet write
	used   map[uint64]bool
	usedAt time.Time // when used was emptied
	warned sync.Once
}

const shares = 16

type spaceKey struct {
	dir   string
	limit int64
}

var spaces sync.Map

func spaceAt(dir string, limit int64) *space {
	s, _ := spaces.LoadOrStore(spaceKey{dir, limit}, &space{dir: dir, limit: limit})
	return s.(*space)
}

func (s *space) warn(err error) {
	s.warned.Do(func() { events.Log().Warn("the disk cache cannot be written, so reads go to the store", "error", err) })
}

// firstUseOfLate reports whether a file has not been used for a while, and notes its use.
func (s *space) firstUseOfLate(id uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.usedAt) > useResolution {
		s.used, s.usedAt = map[uint64]bool{}, time.Now()
	}
	first := !s.used[id]
	s.used[id] = true
	return first
}

// reserve makes room for so many bytes, unless they would push most of the cache out.
func (s *space) reserve(bytes int64) bool {
	if bytes > s.limit/2 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if bytes > s.room {
		s.room = max(bytes, s.limit/shares)
		s.shrinkTo(s.limit - s.room)
	}
	s.room -= bytes
	return true
}

// shrinkTo removes the files that were used longest ago.
func (s *space) shrinkTo(target int64) {
	type entry struct {
		path string
		size int64
		used time.Time
	}
	var entries []entry
	var total int64
	_ = filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return nil // others may remove anything meanwhile
		}
		if info, err := d.Info(); err == nil {
			const sector = 512
			e := entry{path, max(info.Sys().(*syscall.Stat_t).Blocks*sector, slotSize), info.ModTime()}
			entries, total = append(entries, e), total+e.size
		}
		return nil
	})
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for ; total > target && len(entries) > 0; entries = entries[1:] {
		_ = os.Remove(entries[0].path)
		total -= entries[0].size
	}
}
