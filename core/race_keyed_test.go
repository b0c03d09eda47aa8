package core

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/storage"
)

// Every pair of writes races: the rival lands before the slow one's rows, or between those and their compaction.
func TestRacingKeyedWritesAreSerializable(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		steps := map[string]step{
			// It has a new key in common with the upsert, and another that takes its place in a dynamic bucket.
			"append": appendStep(40, 1, 50, 10, 2, 30), "delete": deleteStep(10), "full": compactStep(true),
		}
		maps.Copy(steps, keyedSteps)
		for layout, options := range map[string]map[string]string{
			"fixed": {"bucket": "2", "changelog-producer": "input"},
			"dynamic": {
				"dynamic-bucket.target-row-num": "3", "changelog-producer": "lookup", "compaction.size-ratio": "0",
				"deletion-vectors.enabled": "true",
			},
		} {
			original := in.another(t)
			keyedTable(t, original, options)
			for slowName, slow := range steps {
				for rivalName, rival := range steps {
					logged := slowName != "overwrite" && rivalName != "overwrite"
					t.Run(layout+" "+slowName+" after "+rivalName, func(t *testing.T) { raceKeyed(t, original, 1, slow, rival, logged) })
					if layout == "dynamic" && slowName == "upsert" {
						t.Run(layout+" "+slowName+" around "+rivalName, func(t *testing.T) { raceKeyed(t, original, 2, slow, rival, logged) })
					}
				}
			}
		}
	})
}

func raceKeyed(t *testing.T, original place, commit int, slow, rival step, logged bool) {
	at := original.copy(t)
	table := at.open(t, OpenOptions{})
	want := readPairs(t, table, ScanOptions{})
	fs := &beforeSnapshot{at.store(), commit, func() {
		if err := rival.run(t, table); err != nil {
			t.Error(err)
		}
	}}
	if err := slow.run(t, at.through(t, fs)); err != nil || fs.n > 0 {
		t.Fatalf("%d commits were still to come, and the error is %v", fs.n, err)
	}
	if commit == 1 {
		slow, rival = rival, slow
	}
	slow.model(want)
	rival.model(want)
	expectSound(t, table, want)
	if logged {
		expectReplay(t, table, want)
	}
}

func expectSound(t *testing.T, table *Table, want map[int64]int64) {
	t.Helper()
	if got := readPairs(t, table, ScanOptions{}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if problems := must(table.Verify(t.Context())).Problems; len(problems) > 0 {
		t.Errorf("verify found %v", problems)
	}
}

// expectReplay applies all the table's changes in turn. A retract must name the row that it takes away.
func expectReplay(t *testing.T, table *Table, states ...map[int64]int64) {
	t.Helper()
	r := must(must(table.Changes(t.Context(), 0, 0)).Read(t.Context(), memory.DefaultAllocator))
	defer r.Close()
	rows := map[int64]int64{}
	for batch, err := r.Next(); !errors.Is(err, io.EOF); batch, err = r.Next() {
		for i, id := range must(batch, err).Column(0).(*array.Int64).Int64Values() {
			v, kind := batch.Column(1).(*array.Int64).Value(i), batch.Column(2).ValueStr(i)
			if old, exists := rows[id]; kind[0] == '+' {
				rows[id] = v
			} else if delete(rows, id); !exists || old != v {
				t.Errorf("%s(%d, %d) retracts a row that is not there", kind, id, v)
			}
		}
		batch.Release()
	}
	if !slices.ContainsFunc(states, func(state map[int64]int64) bool { return maps.Equal(state, rows) }) {
		t.Errorf("the changes come to %v, not any of %v", rows, states)
	}
}

func summingTable(t *testing.T, at place, options map[string]string) *Table {
	all := map[string]string{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", "commit.min-retry-wait": "1 ms"}
	maps.Copy(all, options)
	return at.create(t, CreateOptions{PrimaryKey: []string{"id"}, Options: all})
}

// Each writer adds 1 to the same keys, which it meets in an order of its own.
func TestConcurrentWritersShareBucketsAndSequenceNumbers(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		const writers, keys = 4, 6
		for name, options := range map[string]map[string]string{
			"fixed":   {"bucket": "2", "write-only": "true"},
			"dynamic": {"dynamic-bucket.target-row-num": "2", "write-only": "true"},
			"lookup":  {"dynamic-bucket.target-row-num": "2", "changelog-producer": "lookup", "deletion-vectors.enabled": "true"},
		} {
			t.Run(name, func(t *testing.T) {
				ctx, at, want := t.Context(), in.another(t), map[int64]int64{}
				table := summingTable(t, at, options)
				var group sync.WaitGroup
				for writer := range int64(writers) {
					group.Go(func() {
						own := at.open(t, OpenOptions{})
						for i := range int64(keys) {
							if _, err := own.Append(ctx, pairRows(t, (writer+i)%keys, 1), AppendOptions{}); err != nil {
								t.Error(err)
							}
						}
					})
				}
				group.Wait()
				for id := range int64(keys) {
					want[id] = writers
				}
				expectSound(t, table, want)
				if name == "lookup" {
					expectReplay(t, table, want)
					return
				}
				numbered := map[[2]int64]bool{}
				for _, f := range must(table.handle.Current(ctx)).State.Files {
					numbered[[2]int64{int64(f.Bucket), f.MinSequence}] = true
				}
				if len(numbered) != writers*keys {
					t.Errorf("%d records have %d sequence numbers between them", writers*keys, len(numbered))
				}
			})
		}
	})
}

// weighingFS notes the live heap whenever a file is begun, which is while its records are held.
type weighingFS struct {
	storage.FS
	mu   sync.Mutex
	peak uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (fs *weighingFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.peak = max(fs.peak, liveHeap())
	return fs.FS.Create(ctx, path)
}

func TestOneKeyIsWrittenAndMergedWithinTheMemoryLimit(t *testing.T) {
	const perBatch = 1000
	records, limit, option := int64(200_000), uint64(8<<20), "8 mb"
	if os.Getenv("PAIMONIDX_TORTURE") != "" {
		records, limit, option = 5_000_000, 32<<20, "32 mb"
	}
	at := place{}.another(t)
	table := summingTable(t, at, map[string]string{"bucket": "1", "changelog-producer": "lookup", "memory_limit": option})
	must(table.Append(t.Context(), pairRows(t, 1, 100), AppendOptions{}))
	rows := array.ReaderFromIter(pairSchema, func(yield func(arrow.RecordBatch, error) bool) {
		for sent := int64(0); sent < records && yield(int64Batch([]string{"id", "v"}, slices.Repeat([]int64{1, 1}, perBatch)...), nil); {
			sent += perBatch
		}
	})
	defer rows.Release()
	start := liveHeap()
	fs := &weighingFS{FS: at.store(), peak: start}
	table = at.through(t, fs)
	must(table.Upsert(t.Context(), rows, UpsertOptions{}))
	if t.Logf("%d records held %d bytes", records, fs.peak-start); fs.peak-start > limit {
		t.Errorf("that is more than %s", option)
	}
	expectSound(t, table, map[int64]int64{1: 100 + records})
	expectReplay(t, table, map[int64]int64{1: 100 + records})
}

func TestCancellingTheCompactionAfterAWrite(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, in place) {
		for vectors, want := range map[string]error{"false": nil, "true": context.Canceled} {
			options := map[string]string{"bucket": "1", "full-compaction.delta-commits": "1", "deletion-vectors.enabled": vectors}
			at := in.another(t)
			startingTable(t, at, CreateOptions{PrimaryKey: []string{"id"}, Options: options})
			ctx, cancel := context.WithCancel(t.Context())
			fs := &beforeSnapshot{at.store(), 1, cancel}
			table := at.through(t, fs)
			_, err := table.Append(ctx, pairRows(t, 77, 7), AppendOptions{})
			if fs.n != 0 || !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), "the rows are committed") {
				t.Errorf("vectors=%s: %d commits to go, and %v", vectors, fs.n, err)
			}
			must(table.Compact(t.Context(), CompactOptions{}))
			if got := readPairs(t, table, ScanOptions{})[77]; got != 7 {
				t.Errorf("vectors=%s: the row has %d", vectors, got)
			}
			cancel()
		}
	})
}
