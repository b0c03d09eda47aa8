package filesystem

import (
	"context"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
)

func (t *table) consumers() series { return newSeries(t.fs, t.dir, "consumer") }

func (t *table) Consumers(ctx context.Context) (map[string]catalog.Consumer, error) {
	files := t.consumers()
	consumers, err := readNamed(ctx, files, func(path string, data []byte) (catalog.Consumer, error) {
		var consumer struct {
			Next *int64 `json:"nextSnapshot"`
		}
		if err := json.Unmarshal(data, &consumer); err != nil || consumer.Next == nil {
			return catalog.Consumer{}, errs.Corrupt(path, "it names no next snapshot")
		}
		return catalog.Consumer{Next: *consumer.Next, Modified: time.Now()}, nil
	})
	if err != nil || len(consumers) == 0 {
		return nil, err
	}
	// The times are taken last, so that a consumer which has just moved on does not pass for idle.
	// Nor does one that this listing misses, which some stores allow while a file is replaced.
	entries, err := t.fs.List(ctx, files.dir)
	for _, e := range entries {
		name, named := strings.CutPrefix(e.Name, files.prefix)
		if c, known := consumers[name]; named && known {
			consumers[name] = catalog.Consumer{Next: c.Next, Modified: e.Modified}
		}
	}
	return consumers, err
}

func (t *table) RemoveConsumer(ctx context.Context, name string) error {
	if strings.Contains(name, "/") {
		return errs.Invalid("the consumer name %q has a slash", name)
	}
	files := t.consumers()
	err := t.fs.Remove(ctx, files.dir+"/"+files.prefix+name)
	if err == nil {
		err = t.fs.Sync(ctx, []string{files.dir})
	}
	return errs.WithOutcome(errs.Unknown, err)
}
