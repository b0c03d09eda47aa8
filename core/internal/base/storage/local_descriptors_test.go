package storage

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMoreFilesAreOpenThanTheProcessHasDescriptors(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var limit unix.Rlimit
	check(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	check(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 128, Max: limit.Max}))
	defer func() { check(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	fs, dir, keptBefore := NewLocal(), t.TempDir(), keptDescriptors.Load()
	path := func(i int) string { return fmt.Sprintf("%s/%d", dir, i) }

	var err error
	writers := make([]Writer, 300)
	for i := range writers {
		writers[i], err = fs.Create(t.Context(), path(i))
		check(err)
	}
	for range 2 {
		for i, w := range writers {
			_, err := fmt.Fprintf(w, "%03d", i)
			check(err)
		}
	}
	files := make([]File, len(writers)-1)
	for i := range files {
		check(writers[i].Close())
		files[i], err = fs.Open(t.Context(), path(i), 6)
		check(err)
	}
	writers[len(files)].Abort()
	if _, err := os.Stat(path(len(files))); err == nil {
		t.Error("an aborted file is left")
	}
	for offset := range int64(2) {
		for i, f := range files {
			got := make([]byte, 3)
			if check(f.ReadAt(got, 3*offset)); string(got) != fmt.Sprintf("%03d", i) {
				t.Fatalf("file %d holds %q", i, got)
			}
		}
	}
	for _, f := range files {
		if f.Close(); f.ReadAt(make([]byte, 1), 0) == nil {
			t.Fatal("a closed file was read")
		}
	}
	if kept := keptDescriptors.Load(); kept != keptBefore {
		t.Errorf("%d descriptors are still reserved", kept-keptBefore)
	}
}
