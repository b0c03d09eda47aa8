package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"
)

func TestRecordsBecomeFlatEvents(t *testing.T) {
	var got []event
	log := slog.New(&eventHandler{minLevel: 20, send: func(e event) {
		e.TimeMillis = 0
		got = append(got, e)
	}})
	log.Debug("below the level")
	log.Info("bare")
	log.With("table", "t").WithGroup("commit").
		Warn("retrying", "attempt", 2, "last", false, "error", errors.New("lost"), slog.Group("wait", "for", time.Second))
	text, err := json.Marshal(got)
	want := `[{"time_millis":0,"level":20,"message":"bare","attributes":{}},` +
		`{"time_millis":0,"level":30,"message":"retrying","attributes":` +
		`{"commit.attempt":2,"commit.error":"lost","commit.last":false,"commit.wait.for":"1s","table":"t"}}]`
	if err != nil || string(text) != want {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestAFullQueueKeepsTheNewestEventsAndCountsTheRest(t *testing.T) {
	var q eventQueue
	for i := range maxQueuedEvents + 5 {
		q.add(event{Message: fmt.Sprint(i)})
	}
	events := q.take()
	if len(events) != maxQueuedEvents+1 || fmt.Sprint(events[0].Attributes) != "[dropped=5]" || events[1].Message != "5" {
		t.Errorf("got %d events, starting %v", len(events), events[:2])
	}
	if again := q.take(); len(again) != 0 {
		t.Errorf("%d events came twice", len(again))
	}
}

func TestAnEarlierLoggerObeysThePresentDestination(t *testing.T) {
	defer setDestination(0, nil)
	var got []string
	earlier := slog.New(&eventHandler{minLevel: 10, send: sendEvent})
	setDestination(30, func(e event) { got = append(got, e.Message) })
	earlier.Info("too low")
	earlier.Warn("wanted")
	setDestination(0, nil)
	earlier.Warn("off")
	if fmt.Sprint(got) != "[wanted]" {
		t.Errorf("got %v", got)
	}
}
