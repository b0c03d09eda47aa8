package main

// raisedLimit is the soft limit on open files that Go sets under a hard one.
func raisedLimit(hard uint64) uint64 { return hard - 1 }
