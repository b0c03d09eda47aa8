package storage

import (
	"context"
	"math/rand/v2"
	"sync"
)

// Fresh returns fs as if the process had never read it. Each file is inspected anew when it
// is first opened, and has a new ID, so that nothing cached can hide damage done since.
func Fresh(fs FS) FS { return &fresh{FS: fs, salt: rand.Uint64(), opened: map[string]bool{}} }

type fresh struct {
	FS
	salt uint64

	mu     sync.Mutex
	opened map[string]bool
}

func (f *fresh) Open(ctx context.Context, path string, size int64) (File, error) {
	f.mu.Lock()
	if !f.opened[path] {
		f.opened[path] = true
		f.Forget(path)
	}
	f.mu.Unlock()
	file, err := f.FS.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	return freshFile{file, file.ID() ^ f.salt}, nil
}

type freshFile struct {
	File
	id uint64
}

func (f freshFile) ID() uint64 { return f.id }
