package primarykey

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/engine/primarykey/mergetree"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table"
	"paimonidx/core/internal/table/input"
	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

// edit says what record to write for each row that a filter selects.
type edit struct {
	kind   mergetree.Kind
	copied []types.Field // from the row; other columns are NULL
	added  int64         // the bytes that finish adds to a row
	// finish, which may be nil, completes or refuses a batch with the table's columns.
	finish func(b vec.Batch) error
}

// Update implements table.Engine: it gives the rows that pass a filter the same new values.
func (*Engine) Update(values arrow.RecordBatch, where input.Binder, strategy string) (table.Mutation, error) {
	return editRows(where, func(ctx context.Context, tv *treeView) (edit, error) {
		fields, row, err := input.Assignments(ctx, tv.Layout, values)
		if err != nil {
			return edit{}, err
		}
		return tv.updating(fields, row)
	}), checkStrategy(strategy)
}

func (tv *treeView) updating(fields []types.Field, row vec.Batch) (edit, error) {
	rules := tv.rules
	if rules.Engine != mergetree.Deduplicate && rules.Engine != mergetree.PartialUpdate {
		return edit{}, errs.Unsupported("update is not supported with merge-engine=%s, which would merge the new "+
			"values rather than set them; upsert rows instead", rules.Engine)
	}
	// A record leaves a sequence group alone if it has only NULLs there.
	var grouped []types.Field
	for _, g := range rules.Groups {
		grouped = slices.Concat(grouped, g.Ordering, g.Protected)
	}
	if len(types.Without(rules.Sequence, grouped)) < len(rules.Sequence) {
		return edit{}, errs.Unsupported("update is not supported with sequence.field in a sequence group; upsert rows instead")
	}
	for i, field := range fields {
		switch {
		case among(rules.Key, fields[i:i+1]):
			return edit{}, errs.Invalid("column %q is part of the primary key and cannot be updated; "+
				"delete the rows and upsert them anew", field.Name)
		case among(grouped, fields[i:i+1]):
			return edit{}, errs.Unsupported("update cannot set column %q, which is in a sequence group; upsert rows instead", field.Name)
		case rules.Engine == mergetree.PartialUpdate && row.Columns[i].IsNull(0):
			return edit{}, errs.Unsupported("update cannot set column %q to NULL, which merge-engine=partial-update "+
				"takes to mean unchanged", field.Name)
		}
	}
	format, places := rules.Format(tv.Schema.Fields...), types.Places(tv.Schema.Fields, fields)
	return edit{kind: mergetree.UpdateAfter, copied: types.Without(tv.Schema.Fields, grouped), added: row.Size(), finish: func(b vec.Batch) error {
		changed, err := vec.TakeBatch(nil, row, make([]int32, b.Len))
		if err != nil {
			return err
		}
		before := inFormat(format, tv.Schema.Fields, b)
		for i, at := range places {
			b.Columns[at] = changed.Columns[i]
		}
		after := inFormat(format, tv.Schema.Fields, b)
		for i := range b.Len {
			if format.CompareSequence(after, i, before, i) < 0 {
				return errs.Invalid("the update takes sequence.field back, so the stored row would stay; use a later value")
			}
		}
		return nil
	}}, nil
}

// inFormat places the columns of a batch as a format has them.
func inFormat(format *mergetree.Format, fields []types.Field, b vec.Batch) []*vec.Vector {
	columns := make([]*vec.Vector, len(format.Fields))
	for i, at := range format.Places(fields...) {
		columns[at] = b.Columns[i]
	}
	return columns
}

// Delete implements table.Engine.
func (*Engine) Delete(where input.Binder) (table.Mutation, error) {
	return editRows(where, func(_ context.Context, tv *treeView) (edit, error) { return tv.deleting() }), nil
}

func (tv *treeView) deleting() (edit, error) {
	rules, e := tv.rules, edit{kind: mergetree.Delete, copied: tv.Schema.Fields}
	var removing []types.Field
	for _, g := range rules.Groups {
		if g.Removes {
			removing = append(removing, g.Ordering...)
		}
	}
	switch {
	case rules.IgnoreDelete:
		return e, errs.Unsupported("delete is not supported on a table with ignore-delete=true")
	case rules.Engine == mergetree.FirstRow:
		return e, errs.Unsupported("delete is not supported with merge-engine=first-row")
	case rules.Engine == mergetree.Deduplicate:
		return e, nil
	case !rules.RemovesOnDelete && removing == nil:
		return e, errs.Unsupported("delete with merge-engine=%[1]s needs the option %[1]s.remove-record-on-delete "+
			"or, with sequence groups, partial-update.remove-record-on-sequence-group", rules.Engine)
	}
	// A later record of the key inherits the values of the -D, so it gets as few as will do.
	needed := slices.Concat(rules.Key, tv.PartitionFields, rules.Sequence, removing)
	e.copied = slices.DeleteFunc(slices.Clone(tv.Schema.Fields), func(field types.Field) bool {
		return !field.Type.NotNull && types.IndexOf(needed, field.ID) < 0
	})
	e.finish = func(b vec.Batch) error {
		for i := 0; i < b.Len && removing != nil; i++ {
			if !slices.ContainsFunc(removing, func(field types.Field) bool {
				return !b.Columns[types.IndexOf(tv.Schema.Fields, field.ID)].IsNull(i)
			}) {
				return errs.Unsupported("a row cannot be deleted while its column %q, which orders deletes, is NULL", removing[0].Name)
			}
		}
		return nil
	}
	return e, nil
}

// editRows writes a record for each row that passes a filter. No such row may change or appear before it commits.
func editRows(where input.Binder, plan func(context.Context, *treeView) (edit, error)) table.Mutation {
	return write(func(ctx context.Context, tv *treeView) (o operation, err error) {
		e, err := plan(ctx, tv)
		if err != nil {
			return o, err
		}
		for _, field := range types.Without(tv.Schema.Fields, e.copied) {
			if field.Type.NotNull {
				return o, errs.Unsupported("update is not supported with the NOT NULL column %q in a sequence group", field.Name)
			}
		}
		condition, err := where(tv.Layout)
		if err != nil {
			return o, err
		}
		o.source = newSource(ctx, tv, tv.Schema.Fields)
		o.read = func(p *meta.Partition) bool { return !filter.IsConst(tv.Bind(condition, p), false) }
		o.updates, o.deletes = e.kind != mergetree.Delete, e.kind == mergetree.Delete
		// Rows that still await a compaction count too, although readers may not see them yet.
		p, err := tv.indexedPlan(ctx, query.Query{Columns: e.copied, Filter: condition}, false)
		if err != nil {
			return o, err
		}
		rows := p.Rows(ctx, e.copied, query.OnHeap, new(query.Metrics))
		return o, query.Drain(rows, func(c query.Chunk) error {
			step := int(max(tv.Memory.Batch()/(e.added+1), 1))
			for start := 0; start < c.Len; start += step {
				if err := e.apply(o.source, c.Slice(start, min(start+step, c.Len))); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (e edit) apply(to *source, rows vec.Batch) error {
	b := vec.Batch{Len: rows.Len}
	for i, at := range types.Places(e.copied, to.fields) {
		if at >= 0 {
			b.Columns = append(b.Columns, rows.Columns[at])
		} else {
			b.Columns = append(b.Columns, vec.AllNull(nil, to.fields[i].Type, b.Len))
		}
	}
	if e.finish != nil {
		if err := e.finish(b); err != nil {
			return err
		}
	}
	return to.add(b, slices.Repeat([]mergetree.Kind{e.kind}, b.Len), nil)
}
