package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func dropPages(*os.File, int64) {}

// startWriteBack has nothing to do: macOS writes full clusters behind a sequential writer unasked.
func startWriteBack(*os.File, int64, int64) {}
