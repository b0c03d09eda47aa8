package main

import "testing"

func TestAPanicHasAnUnknownOutcome(t *testing.T) {
	const notCommitted, unknown = 0, 2
	if got := outcomeOf(catchPanic(func() error { panic("a bug") })); got != unknown {
		t.Errorf("a panic has outcome %d", got)
	}
	if got := outcomeOf(invalid("a bad argument")); got != notCommitted {
		t.Errorf("a bad argument has outcome %d", got)
	}
}
