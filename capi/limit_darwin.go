package main

import "syscall"

// raisedLimit is the soft limit on open files that Go sets under a hard one, which is often infinite.
func raisedLimit(hard uint64) uint64 {
	if most, err := syscall.SysctlUint32("kern.maxfilesperproc"); err == nil {
		return min(hard-1, uint64(most))
	}
	return hard - 1
}
