package main

// #include "bridge.h"
import "C"

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"paimonidx/core"
)

// destination is where events go. Its mutex is held while one is delivered, so callbacks
// never overlap, and none runs after it has been replaced.
var destination struct {
	sync.Mutex
	minLevel int32
	deliver  func(event) // nil while logging is off
}

func setDestination(minLevel int32, deliver func(event)) {
	destination.Lock()
	defer destination.Unlock()
	destination.minLevel, destination.deliver = minLevel, deliver
	if deliver == nil {
		core.SetLogger(nil)
	} else {
		core.SetLogger(slog.New(&eventHandler{minLevel: minLevel, send: sendEvent}))
	}
}

// sendEvent checks the level again, since work in progress may hold an earlier logger.
func sendEvent(e event) {
	destination.Lock()
	defer destination.Unlock()
	if destination.deliver != nil && e.Level >= destination.minLevel {
		destination.deliver(e)
	}
}

//export goSetLogger
func goSetLogger(call *C.pidx_call, minLevel C.int32_t, callback C.paimonidx_log_callback, hostContext C.uintptr_t) {
	guard(call, func(context.Context) error {
		if callback == nil {
			setDestination(0, nil)
			return nil
		}
		setDestination(int32(minLevel), func(e event) {
			text := appendText(nil, e.Message)
			for _, a := range e.Attributes {
				text = appendText(appendText(text, a.Key), a.Value.String())
			}
			C.pidx_log(callback, hostContext, C.int32_t(e.Level), bytesPointer(text), C.size_t(2*len(e.Attributes)))
		})
		return nil
	})
}

// appendText adds a C string. A NUL inside it would shift the attributes after it.
func appendText(text []byte, s string) []byte {
	return append(append(text, strings.ReplaceAll(s, "\x00", `\x00`)...), 0)
}

const maxQueuedEvents = 1024

// eventQueue keeps the newest events until the host takes them.
type eventQueue struct {
	mu      sync.Mutex
	events  []event
	dropped int
}

var queue eventQueue

func (q *eventQueue) add(e event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) == maxQueuedEvents {
		q.events, q.dropped = q.events[1:], q.dropped+1
	}
	q.events = append(q.events, e)
	C.pidx_set_has_events(true)
}

func (q *eventQueue) take() []event {
	q.mu.Lock()
	defer q.mu.Unlock()
	events := []event{}
	if q.dropped > 0 {
		events = append(events, event{
			TimeMillis: time.Now().UnixMilli(), Level: levelOf(slog.LevelWarn),
			Message: "the event queue was full", Attributes: attributes{slog.Int("dropped", q.dropped)},
		})
	}
	events = append(events, q.events...)
	q.events, q.dropped = nil, 0
	C.pidx_set_has_events(false)
	return events
}

//export goQueueEvents
func goQueueEvents(call *C.pidx_call, minLevel C.int32_t) {
	guard(call, func(context.Context) error {
		setDestination(int32(minLevel), queue.add)
		return nil
	})
}

//export goTakeEvents
func goTakeEvents(call *C.pidx_call, out *C.paimonidx_bytes) {
	guard(call, func(context.Context) error { return asJSON(out)(queue.take(), nil) })
}
