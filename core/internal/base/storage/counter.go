package storage

import (
	"context"
	"sync/atomic"
)

// Counter adds up the reads of files opened under one context.
type Counter struct {
	Reads, Bytes atomic.Int64
}

// Total counts the reads of the whole process.
var Total Counter

type counterKey struct{}

// WithCounter returns a context whose file reads are added to c.
func WithCounter(ctx context.Context, c *Counter) context.Context {
	return context.WithValue(ctx, counterKey{}, c)
}

// CounterOf returns the counter of ctx, or nil.
func CounterOf(ctx context.Context) *Counter {
	c, _ := ctx.Value(counterKey{}).(*Counter)
	return c
}

// Add counts one read, in c (which may be nil) and in Total.
func (c *Counter) Add(bytes int) {
	Total.Reads.Add(1)
	Total.Bytes.Add(int64(bytes))
	if c != nil {
		c.Reads.Add(1)
		c.Bytes.Add(int64(bytes))
	}
}
