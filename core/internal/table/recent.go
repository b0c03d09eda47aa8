package table

import (
	"context"
	"time"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/table/view"
)

// confirmation is a view that was the latest when it was asked for.
type confirmation struct {
	view   *view.View
	asked  time.Time
	writes int64 // the handle's count at that time
}

// Recent is Current for a query. Within paimonidx.max-staleness it asks nothing, unless the handle has written since.
//
// While it waits for a distant store, it calls ahead with the last view, which most likely is still the latest.
func (t *Table) Recent(ctx context.Context, ahead func(*view.View)) (*view.View, error) {
	last, now := t.confirmed.Load(), confirmation{asked: time.Now(), writes: t.writes.Load()}
	var err error
	switch {
	case last != nil && last.writes == now.writes && now.asked.Sub(last.asked) < options.MaxStaleness.Get(t.Overrides):
		return last.view, nil
	case last != nil && t.Pinned == nil && t.Meta.FS.Capabilities().HighLatency:
		guess, current := t.last(), par.Go(func() (*view.View, error) { return t.Current(ctx) })
		ahead(guess)
		now.view, err = current.Wait()
	default:
		now.view, err = t.Current(ctx)
	}
	if err == nil && (options.MaxStaleness.IsSet(t.Overrides) || t.Meta.FS.Capabilities().HighLatency) {
		t.confirmed.Store(new(now))
	}
	return now.view, err
}
