package storage

import (
	"context"
	"sync/atomic"
)

// Counter adds up the reads of files opened under one context.
type Counter struct {
	Reads, Bytes atomic.Int64
}

type counterKey struct{}

// WithCounter returns a context whose file reads are added to c.
func WithCounter(ctx context.Context, c *Counter) context.Context {
	return context.WithValue(ctx, counterKey{}, c)
}

func counterOf(ctx context.Context) *Counter {
	c, _ := ctx.Value(counterKey{}).(*Counter)
	return c
}

func (c *Counter) add(bytes int) {
	if c != nil {
		c.Reads.Add(1)
		c.Bytes.Add(int64(bytes))
	}
}
