package storage_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

var must, wantKind = storagetest.Must, storagetest.WantKind

func TestLocal(t *testing.T) {
	for _, prefix := range []string{"", "file:", "file://"} {
		storagetest.Run(t, storage.NewLocal(), prefix+t.TempDir())
	}
}

func TestLocalRefusesOtherStoresAndOverwriting(t *testing.T) {
	fs, path := storage.NewLocal(), t.TempDir()+"/file"
	_, err := fs.Open(t.Context(), "oss://bucket/file", -1)
	wantKind(t, err, errs.ErrUnsupported)
	must(t, storage.WriteFile(t.Context(), fs, path, nil))
	wantKind(t, storage.WriteFile(t.Context(), fs, path, nil), errs.ErrAlreadyExists)
	wantKind(t, storage.WriteFile(t.Context(), fs, path+"/below", nil), errs.ErrStorage)
}

func TestLocalFileChangedBehindOurBack(t *testing.T) {
	fs, path := storage.NewLocal(), t.TempDir()+"/file"
	must(t, os.WriteFile(path, []byte("long"), 0o600))
	old, err := fs.Open(t.Context(), path, 4)
	must(t, err)
	must(t, os.Truncate(path, 2))
	wantKind(t, old.ReadAt(make([]byte, 4), 0), errs.ErrCorrupt)
	old.Close()
	wantKind(t, old.ReadAt(make([]byte, 1), 0), errs.ErrStorage)
	current, err := fs.Open(t.Context(), path, 2)
	must(t, err)
	if current.ID() == old.ID() {
		t.Error("two versions share an id")
	}
}

func TestLocalLock(t *testing.T) {
	dir, locker := t.TempDir(), storage.NewLocal().(storage.Locker)
	blocks := func(mode int) bool {
		rival, err := os.Open(dir)
		must(t, err)
		defer rival.Close()
		return errors.Is(unix.Flock(int(rival.Fd()), mode|unix.LOCK_NB), unix.EWOULDBLOCK)
	}
	for _, exclusive := range []bool{false, true} {
		unlock := locker.Lock(t.Context(), dir, exclusive, time.Minute)
		locker.Lock(t.Context(), dir, true, time.Millisecond)() // gives up, and leaves the lock with its holder
		if blocks(unix.LOCK_SH) != exclusive || !blocks(unix.LOCK_EX) {
			t.Errorf("exclusive %t: the lock is not held so", exclusive)
		}
		if unlock(); blocks(unix.LOCK_EX) {
			t.Error("the lock outlives unlock")
		}
	}
}

func TestFreshSeesWhatTheStoreRemembersWrongly(t *testing.T) {
	fs, path := storage.NewLocal(), t.TempDir()+"/file"
	must(t, os.WriteFile(path, []byte("long"), 0o600))
	_, err := storagetest.ReadAll(t.Context(), fs, "file:"+path, 4)
	must(t, err)
	must(t, os.WriteFile(path, []byte("longer"), 0o600))
	_, err = storage.Fresh(fs).Open(t.Context(), "file:"+path, 4)
	wantKind(t, err, errs.ErrCorrupt)
}
