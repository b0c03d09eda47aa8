package commit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"paimonidx/core/internal/base/storage"
)

// Staging is the files of a write that is not yet committed. It is safe for concurrent use.
type Staging struct {
	fs storage.FS

	mu    sync.Mutex
	files map[string]bool // by path: whether it is synced
	dirs  map[string]bool // of every file that was ever staged
}

// NewStaging returns an empty Staging.
func NewStaging(fs storage.FS) *Staging {
	return &Staging{fs: fs, files: map[string]bool{}, dirs: map[string]bool{}}
}

// Add records a file that is about to be created, and returns its path. By the commit it must be finished or dropped.
func (s *Staging) Add(path string) string {
	dir, _ := split(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path], s.dirs[dir] = false, true
	return path
}

// Paths returns the staged files.
func (s *Staging) Paths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.files))
}

// Drop removes staged files now. It leaves alone any path that is not staged, or that a commit has taken.
func (s *Staging) Drop(ctx context.Context, paths ...string) {
	var staged []string
	s.mu.Lock()
	for _, path := range paths {
		if _, ok := s.files[path]; ok {
			delete(s.files, path)
			staged = append(staged, path)
		}
	}
	s.mu.Unlock()
	s.remove(ctx, staged)
}

// Discard removes the files that no commit has taken, and the directories that this leaves
// empty. It works under a cancelled context. A commit whose outcome is unknown takes its files too.
func (s *Staging) Discard(ctx context.Context) {
	taken := s.take()
	s.remove(ctx, slices.Collect(maps.Keys(taken.files)))
	if !s.fs.Capabilities().Directories {
		return
	}
	for dir := range taken.dirs {
		for isMadeOnDemand(dir) && s.fs.Remove(context.WithoutCancel(ctx), dir) == nil {
			dir, _ = split(dir)
		}
	}
}

// remove does its best: what stays behind is an orphan, which harms nothing.
func (s *Staging) remove(ctx context.Context, paths []string) {
	if len(paths) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_ = storage.RemoveAll(ctx, s.fs, paths)
}

// isMadeOnDemand reports whether dir is one that a writer creates along with its first file.
func isMadeOnDemand(dir string) bool {
	_, name := split(dir)
	return name == "index" || name == "manifest" || strings.HasPrefix(name, "bucket-") || strings.Contains(name, "=")
}

func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

// stagedNames returns the file names of the staged paths.
func stagedNames(staged []*Staging) map[string]bool {
	names := map[string]bool{}
	for _, s := range staged {
		s.mu.Lock()
		for path := range s.files {
			_, name := split(path)
			names[name] = true
		}
		s.mu.Unlock()
	}
	return names
}

// syncAll makes staged files durable together. A retry does not sync a file again.
func syncAll(ctx context.Context, fs storage.FS, staged []*Staging) error {
	paths := make([][]string, len(staged))
	for i, s := range staged {
		paths[i] = s.unsynced()
	}
	if err := fs.Sync(ctx, slices.Concat(paths...)); err != nil {
		return err
	}
	for i, s := range staged {
		s.mu.Lock()
		for _, path := range paths[i] {
			if _, ok := s.files[path]; ok {
				s.files[path] = true
			}
		}
		s.mu.Unlock()
	}
	return nil
}

func (s *Staging) unsynced() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var paths []string
	for path, synced := range s.files {
		if !synced {
			paths = append(paths, path)
		}
	}
	return paths
}

// take empties s, and returns what it held.
func (s *Staging) take() *Staging {
	taken := NewStaging(s.fs)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files, taken.files = taken.files, s.files
	s.dirs, taken.dirs = taken.dirs, s.dirs
	return taken
}

// takeAll empties stagings, so that discarding them removes nothing, until giveBack is called.
func takeAll(staged []*Staging) (giveBack func()) {
	taken := make([]*Staging, len(staged))
	for i, s := range staged {
		taken[i] = s.take()
	}
	return func() {
		for i, s := range staged {
			s.mu.Lock()
			maps.Copy(s.files, taken[i].files)
			maps.Copy(s.dirs, taken[i].dirs)
			s.mu.Unlock()
		}
	}
}
