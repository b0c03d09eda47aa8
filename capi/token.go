package main

// #include "bridge.h"
import "C"

import (
	"context"
	"sync"
)

// token lets other threads cancel calls and follow their progress.
type token struct {
	ctx         context.Context
	cancel      context.CancelFunc
	mu          sync.Mutex
	done, total int64
}

var tokens = newRegistry[*token]("token")

func tokenContext(call *C.pidx_call) (context.Context, error) {
	if call.token == 0 {
		return context.Background(), nil
	}
	t, err := tokens.get(call.token)
	if err != nil {
		return nil, err
	}
	return t.ctx, nil
}

// recordProgress does nothing for a call whose token is absent or closed.
func recordProgress(handle C.uintptr_t, done, total int64) {
	if t, err := tokens.get(handle); err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.done, t.total = done, total
	}
}

//export goCreateToken
func goCreateToken(call *C.pidx_call, out *C.uintptr_t) {
	guard(call, func(context.Context) error {
		t := &token{}
		t.ctx, t.cancel = context.WithCancel(context.Background())
		*out = tokens.add(t)
		return nil
	})
}

//export goCancel
func goCancel(call *C.pidx_call) {
	with(call, tokens, func(_ context.Context, t *token) error {
		t.cancel()
		return nil
	})
}

//export goTokenProgress
func goTokenProgress(call *C.pidx_call, done, total *C.int64_t) {
	with(call, tokens, func(_ context.Context, t *token) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		*done, *total = C.int64_t(t.done), C.int64_t(t.total)
		return nil
	})
}

//export goCloseToken
func goCloseToken(call *C.pidx_call) { tokens.close(call) }
