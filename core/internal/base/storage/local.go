package storage

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"paimonidx/core/internal/base/errs"
)

// local is the machine's file system. Reads use raw descriptors, because an
// os.File costs several more system calls and allocations than a small read does.
type local struct {
	versionsMu sync.RWMutex
	versions   map[string]version // of the files opened so far

	root    string
	dirsMu  sync.Mutex
	durable map[string]bool // whether a directory's own entry is, for those that we made or synced
}

// NewLocal returns the local file system. It takes paths and file: URIs, and is a Locker.
func NewLocal() FS { return NewLocalAt("") }

// NewLocalAt is NewLocal for a table. Another writer may have made a directory below
// root and not yet synced it, so Sync takes none of those to be durable at first.
func NewLocalAt(root string) FS {
	return &local{root: root, versions: map[string]version{}, durable: map[string]bool{}}
}

func (*local) Capabilities() Capabilities {
	return Capabilities{Directories: true, CreateIfAbsent: true}
}

func (l *local) Forget(location string) {
	if path, err := LocalPath(location); err == nil {
		l.forget(path)
	}
}

// missing reports whether a system call failed because its path does not exist.
func missing(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// readError gives the failure of a read its kind.
func readError(path string, err error) error {
	if missing(err) {
		return errs.NotFound("%s does not exist", path)
	}
	return ioError("read", path, err)
}

func ioError(verb, path string, err error) error {
	if detailed, ok := errors.AsType[*os.PathError](err); ok {
		err = detailed.Err
	}
	return errs.Storage("cannot %s %s: %w", verb, path, err)
}

// begin is the first step of each operation: it checks ctx and resolves a URI.
func begin(ctx context.Context, location string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return LocalPath(location)
}

// uninterrupted repeats a system call that a signal cut short. The host process
// may have installed handlers without SA_RESTART.
func uninterrupted[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); !errors.Is(err, unix.EINTR) {
			return result, err
		}
	}
}

// openForReading does not block, so that a named pipe in a file's place cannot hang the caller.
func openForReading(path string) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0) })
}

func stat(path string) (unix.Stat_t, error) {
	return uninterrupted(func() (info unix.Stat_t, err error) {
		err = unix.Stat(path, &info)
		return info, err
	})
}

func (*local) ReadFile(ctx context.Context, location string) ([]byte, error) {
	path, err := begin(ctx, location)
	if err != nil {
		return nil, err
	}
	fd, err := openForReading(path)
	if err != nil {
		return nil, readError(path, err)
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 1024)
	for {
		data = slices.Grow(data, 1)
		n, err := uninterrupted(func() (int, error) { return unix.Pread(fd, data[len(data):cap(data)], int64(len(data))) })
		if err != nil {
			return nil, readError(path, err)
		}
		if n == 0 {
			CounterOf(ctx).Add(len(data))
			return data, nil
		}
		data = data[:len(data)+n]
	}
}

func (*local) Exists(ctx context.Context, location string) (bool, error) {
	path, err := begin(ctx, location)
	if err != nil {
		return false, err
	}
	info, err := stat(path)
	if err != nil && !missing(err) {
		return false, ioError("look for", path, err)
	}
	return err == nil && info.Mode&unix.S_IFMT != unix.S_IFDIR, nil
}

func (*local) List(ctx context.Context, location string) ([]Entry, error) {
	dir, err := begin(ctx, location)
	if err != nil {
		return nil, err
	}
	found, err := os.ReadDir(dir)
	if err != nil && !missing(err) {
		return nil, ioError("list", dir, err)
	}
	entries := make([]Entry, 0, len(found))
	for _, e := range found {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		info, err := stat(dir + "/" + e.Name())
		if missing(err) {
			continue // removed since the listing, or a dangling link
		}
		if err != nil {
			return nil, ioError("list", dir, err)
		}
		entries = append(entries, Entry{
			Name: e.Name(), Dir: info.Mode&unix.S_IFMT == unix.S_IFDIR,
			Size: info.Size, Modified: time.Unix(info.Mtim.Unix()),
		})
	}
	return entries, nil
}

func (l *local) Remove(ctx context.Context, location string) error {
	path, err := begin(ctx, location)
	if err != nil {
		return err
	}
	l.forget(path)
	if err := os.Remove(path); err != nil && !missing(err) {
		return ioError("remove", path, err)
	}
	return nil
}

// Lock polls, because a blocking flock can be neither timed out nor cancelled.
func (*local) Lock(ctx context.Context, location string, exclusive bool, wait time.Duration) (unlock func()) {
	dir, err := begin(ctx, location)
	if err != nil {
		return func() {}
	}
	fd, err := openForReading(dir)
	if err != nil {
		return func() {}
	}
	mode := unix.LOCK_SH
	if exclusive {
		mode = unix.LOCK_EX
	}
	deadline := time.Now().Add(wait)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		busy := errors.Is(unix.Flock(fd, mode|unix.LOCK_NB), unix.EWOULDBLOCK)
		if !busy || ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
		time.Sleep(pause)
	}
	return sync.OnceFunc(func() {
		// Closing alone would leave the lock with any child forked meanwhile.
		_ = unix.Flock(fd, unix.LOCK_UN)
		_ = unix.Close(fd)
	})
}
