package hostlimit

import "unsafe"

const rlimitNofile = 8

// macOS has no stable system calls, so this goes through libSystem. OpenFiles is a global, and so never moves.
func readOpenFiles() {
	_, _, _ = rawSyscall(getrlimitAddress, rlimitNofile, uintptr(unsafe.Pointer(&OpenFiles)), 0)
}

// getrlimitAddress is set in read_darwin.s.
var getrlimitAddress uintptr

//go:cgo_import_dynamic libc_getrlimit getrlimit "/usr/lib/libSystem.B.dylib"

// Package syscall keeps this name and signature stable for golang.org/x/sys.
//
//go:linkname rawSyscall syscall.rawSyscall
func rawSyscall(function, a1, a2, a3 uintptr) (r1, r2, errno uintptr)
