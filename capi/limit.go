package main

import (
	"syscall"

	"paimonidx/capi/internal/hostlimit"
)

// As Go starts, it raises the soft limit on open files. A library must not: the host's children
// inherit it, and select() fails on descriptors from 1024 up. This undoes the change before any
// call runs, unless the host has set another limit since.
func init() {
	var now syscall.Rlimit
	host := syscall.Rlimit(hostlimit.OpenFiles)
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &now) == nil && now.Max == host.Max && now.Cur == raisedLimit(now.Max) {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &host) // lowering a soft limit cannot fail
	}
}
