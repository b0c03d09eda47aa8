package distributed

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/index/build"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/side"
	"paimonidx/core/internal/table/commit"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// message is what one call of Write did.
type message struct {
	Plan   string         `json:"plan"`
	Slices []writtenSlice `json:"slices"`
}

type writtenSlice struct {
	Slice int           `json:"slice"`
	Files []writtenFile `json:"files"`
}

type writtenFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Rows int64  `json:"rows"`
	Meta []byte `json:"meta"`
	Sums []byte `json:"sums,omitempty"` // of a side index
}

func (*message) kind() string { return "message" }

func (m *message) wellFormed() bool {
	return !slices.ContainsFunc(m.Slices, func(s writtenSlice) bool {
		return s.Slice < 0 || slices.ContainsFunc(s.Files, func(f writtenFile) bool {
			return f.Size <= 0 || f.Rows <= 0 || f.Rows > maxRangeRows
		})
	})
}

// filePrefix starts the name of every file of the plan: half of the UUID in the name is the plan's.
func (p *Plan) filePrefix() string {
	if p.Side != nil {
		return p.Kind + "-" + p.ID[:len(p.ID)/2]
	}
	return p.Kind + "-global-index-" + p.ID[:len(p.ID)/2]
}

// Write takes rows of BlockFields, ascending by key, writes their index files to
// the table that the plan's Ref names, and returns a message for Collect. After a failure no file is left.
func (p *Plan) Write(ctx context.Context, branch *metadata.Branch, rows array.RecordReader) (text string, err error) {
	w, err := p.newWriter(ctx, branch)
	if err != nil {
		return "", err
	}
	defer func() {
		if w.closeSorter(); text == "" {
			w.staging.Discard(ctx)
		}
	}()
	for rows.Next() {
		if err := w.addBatch(ctx, rows.RecordBatch()); err != nil {
			return "", err
		}
	}
	if err := rows.Err(); err != nil {
		return "", err
	}
	if err := w.finishSlice(ctx); err != nil {
		return "", err
	}
	// The machine that commits cannot sync what this one has written.
	if err := w.at.FS.Sync(ctx, w.paths); err != nil {
		return "", err
	}
	return encode(&w.message)
}

// writer sorts and writes one slice after another.
type writer struct {
	plan    *Plan
	layout  *view.Layout
	builder *build.Builder
	side    *side.Writer      // nil for a global index
	at      metadata.Location // of the files
	staging *commit.Staging
	types   []*types.Type // of a block
	message message
	paths   []string

	slice  int
	sorter *keys.Sorter // nil between slices
	seen   []uint64     // a bit for each row of the slice's range
	ids    []int64
	picks  []int32
}

func (p *Plan) newWriter(ctx context.Context, branch *metadata.Branch) (*writer, error) {
	var err error
	w := &writer{plan: p, message: message{Plan: p.ID}, slice: -1}
	if w.layout, err = view.NewLayout(branch, p.Schema); err != nil {
		return nil, err
	}
	d, err := p.definition(w.layout)
	if err != nil {
		return nil, err
	}
	w.types = types.TypesOf(withRowID(d.Fields))
	if p.Side == nil {
		w.at, w.staging = metadata.Location{FS: branch.FS, Dir: build.IndexDir(branch)}, commit.NewStaging(branch.FS)
		w.builder, err = build.New(ctx, w.layout, d, p.Options, w.staging)
	} else if w.side, err = side.NewWriter(w.layout, d.Definition, p.Options); err == nil {
		store := side.StoreOf(w.layout)
		w.at, w.staging, w.builder = metadata.Location{FS: store.FS, Dir: store.SegmentDir()}, w.side.Staging, w.side.Builder
	}
	if err != nil {
		return nil, err
	}
	newName, prefix := w.builder.NewName, p.filePrefix()
	w.builder.NewName = func() string { return prefix + newName()[len(prefix):] }
	return w, nil
}

func (p *Plan) definition(l *view.Layout) (*global.Definition, error) {
	d := global.Define(l, p.Kind, p.FieldIDs)
	if d.Unusable != "" {
		return nil, errs.Invalid("cannot build the index: %s", d.Unusable)
	}
	return d, nil
}

func (w *writer) addBatch(ctx context.Context, batch arrow.RecordBatch) error {
	var columns [2]*vec.Vector
	for i, field := range BlockFields[1:] {
		at := batch.Schema().FieldIndices(field.Name)
		if len(at) != 1 {
			return errs.Invalid("the rows need one column %q, as the plan's tasks yield it", field.Name)
		}
		var err error
		if columns[i], err = vec.Import(batch.Column(at[0]), field, 0); err != nil {
			return err
		}
	}
	for row := range columns[0].Len {
		key := columns[0].Bytes(row)
		rows, err := decodeBlock(w.plan.ID, key, columns[1].Bytes(row), w.types)
		if err == nil {
			err = w.enterSlice(ctx, key)
		}
		if err == nil {
			err = w.addRows(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) enterSlice(ctx context.Context, key []byte) error {
	list := w.plan.Slices
	if w.sorter != nil && bytes.Equal(key, list[w.slice].From) {
		return ctx.Err()
	}
	next, found := slices.BinarySearchFunc(list, key, func(s slice, key []byte) int { return bytes.Compare(s.From, key) })
	if !found {
		return errBadBlock
	}
	if next < w.slice {
		return errs.Invalid(`the rows of an index writer must be sorted by their column "key"`)
	}
	if err := w.finishSlice(ctx); err != nil {
		return err
	}
	rows := list[next].Rows.Len()
	w.slice, w.seen = next, make([]uint64, rows/64+1)
	w.sorter = keys.NewSorter(w.types[:len(w.types)-1], rows, w.layout.Memory.Sort())
	return ctx.Err()
}

// addRows passes over the rows that came before, as those of a repeated task do.
func (w *writer) addRows(rows vec.Batch) (err error) {
	r, last := w.plan.Slices[w.slice].Rows, len(rows.Columns)-1
	w.ids, w.picks = w.ids[:0], w.picks[:0]
	for row, id := range vec.Values[int64](rows.Columns[last]) {
		if id < r.Start || id >= r.End {
			return errBadBlock
		}
		id -= r.Start
		if word, bit := &w.seen[id/64], uint64(1)<<(id%64); *word&bit == 0 {
			*word |= bit
			w.ids, w.picks = append(w.ids, id), append(w.picks, int32(row))
		}
	}
	if len(w.picks) < rows.Len {
		if rows, err = vec.TakeBatch(nil, rows, w.picks); err != nil {
			return err
		}
	}
	return w.sorter.Add(rows.Columns[:last], w.ids)
}

func (w *writer) finishSlice(ctx context.Context) error {
	if w.sorter == nil {
		return nil
	}
	defer w.closeSorter()
	sorted, err := w.sorter.Sort(ctx)
	if err != nil {
		return err
	}
	files, err := w.builder.Write(ctx, build.Range{Rows: w.plan.Slices[w.slice].Rows}, sorted)
	if err != nil {
		return err
	}
	written := writtenSlice{Slice: w.slice}
	for _, f := range files {
		file := writtenFile{Name: f.Name, Size: f.Size, Rows: f.Rows, Meta: f.Global.Meta}
		if w.side != nil {
			file.Sums = w.side.Describe(f).Sums
		}
		w.paths, written.Files = append(w.paths, w.at.Dir+"/"+f.Name), append(written.Files, file)
	}
	w.message.Slices = append(w.message.Slices, written)
	return nil
}

func (w *writer) closeSorter() {
	if w.sorter != nil {
		w.sorter.Close()
		w.sorter = nil
	}
}
