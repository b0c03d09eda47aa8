package commit

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
)

const writers, commitsEach = 5, 10

// fewRetries is enough only if the third try has the table to itself.
var fewRetries = meta.Options{"commit.max-retries": "2", "commit.min-retry-wait": "1 ms"}

func hammer(ctx context.Context, s *meta.Store) error {
	for range commitsEach {
		if _, err := appendRows(ctx, s, fewRetries, nothing); err != nil {
			return err
		}
	}
	return nil
}

func TestGoroutinesShareAStore(t *testing.T) {
	s := newTable(t, storage.NewLocal())
	check(par.EachOn(t.Context(), writers, writers, func(int) error { return hammer(t.Context(), s) }))
	wantRows(t, s, writers*commitsEach)
}

func TestProcessesShareATable(t *testing.T) {
	const variable = "PAIMONIDX_TEST_TABLE"
	if root := os.Getenv(variable); root != "" {
		check(hammer(t.Context(), open(storage.NewLocal(), root)))
		return
	}
	s := newTable(t, storage.NewLocal())
	check(par.EachOn(t.Context(), writers, writers, func(int) error {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+s.Root)
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return nil
	}))
	wantRows(t, s, writers*commitsEach)
}

func TestASlowPlannerIsNotStarved(t *testing.T) {
	ctx, s := t.Context(), newTable(t, storage.NewLocal())
	busy, stop := context.WithCancel(ctx)
	rival := par.Go(func() (struct{}, error) {
		for other := reopen(s); ; {
			if _, err := appendRows(busy, other, nil, nothing); err != nil {
				return struct{}{}, err
			}
		}
	})
	err := Retry(ctx, s, fewRetries, func(ctx context.Context) error {
		planned := must(s.LatestState(ctx))
		time.Sleep(30 * time.Millisecond)
		_, err := Run(ctx, s, fewRetries, nil, func(latest *meta.State) (*Change, error) {
			if latest.ID() != planned.ID() {
				return nil, errs.Conflict("the plan is stale")
			}
			return adding(), nil
		})
		return err
	})
	stop()
	_, _ = rival.Wait()
	if err != nil {
		t.Error(err)
	}
}
