// Package hostlimit reads the process's limit on open files before package syscall raises it.
//
// Go initialises packages in the order of their paths, as far as imports allow. This one comes
// before syscall only while it imports nothing that needs initialising, and does not use cgo.
// A C constructor would be too early: Go starts on a thread of its own, and by then the
// host's main function may have set another limit.
package hostlimit

// Limit has the layout of syscall.Rlimit.
type Limit struct{ Cur, Max uint64 }

// OpenFiles is the limit that the host had set, or zero if it could not be read.
var OpenFiles Limit

func init() { readOpenFiles() }
