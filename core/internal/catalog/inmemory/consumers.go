package inmemory

import (
	"context"
	"maps"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
)

func (t *table) Consumer(ctx context.Context, name string) (catalog.Consumer, error) {
	all, err := t.Consumers(ctx)
	c, found := all[name]
	if err == nil && !found {
		err = errs.NotFound("the server has no consumer %q", name)
	}
	return c, err
}

func (t *table) Consumers(ctx context.Context) (map[string]catalog.Consumer, error) {
	return get(ctx, t, "consumers", func(s *stored) (map[string]catalog.Consumer, error) { return maps.Clone(s.consumers), nil })
}

func (t *table) StoreConsumer(ctx context.Context, name string, c catalog.Consumer) error {
	c.Modified = time.Now()
	return inDoubt(t.request(ctx, "store consumer", func(s *stored) error {
		s.consumers[name] = c
		return nil
	}))
}

func (t *table) RemoveConsumer(ctx context.Context, name string) error {
	return inDoubt(t.request(ctx, "remove consumer", func(s *stored) error {
		delete(s.consumers, name)
		return nil
	}))
}
