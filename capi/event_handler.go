package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/goccy/go-json"
)

// event is a log record as C gets it.
type event struct {
	TimeMillis int64      `json:"time_millis"`
	Level      int32      `json:"level"`
	Message    string     `json:"message"`
	Attributes attributes `json:"attributes"`
}

// attributes holds only integers, booleans and strings. A group's members are named group.key.
type attributes []slog.Attr

func (as attributes) with(prefix string, a slog.Attr) attributes {
	value := a.Value.Resolve()
	switch value.Kind() {
	case slog.KindGroup:
		if a.Key != "" {
			prefix += a.Key + "."
		}
		for _, member := range value.Group() {
			as = as.with(prefix, member)
		}
		return as
	case slog.KindInt64, slog.KindUint64, slog.KindBool:
		return append(as, slog.Attr{Key: prefix + a.Key, Value: value})
	default:
		return append(as, slog.String(prefix+a.Key, value.String()))
	}
}

func (as attributes) MarshalJSON() ([]byte, error) {
	values := make(map[string]any, len(as))
	for _, a := range as {
		values[a.Key] = a.Value.Any()
	}
	return json.Marshal(values)
}

// levelOf maps slog's -4, 0, 4 and 8 to the header's 10, 20, 30 and 40.
func levelOf(level slog.Level) int32 { return 20 + int32(level)*10/4 }

// eventHandler is the slog.Handler that turns core's records into events.
type eventHandler struct {
	minLevel   int32
	send       func(event)
	prefix     string
	attributes attributes
}

func (h *eventHandler) Enabled(_ context.Context, level slog.Level) bool {
	return levelOf(level) >= h.minLevel
}

func (h *eventHandler) Handle(_ context.Context, r slog.Record) error {
	e := event{r.Time.UnixMilli(), levelOf(r.Level), r.Message, slices.Clip(h.attributes)}
	for a := range r.Attrs {
		e.Attributes = e.Attributes.with(h.prefix, a)
	}
	h.send(e)
	return nil
}

func (h *eventHandler) WithAttrs(more []slog.Attr) slog.Handler {
	derived := *h
	derived.attributes = slices.Clip(h.attributes).with(h.prefix, slog.GroupAttrs("", more...))
	return &derived
}

func (h *eventHandler) WithGroup(name string) slog.Handler {
	derived := *h
	derived.prefix += name + "."
	return &derived
}
