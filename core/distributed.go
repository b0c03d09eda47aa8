package core

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/storage/locate"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/index/distributed"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// IndexJob is an index build for many machines: the plan, the tasks that read its
// keys, and how many writers share them. None of it holds storage options.
type IndexJob struct {
	Plan       string   `json:"plan"`        // for WriteIndex, CommitIndex and AbortIndex
	Tasks      []string `json:"tasks"`       // each for ReadIndexTask
	Writers    int      `json:"writers"`     // how many values the column "writer" takes
	Rows       int64    `json:"rows"`        // to be indexed
	SnapshotID int64    `json:"snapshot_id"` // 0 if the table was never written
}

// PlanIndex pins the current snapshot and lists the tasks of the build that
// BuildIndex would run. It writes nothing. The build then goes
//
//	ReadIndexTask for each task ─► group the rows by "writer" and sort them by "key" ─►
//	WriteIndex for each group ─► CommitIndex with all the messages
//
// and any read or write may be repeated.
func (t *Table) PlanIndex(ctx context.Context, columns []string, o IndexOptions) (IndexJob, error) {
	t = t.limitedBy(o.Options)
	request, err := t.indexRequest(ctx, columns, o)
	if err != nil {
		return IndexJob{}, err
	}
	job, err := distributed.NewJob(ctx, t.views, request)
	return IndexJob(job), err
}

// ReadIndexTask reads the keys and row ids of one task. Each row of the result is a
// "block" of them, with the "writer" that it goes to and the bytes of its "key" in the index's order.
func ReadIndexTask(ctx context.Context, task string, storageOptions map[string]string, allocator memory.Allocator) (*Reader, error) {
	parsed, err := distributed.ParseTask(task)
	if err != nil {
		return nil, err
	}
	s, err := openSplit(ctx, parsed.Split, storageOptions)
	if err != nil {
		return nil, err
	}
	planned := func(ctx context.Context) (plan, error) {
		p, err := s.planned(ctx)
		return taskPlan{p, parsed, s.query.Columns}, err
	}
	return &Reader{ctx: ctx, schema: types.ArrowSchema(distributed.BlockFields), allocator: allocator, plan: planned}, nil
}

// taskPlan yields the rows of a plan as blocks.
type taskPlan struct {
	plan
	task    *distributed.Task
	columns []types.Field
}

func (p taskPlan) Read(ctx context.Context, _ func() *vec.Arena, m *scan.Metrics) (scan.Stream, error) {
	rows, err := p.plan.Read(ctx, vec.Scratch, m)
	if err != nil {
		return nil, err
	}
	return p.task.Blocks(rows, p.columns)
}

// WriteIndex writes index files from all the rows of one or more writers, sorted by "key".
// It returns a message for CommitIndex.
func WriteIndex(ctx context.Context, plan string, rows array.RecordReader, storageOptions map[string]string) (string, error) {
	parsed, err := distributed.ParsePlan(plan)
	if err != nil {
		return "", err
	}
	fs, _, err := locate.Resolve(ctx, parsed.Root, storageOptions)
	if err != nil {
		return "", err
	}
	return parsed.Write(ctx, fs, rows)
}

// CommitIndex publishes the files of a plan's messages, if they hold every row, as one
// snapshot. Repeated messages are harmless. It is ErrConflict if, since the plan, another
// commit changed or indexed its keys; the rows that others appended stay uncovered.
func (t *Table) CommitIndex(ctx context.Context, plan string, messages []string) (WriteResult, error) {
	parsed, err := distributed.ParsePlan(plan)
	if err != nil {
		return WriteResult{}, err
	}
	return resultOf(parsed.Commit(ctx, t.views, messages))
}

// AbortIndex removes the files that a plan's writers left, except any that were committed.
// Call it only when no commit of the plan is under way or in doubt.
func (t *Table) AbortIndex(ctx context.Context, plan string) error {
	parsed, err := distributed.ParsePlan(plan)
	if err != nil {
		return err
	}
	return parsed.Abort(ctx, t.views)
}
