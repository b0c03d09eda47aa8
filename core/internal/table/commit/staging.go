package commit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"paimonidx/core/internal/base/par"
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
	workers := 1
	if s.fs.Capabilities().HighLatency {
		workers = 16
	}
	_ = par.EachOn(ctx, workers, len(paths), func(i int) error {
		_ = s.fs.Remove(ctx, paths[i])
		return nil
	})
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

// names returns the file names of the staged paths.
func (s *Staging) names() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := make(map[string]bool, len(s.files))
	for path := range s.files {
		_, name := split(path)
		names[name] = true
	}
	return names
}

// syncWith makes the files of s and of manifests durable together. A retry does not sync a file again.
func (s *Staging) syncWith(ctx context.Context, manifests *Staging) error {
	own := s.unsynced()
	if err := s.fs.Sync(ctx, append(manifests.unsynced(), own...)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range own {
		if _, ok := s.files[path]; ok {
			s.files[path] = true
		}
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

// restore undoes take.
func (s *Staging) restore(taken *Staging) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.files, taken.files)
	maps.Copy(s.dirs, taken.dirs)
}
