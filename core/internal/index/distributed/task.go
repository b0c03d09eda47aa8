package distributed

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// Task reads the keys of some rows of a plan.
type Task struct {
	Plan   string          `json:"plan"`
	Slices []slice         `json:"slices"` // all those of its rows' ranges
	Split  json.RawMessage `json:"split"`
	// Side means that the split names only the key, and that its files are read whole, unmerged, with the row ids that they carry.
	Side bool `json:"side,omitempty"`
}

func (*Task) kind() string       { return "task" }
func (t *Task) wellFormed() bool { return wellOrdered(t.Slices) }

// ParseTask checks the text of a task.
func ParseTask(text string) (*Task, error) {
	t := new(Task)
	return t, decode(text, t)
}

// A task ends once it has this many rows or data files.
const taskRows, taskFiles = 1 << 20, 256

func (p *Plan) tasks(v *view.View, fields []types.Field) ([]string, error) {
	if p.Side == nil {
		fields = withRowID(fields)
	}
	empty, err := query.NewSplit(v, query.Query{Columns: fields, Filter: filter.Const(true)})
	if err != nil {
		return nil, err
	}
	type piece struct {
		group  *view.Group
		slices []slice
	}
	var pieces []piece
	for _, ofRange := range byRange(p.Slices) {
		for _, g := range v.Overlapping(ofRange[0].Rows) {
			pieces = append(pieces, piece{g, ofRange})
		}
	}
	tasks := []string{}
	for len(pieces) > 0 {
		task, split := &Task{Plan: p.ID, Side: p.Side != nil}, empty
		var rows rowset.Set
		var last piece
		for ; len(pieces) > 0 && rows.Count() < taskRows && len(split.Files) < taskFiles; pieces = pieces[1:] {
			next := pieces[0]
			if next.group != last.group {
				split.Add(next.group)
			}
			if last.slices == nil || next.slices[0].Rows != last.slices[0].Rows {
				task.Slices = append(task.Slices, next.slices...)
			}
			rows, last = rows.Union(rowset.Set{next.group.Rows}.Clip(next.slices[0].Rows)), next
		}
		split.Rows = rows
		text, err := task.encodeWith(split)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, text)
	}
	return tasks, nil
}

func (t *Task) encodeWith(split query.Split) (text string, err error) {
	if t.Split, err = json.Marshal(split); err != nil {
		return "", err
	}
	return encode(t)
}

var errForeignRows = errs.Invalid("the index build's task does not fit its rows; plan the build again")

// Read reads the scan of the task's split as batches of BlockFields.
func (t *Task) Read(ctx context.Context, s *query.Scan) (query.Stream, error) {
	if t.Side {
		fields := withRowID(s.Query.Columns)
		return t.Blocks(scan.Rows(ctx, s.View, s.View.Rows, fields, vec.Scratch), fields)
	}
	rows, err := s.Read(ctx, vec.Scratch)
	if err != nil {
		return nil, err
	}
	return t.Blocks(rows, s.Query.Columns)
}

// Blocks turns the rows of the task's split, which have the given fields, into batches of BlockFields.
func (t *Task) Blocks(rows query.Stream, fields []types.Field) (query.Stream, error) {
	if len(fields) < 2 || fields[len(fields)-1].ID != types.RowID.ID || query.CheckKeyFields(fields) != nil {
		rows.Close()
		return nil, errForeignRows
	}
	ranges := byRange(t.Slices)
	slices.SortFunc(ranges, func(a, b []slice) int { return cmp.Compare(a[0].Rows.Start, b[0].Rows.Start) })
	return &blockStream{Stream: rows, plan: t.Plan, ranges: ranges}, nil
}

type blockStream struct {
	query.Stream
	plan   string
	ranges [][]slice // ascending by row id, as the rows come
}

func (s *blockStream) Next() (query.Chunk, error) {
	c, err := s.Stream.Next()
	if err != nil {
		return c, err
	}
	defer c.Arena.Free()
	out := newBlocks(s.plan, c.Size())
	for rest := c.Batch; rest.Len > 0; {
		ids := vec.Values[int64](rest.Columns[len(rest.Columns)-1])
		for len(s.ranges) > 0 && s.ranges[0][0].Rows.End <= ids[0] {
			s.ranges = s.ranges[1:]
		}
		if len(s.ranges) == 0 || ids[0] < s.ranges[0][0].Rows.Start {
			return query.Chunk{}, errForeignRows
		}
		n, _ := slices.BinarySearch(ids, s.ranges[0][0].Rows.End)
		if err := route(out, c.Arena, rest.Slice(0, n), s.ranges[0]); err != nil {
			return query.Chunk{}, err
		}
		rest = rest.Slice(n, rest.Len)
	}
	return query.Chunk{Batch: out.batch()}, nil
}

// route adds rows of one range to out, each in a block of its slice.
func route(out *blocks, a *vec.Arena, rows vec.Batch, ofRange []slice) error {
	if len(ofRange) == 1 {
		out.add(ofRange[0], rows)
		return nil
	}
	picks := make([][]int32, len(ofRange))
	var position []byte
	for row := range rows.Len {
		position = appendPosition(position[:0], rows.Columns, row)
		i := sort.Search(len(ofRange)-1, func(i int) bool { return bytes.Compare(ofRange[i+1].From[ordinalSize:], position) > 0 })
		picks[i] = append(picks[i], int32(row))
	}
	for i, picked := range picks {
		if len(picked) == 0 {
			continue
		}
		taken, err := vec.TakeBatch(a, rows, picked)
		if err != nil {
			return err
		}
		out.add(ofRange[i], taken)
	}
	return nil
}
