package distributed

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/appendtable/maintain"
	"paimonidx/core/internal/engine/appendtable/scan"
	"paimonidx/core/internal/engine/appendtable/write"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

const tableRows = 60

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tableOn(fs *memoryFS) *view.Table { return &view.Table{Store: must(meta.NewStore(fs, "/t", ""))} }

func readerOf(batches ...arrow.RecordBatch) array.RecordReader {
	return must(array.NewRecordReader(batches[0].Schema(), batches))
}

// buildOnce is a buildOnce of two partitions by three writers, up to its commit.
type buildOnce struct {
	fs      *memoryFS
	job     Job
	blocks  []arrow.RecordBatch // one row each, sorted by key
	message string
}

func newBuild(ctx context.Context) *buildOnce {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "p", Type: arrow.PrimitiveTypes.Int32},
		{Name: "k", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "s", Type: arrow.BinaryTypes.String},
	}, nil)
	rows := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range tableRows {
		rows.Field(0).(*array.Int32Builder).Append(int32(i % 2))
		rows.Field(1).(*array.Int64Builder).AppendValues([]int64{int64(i * 7 % 13)}, []bool{i%9 > 0})
		rows.Field(2).(*array.StringBuilder).Append(fmt.Sprint(i))
	}
	fields, highest, _ := types.FromArrow(schema, 0)
	b := &buildOnce{fs: &memoryFS{files: map[string]*memoryFile{}}}
	table := tableOn(b.fs)
	must(0, table.Store.PublishSchema(ctx, must(meta.NewSchema(fields, highest, []string{"p"}, nil, nil))))
	must(write.Append(ctx, table, readerOf(rows.NewRecordBatch()), write.AddOnly))

	b.job = must(NewJob(ctx, table, maintain.IndexRequest{
		Kind: "btree", Columns: []string{"k", "s"}, Options: map[string]string{"sorted-index.records-per-range": "20"},
	}))
	for _, task := range b.job.Tasks {
		b.blocks = append(b.blocks, must(readTask(ctx, b.fs, task))...)
	}
	b.message = must(must(ParsePlan(b.job.Plan)).Write(ctx, b.fs, readerOf(sortedByKey(b.blocks)...)))
	return b
}

func readTask(ctx context.Context, fs *memoryFS, text string) (blocks []arrow.RecordBatch, err error) {
	task, err := ParseTask(text)
	if err != nil {
		return nil, err
	}
	split, err := scan.ParseSplit(task.Split)
	if err != nil {
		return nil, err
	}
	v, query, err := split.Open(ctx, fs)
	if err != nil {
		return nil, err
	}
	plan, err := scan.New(ctx, v, query)
	if err != nil {
		return nil, err
	}
	rows, err := plan.Read(ctx, vec.Scratch, new(scan.Metrics))
	if err == nil {
		rows, err = task.Blocks(rows, query.Columns)
	}
	if err != nil {
		return nil, err
	}
	err = scan.Drain(rows, func(c scan.Chunk) error {
		batch := vec.Export(types.ArrowSchema(BlockFields), c.Batch, nil, memory.DefaultAllocator)
		for row := range batch.NumRows() {
			blocks = append(blocks, batch.NewSlice(row, row+1))
		}
		return nil
	})
	return blocks, err
}

// fuzz mutates the JSON of a document and seals it again, since the checksum would stop nearly every input.
// Each process has its own UUIDs, so the inputs hold placeholders for them.
func fuzz(f *testing.F, text string, d func() document, try func(t *testing.T, text string) error) {
	_, body, _ := strings.Cut(text, "\n")
	var placeholders []string
	for i, id := range regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`).FindAllString(body, -1) {
		placeholder := fmt.Sprintf("<%d>", i)
		body, placeholders = strings.ReplaceAll(body, id, placeholder), append(placeholders, placeholder, id)
	}
	fill := strings.NewReplacer(placeholders...).Replace
	for _, seed := range []string{body, "{}", "null", text} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		err := try(t, seal(d().kind(), []byte(fill(input))))
		if input == body && err != nil {
			t.Errorf("the sound %s is refused: %v", d().kind(), err)
		}
		for _, err := range []error{err, decode(input, d())} {
			if err != nil && errs.Kind(err) == nil {
				t.Errorf("an error without a kind: %v", err)
			}
		}
	})
}

// commit checks that a commit publishes a snapshot only if it succeeds, and that the table keeps its rows and files.
func (b *buildOnce) commit(t *testing.T, fs *memoryFS, p *Plan, messages ...string) error {
	ctx := t.Context()
	_, err := p.Commit(ctx, tableOn(fs), messages)
	if abortErr := p.Abort(ctx, tableOn(fs)); abortErr != nil && errs.Kind(abortErr) == nil {
		t.Errorf("abort: %v", abortErr)
	}
	v := must(tableOn(fs).Current(ctx))
	if err != nil && v.State.ID() != b.job.SnapshotID {
		t.Errorf("snapshot %d exists after: %v", v.State.ID(), err)
	}
	for _, f := range v.State.Indexes {
		must(fs.Open(ctx, must(v.Store.IndexPath(v.Schema, f)), f.Size))
	}
	rows := 0
	must(0, must(scan.New(ctx, v, scan.Query{Columns: v.Schema.Fields})).Each(ctx, func(c scan.Chunk) error {
		rows += c.Len
		return nil
	}))
	if rows != tableRows {
		t.Errorf("the table has %d rows", rows)
	}
	return err
}

func FuzzPlan(f *testing.F) {
	b := newBuild(f.Context())
	fuzz(f, b.job.Plan, func() document { return new(Plan) }, func(t *testing.T, text string) error {
		p, err := ParsePlan(text)
		if err != nil {
			return err
		}
		fs := b.fs.clone()
		message, err := p.Write(t.Context(), fs, readerOf(b.blocks...))
		if err != nil && errs.Kind(err) == nil {
			return err
		}
		if err != nil {
			message = b.message
		}
		return b.commit(t, fs, p, message)
	})
}

func FuzzTask(f *testing.F) {
	b := newBuild(f.Context())
	fuzz(f, b.job.Tasks[0], func() document { return new(Task) }, func(t *testing.T, text string) error {
		blocks, err := readTask(t.Context(), b.fs, text)
		if err != nil || len(blocks) == 0 {
			return err
		}
		_, err = must(ParsePlan(b.job.Plan)).Write(t.Context(), b.fs.clone(), readerOf(sortedByKey(blocks)...))
		return err
	})
}

func FuzzMessage(f *testing.F) {
	b := newBuild(f.Context())
	p := must(ParsePlan(b.job.Plan))
	fuzz(f, b.message, func() document { return new(message) }, func(t *testing.T, text string) error {
		return b.commit(t, b.fs.clone(), p, text)
	})
}

func sortedByKey(blocks []arrow.RecordBatch) []arrow.RecordBatch {
	key := func(block arrow.RecordBatch) []byte { return block.Column(1).(*array.Binary).Value(0) }
	slices.SortFunc(blocks, func(x, y arrow.RecordBatch) int { return bytes.Compare(key(x), key(y)) })
	return blocks
}
