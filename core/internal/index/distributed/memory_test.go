package distributed_test

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"path"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// memoryFS keeps every path in a map, so that no fuzzed location reaches a disk or a host.
type memoryFS struct {
	mu    sync.Mutex
	files map[string]*memoryFile
}

type memoryFile struct {
	path string
	id   uint64
	data []byte
}

func (m *memoryFS) clone() *memoryFS { return &memoryFS{files: maps.Clone(m.files)} }

func (m *memoryFS) find(path string) (*memoryFile, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.files[path]; f != nil {
		return f, nil
	}
	return nil, errs.NotFound("%s does not exist", path)
}

func (m *memoryFS) put(path string, data []byte, replace bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[path] != nil && !replace {
		return errs.AlreadyExists("%s exists", path)
	}
	m.files[path] = &memoryFile{path, rand.Uint64(), bytes.Clone(data)}
	return nil
}

func (m *memoryFS) Open(_ context.Context, path string, size int64) (storage.File, error) {
	f, err := m.find(path)
	if err != nil {
		return nil, err
	}
	return f, storage.CheckSize(path, f.Size(), size)
}

func (m *memoryFS) ReadFile(_ context.Context, path string) ([]byte, error) {
	f, err := m.find(path)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(f.data), nil
}

func (m *memoryFS) Exists(_ context.Context, path string) (bool, error) {
	f, _ := m.find(path)
	return f != nil, nil
}

func (m *memoryFS) List(_ context.Context, dir string) (entries []storage.Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.files {
		if path.Dir(f.path) == dir {
			entries = append(entries, storage.Entry{Name: path.Base(f.path), Size: f.Size()})
		}
	}
	return entries, nil
}

func (m *memoryFS) Create(_ context.Context, path string) (storage.Writer, error) {
	return &memoryWriter{fs: m, path: path}, nil
}

func (m *memoryFS) Publish(_ context.Context, path string, data []byte) error {
	return m.put(path, data, false)
}

func (m *memoryFS) Replace(_ context.Context, path string, data []byte) error {
	return m.put(path, data, true)
}

func (m *memoryFS) Remove(_ context.Context, path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, path)
	return nil
}

func (*memoryFS) Sync(context.Context, []string) error { return nil }
func (*memoryFS) Forget(string)                        {}

func (*memoryFS) Capabilities() storage.Capabilities {
	return storage.Capabilities{CreateIfAbsent: true}
}

func (f *memoryFile) Path() string { return f.path }
func (f *memoryFile) Size() int64  { return int64(len(f.data)) }
func (f *memoryFile) ID() uint64   { return f.id }
func (f *memoryFile) Close()       {}

func (f *memoryFile) ReadAt(p []byte, offset int64) error {
	err := storage.CheckRange(f, offset, len(p))
	if err == nil {
		copy(p, f.data[offset:])
	}
	return err
}

type memoryWriter struct {
	bytes.Buffer
	fs   *memoryFS
	path string
}

func (w *memoryWriter) Close() error { return w.fs.put(w.path, w.Bytes(), false) }
func (w *memoryWriter) Abort()       {}
