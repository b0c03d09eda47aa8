// Package storagetest holds every store to the promises of storage.FS.
package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
)

// Run tests fs in directories under root, which is empty.
func Run(t *testing.T, fs storage.FS, root string) { RunWithName(t, fs, root, "d\x01é") }

// RunWithName is Run for a server that cannot list a control character. The odd name starts with "d".
func RunWithName(t *testing.T, fs storage.FS, root, odd string) {
	listing := func(t *testing.T, fs storage.FS, dir string) { testListing(t, fs, dir, odd) }
	for name, test := range map[string]func(*testing.T, storage.FS, string){
		"ranges": testRanges, "missing": testMissing, "listing": listing, "abort": testAbort,
		"publish": testPublish, "cancel": testCancel, "remove all": testRemoveAll, "fresh": testFresh,
	} {
		t.Run(name, func(t *testing.T) { test(t, fs, root+"/"+name) })
	}
}

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantKind fails the test unless err is of the given kind.
func WantKind(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got %v, want an error of the kind %q", err, kind)
	}
}

// Noise returns n bytes that are the same in every run.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// ReadAll opens a file that should have the given size (-1: any), and reads all of it.
func ReadAll(ctx context.Context, fs storage.FS, path string, size int64) ([]byte, error) {
	f, err := fs.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, f.Size())
	return data, f.ReadAt(data, 0)
}

func testRanges(t *testing.T, fs storage.FS, dir string) {
	var counter storage.Counter
	ctx, path, data := storage.WithCounter(t.Context(), &counter), dir+"/k=a b%2F+é?#/file", Noise(3<<20)
	Must(t, storage.WriteFile(ctx, fs, path, data))
	Must(t, fs.Sync(ctx, []string{path}))
	f, err := fs.Open(ctx, path, -1)
	Must(t, err)
	defer f.Close()
	Must(t, par.EachOn(ctx, 4, 20, func(i int) error {
		got := make([]byte, 100)
		if err := f.ReadAt(got, int64(1000*i)); err != nil || !bytes.Equal(got, data[1000*i:][:100]) {
			return errors.Join(fmt.Errorf("range %d is wrong", i), err)
		}
		return nil
	}))
	if reads, read := counter.Reads.Load(), counter.Bytes.Load(); reads != 20 || read != 2000 {
		t.Errorf("counted %d bytes in %d reads", read, reads)
	}
	Must(t, f.ReadAt(nil, f.Size()))
	WantKind(t, f.ReadAt(make([]byte, 2), f.Size()-1), errs.ErrCorrupt)
	WantKind(t, f.ReadAt(make([]byte, 2), -1), errs.ErrCorrupt)
	for _, wrong := range []int64{f.Size() - 1, f.Size() + 1} {
		_, err = ReadAll(ctx, fs, path, wrong)
		WantKind(t, err, errs.ErrCorrupt)
	}
	again, err := fs.Open(ctx, path, f.Size())
	Must(t, err)
	defer again.Close()
	if whole, err := fs.ReadFile(ctx, path); err != nil || !bytes.Equal(whole, data) || again.ID() != f.ID() {
		t.Errorf("the file reads differently a second time: %v", err)
	}
}

func testMissing(t *testing.T, fs storage.FS, dir string) {
	ctx, path := t.Context(), dir+"/file"
	Must(t, storage.WriteFile(ctx, fs, path, []byte("x")))
	_, err := ReadAll(ctx, fs, path, 1)
	Must(t, err)
	Must(t, fs.Remove(ctx, path))
	Must(t, fs.Remove(ctx, path))
	Must(t, fs.Remove(ctx, dir))
	for _, size := range []int64{-1, 1} {
		_, err = ReadAll(ctx, fs, path, size)
		WantKind(t, err, errs.ErrNotFound)
	}
	_, err = fs.ReadFile(ctx, path)
	WantKind(t, err, errs.ErrNotFound)
	if found, err := fs.Exists(ctx, path); found || err != nil {
		t.Errorf("Exists gives %t, %v", found, err)
	}
	wantListing(t, fs, dir)
}

// wantListing takes a file as "name size" and a directory as "name/", in order.
func wantListing(t *testing.T, fs storage.FS, dir string, want ...string) {
	t.Helper()
	entries, err := fs.List(t.Context(), dir)
	Must(t, err)
	var got []string
	for _, e := range entries {
		if e.Dir {
			got = append(got, e.Name+"/")
		} else if got = append(got, fmt.Sprint(e.Name, " ", e.Size)); e.Modified.Year() < 2000 {
			t.Errorf("%s was modified at %v", e.Name, e.Modified)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%s lists %q, want %q", dir, got, want)
	}
}

func testListing(t *testing.T, fs storage.FS, dir, odd string) {
	for size, name := range []string{"/a", "/b &<+%41", "/c/deep/file", "/c/file", "/" + odd + "/file", "/e", "-sibling/f"} {
		Must(t, storage.WriteFile(t.Context(), fs, dir+name, Noise(size)))
	}
	wantListing(t, fs, dir, "a 0", "b &<+%41 1", "c/", odd+"/", "e 5")
	for name, want := range map[string]bool{"/a": true, "/c": false} {
		if found, err := fs.Exists(t.Context(), dir+name); found != want || err != nil {
			t.Errorf("Exists(%s) gives %t, %v", name, found, err)
		}
	}
}

func testAbort(t *testing.T, fs storage.FS, dir string) {
	w, err := fs.Create(t.Context(), dir+"/file")
	Must(t, err)
	_, err = w.Write([]byte("half"))
	Must(t, err)
	w.Abort()
	wantListing(t, fs, dir)
}

func testPublish(t *testing.T, fs storage.FS, dir string) {
	ctx, path := t.Context(), dir+"/snapshot-1"
	if !fs.Capabilities().CreateIfAbsent {
		WantKind(t, fs.Publish(ctx, path, nil), errs.ErrUnsupported)
		wantListing(t, fs, dir)
		return
	}
	var winners, winner atomic.Int32
	Must(t, par.EachOn(ctx, 8, 8, func(i int) error {
		err := fs.Publish(ctx, path, []byte{byte(i)})
		if err == nil {
			winners.Add(1)
			winner.Store(int32(i))
		} else if !errors.Is(err, errs.ErrAlreadyExists) {
			return err
		}
		return fs.Replace(ctx, dir+"/LATEST", []byte("12"))
	}))
	data, err := fs.ReadFile(ctx, path)
	if winners.Load() != 1 || !bytes.Equal(data, []byte{byte(winner.Load())}) {
		t.Errorf("%d writers won, and the file holds %v: %v", winners.Load(), data, err)
	}
	WantKind(t, fs.Publish(ctx, path, data), errs.ErrAlreadyExists)
	wantListing(t, fs, dir, "LATEST 2", "snapshot-1 1")
}

func testCancel(t *testing.T, fs storage.FS, dir string) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, readErr := fs.ReadFile(ctx, dir+"/file")
	for _, err := range []error{
		readErr, fs.Publish(ctx, dir+"/file", nil), storage.WriteFile(ctx, fs, dir+"/file", nil),
		storage.RemoveAll(ctx, fs, []string{dir + "/a", dir + "/b"}),
	} {
		if !errors.Is(err, context.Canceled) || errs.Kind(err) != nil {
			t.Errorf("got %v", err)
		}
	}
	wantListing(t, fs, dir)
}

func testRemoveAll(t *testing.T, fs storage.FS, dir string) {
	if _, ok := fs.(storage.BatchRemover); ok != (fs.Capabilities().BatchDelete > 0) {
		t.Error("the store's capabilities and its methods disagree on batches")
	}
	// The last is what an XML encoder makes of the one before it.
	paths := []string{dir + "/a", dir + "/b &<+%41é", dir + "/c\r ", dir + "/d\x01", dir + "/d\uFFFD"}
	for _, path := range paths {
		Must(t, storage.WriteFile(t.Context(), fs, path, nil))
		_, err := ReadAll(t.Context(), fs, path, -1)
		Must(t, err)
	}
	Must(t, storage.RemoveAll(t.Context(), fs, nil))
	// A path that fails does not keep the others.
	err := storage.RemoveAll(t.Context(), fs, []string{"elsewhere://x/y", paths[0], dir + "/missing", paths[1]})
	WantKind(t, err, errs.ErrUnsupported)
	Must(t, storage.RemoveAll(t.Context(), fs, paths[2:4]))
	wantListing(t, fs, dir, "d\uFFFD 0")
	_, err = fs.Open(t.Context(), paths[0], -1)
	WantKind(t, err, errs.ErrNotFound)
}

// testFresh cannot change a file behind the store's back, so each store's own tests do that.
func testFresh(t *testing.T, fs storage.FS, dir string) {
	path, fresh := dir+"/file", storage.Fresh(fs)
	Must(t, storage.WriteFile(t.Context(), fs, path, []byte("x")))
	idIn := func(fs storage.FS) uint64 {
		f, err := fs.Open(t.Context(), path, -1)
		Must(t, err)
		defer f.Close()
		return f.ID()
	}
	before, id := idIn(fs), idIn(fresh)
	if id == before || id == idIn(storage.Fresh(fs)) || id != idIn(fresh) || before != idIn(fs) {
		t.Error("a fresh store must give a file an id of its own, and keep to it")
	}
	if data, err := ReadAll(t.Context(), fresh, path, 1); err != nil || string(data) != "x" {
		t.Errorf("got %q, %v", data, err)
	}
}
