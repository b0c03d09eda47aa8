package appendtable

import (
	"context"
	"errors"
	"io"
	"slices"

	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/datawriter"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/scan"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
	"paimonidx/core/internal/value/spill"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// streamPatch writes the column file of a group whose edits exceed memory. It copies no pages,
// but merges the stored rows with the edits a batch at a time.
func (e *editor) streamPatch(ctx context.Context, g *editedGroup) (*meta.DataFile, error) {
	fields := e.changedFields(g)
	out := e.rows.files.Uncut().Rolling(ctx, datawriter.Target{
		Partition: g.Partition, Fields: fields, NewName: meta.NewDataFileName,
		Entry: func(name string, written datafile.Written) (*meta.DataFile, error) {
			return meta.NewDataFile(e.txn.Base.Schema, g.Partition, name, written.Size, written.Rows, fields, written.Stats)
		},
	})
	defer out.Close()
	edits := e.orderedEdits(ctx, g)
	defer edits.Close()

	// Row ids are positions, so the deleted rows are written too.
	all := *g.Group
	all.Deletion = nil
	whole := scan.Piece{Group: &all, Candidates: rowset.Set{g.Rows}, Filter: filter.Everything, Prune: filter.Everything}
	stored := (&scan.Pieces{View: e.txn.Base, List: []scan.Piece{whole}}).Read(ctx, fields, vec.Scratch, new(query.Metrics))
	m := patchMerger{edits: edits, places: types.Places(e.fields, fields), next: g.Rows.Start, out: out}
	if err := query.Drain(stored, func(c query.Chunk) error { return m.write(c.Batch) }); err != nil {
		return nil, err
	}
	if err := out.EndFile(); err != nil {
		return nil, err
	}
	return out.Finished[0], nil
}

// orderedEdits yields the edits of a group, ascending by row id.
func (e *editor) orderedEdits(ctx context.Context, g *editedGroup) query.Stream {
	edits := storedEdits{e.edits.Read(g.Rows.Start)}
	if !g.unordered {
		return edits
	}
	byRowID := query.Query{Columns: e.fields, Order: []filter.SortKey{{Field: view.RowNumber}}, Memory: e.txn.Base.Memory / 2}
	return query.Sort(ctx, edits, e.fields, byRowID, query.OnHeap)
}

// patchMerger puts edits that ascend by row id in the place of their stored rows.
type patchMerger struct {
	edits   query.Stream
	pending vec.Batch // edits that were read but not applied
	places  []int     // of the file's columns in an edit
	next    int64     // the id of the next stored row
	out     *datawriter.Rolling
}

// write writes the next stored rows, in pieces that each take at most one batch of edits.
func (m *patchMerger) write(stored vec.Batch) error {
	for stored.Len > 0 {
		if m.pending.Len == 0 {
			if c, err := m.edits.Next(); err == nil {
				m.pending = c.Batch
			} else if !errors.Is(err, io.EOF) {
				return err
			}
		}
		ids, rows := vec.Values[int64](m.pending.Columns[0]), stored.Len
		n, _ := slices.BinarySearch(ids, m.next+int64(rows))
		if n > 0 && n == len(ids) {
			rows = int(ids[n-1]-m.next) + 1
		}
		positions := make([]int32, n)
		for i := range positions {
			positions[i] = int32(ids[i] - m.next)
		}
		a, patched := vec.Scratch(), stored.Slice(0, rows)
		for i, at := range m.places {
			var err error
			if patched.Columns[i], err = vec.Patch(a, patched.Columns[i], positions, m.pending.Columns[at].Slice(0, n)); err != nil {
				return err
			}
		}
		if err := m.out.Write(patched, a.Free); err != nil {
			return err
		}
		stored, m.pending, m.next = stored.Slice(rows, stored.Len), m.pending.Slice(n, m.pending.Len), m.next+int64(rows)
	}
	return nil
}

// storedEdits is the edits of a group as a stream.
type storedEdits struct{ reader *spill.Reader }

func (s storedEdits) Next() (query.Chunk, error) {
	b, err := s.reader.Next()
	return query.Chunk{Batch: b}, err
}

func (storedEdits) Close() {}
