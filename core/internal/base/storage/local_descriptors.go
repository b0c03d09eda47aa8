package storage

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A lookup or a partitioned write can have thousands of files open, and the limit on descriptors
// belongs to the host process. Open files therefore keep at most a quarter of that limit between
// them. The others open a descriptor for each read or write, which costs about two microseconds.
const (
	limitDivisor = 4
	// alwaysKept descriptors are granted without a system call to read the limit.
	alwaysKept = 16
)

var keptDescriptors atomic.Int64

// reserveDescriptor reports whether a file may keep its descriptor. If so, it must call releaseDescriptor.
func reserveDescriptor() bool {
	kept := keptDescriptors.Add(1)
	if kept <= alwaysKept {
		return true
	}
	var limit unix.Rlimit // read each time, since the host may change it
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(kept) <= limit.Cur/limitDivisor {
		return true
	}
	releaseDescriptor()
	return false
}

func releaseDescriptor() { keptDescriptors.Add(-1) }
