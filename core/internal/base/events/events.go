// Package events tells the host what the library does besides what a call returns:
// retries, upkeep, and failures that cost only speed. No event holds a secret or a row's values.
package events

import (
	"log/slog"
	"sync/atomic"
)

var (
	chosen  atomic.Pointer[slog.Logger]
	discard = slog.New(slog.DiscardHandler)
)

// SetLogger sends the process's events to logger, or with nil to nowhere.
func SetLogger(logger *slog.Logger) { chosen.Store(logger) }

// Log returns the logger to report an event to.
func Log() *slog.Logger {
	if logger := chosen.Load(); logger != nil {
		return logger
	}
	return discard
}
