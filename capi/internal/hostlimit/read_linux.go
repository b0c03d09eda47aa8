package hostlimit

import _ "unsafe" // for go:linkname

const rlimitNofile = 7

func readOpenFiles() { _ = prlimit(0, rlimitNofile, nil, &OpenFiles) }

// Package syscall keeps this name and signature stable for golang.org/x/sys.
//
//go:linkname prlimit syscall.prlimit
func prlimit(pid, resource int, set, old *Limit) error
