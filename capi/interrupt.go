package main

// #include "bridge.h"
import "C"

import (
	"context"
	"os"
	"sync"
	"syscall"
)

// interrupter cancels the main thread's calls at SIGINT. The handler in signals.c
// writes to a pipe that one goroutine waits on, so a call needs no timer or thread.
type interrupter struct {
	start sync.Once
	mu    sync.Mutex
	calls []interruptibleCall // a stack: an input stream's callback may call the library again

	notified *os.File // the handler's end of the pipe, which would be closed if it were collected
}

type interruptibleCall struct {
	seen   C.uint32_t // interrupts before it began; a late wake-up must not cancel a later call
	cancel context.CancelFunc
}

var interrupts interrupter

// interrupted reports a SIGINT that cancels the call, which its context may not show yet.
func interrupted(call *C.pidx_call) bool {
	return bool(call.interruptible) && C.pidx_interrupts() != call.interrupts
}

// watch returns a context that the next SIGINT cancels, until stop is called.
func (in *interrupter) watch(parent context.Context, call *C.pidx_call) (ctx context.Context, stop func()) {
	in.start.Do(in.listen)
	ctx, cancel := context.WithCancel(parent)
	in.mu.Lock()
	in.calls = append(in.calls, interruptibleCall{call.interrupts, cancel})
	in.mu.Unlock()
	if interrupted(call) {
		cancel()
	}
	return ctx, func() {
		in.mu.Lock()
		in.calls = in.calls[:len(in.calls)-1]
		in.mu.Unlock()
		cancel()
	}
}

func (in *interrupter) listen() {
	pipe, notified, err := os.Pipe()
	if err != nil {
		return // out of descriptors: SIGINT takes effect when the call returns
	}
	in.notified = notified
	fd := notified.Fd()
	_ = syscall.SetNonblock(int(fd), true) // fails only for a bad descriptor; a handler must never wait
	C.pidx_notify_interrupts(C.int(fd))
	go func() {
		for wakeUps := make([]byte, 64); ; {
			if _, err := pipe.Read(wakeUps); err != nil {
				return
			}
			in.cancelInterrupted()
		}
	}()
}

func (in *interrupter) cancelInterrupted() {
	in.mu.Lock()
	defer in.mu.Unlock()
	now := C.pidx_interrupts()
	for _, call := range in.calls {
		if call.seen != now {
			call.cancel()
		}
	}
}
