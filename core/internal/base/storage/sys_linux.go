package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// dropPages takes the pages before end out of the page cache, as far as they have reached the disk.
func dropPages(file *os.File, end int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, end, unix.FADV_DONTNEED)
}

// startWriteBack is only a hint; a failure of the disk shows in Sync.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
