package primarykey

import (
	"context"
	"slices"

	"paimonidx/core/internal/index/perfile"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/rowset"
)

// fileRows has, for some files, the only positions that can matter to a query.
type fileRows map[*file]rowset.Set

func (r fileRows) narrow(s selection) selection {
	if rows, known := r[s.file]; known {
		s.rows = s.rows.Intersect(rows)
	}
	return s
}

// askFileIndexes narrows the sections by per-file indexes, under the rules that hold for statistics:
//
//   - A condition on the key rules out records in any file.
//   - Any condition does so in a file that overlaps no other.
//   - Where files overlap, a record that fails may hide an older one that passes, so only the whole section can
//     go: if none of its records matches, and the merge engine chooses one of them rather than folding them.
func (p *Plan) askFileIndexes(ctx context.Context) error {
	if p.query.Changes {
		return nil
	}
	byKey, err := p.askFiles(ctx, func(s section) filter.Expr {
		if len(s.files) > 1 {
			return s.onKey
		}
		return filter.Everything
	})
	if err != nil {
		return err
	}
	p.keepRows(byKey)
	byRow, err := p.askFiles(ctx, func(s section) filter.Expr {
		if len(s.files) > 1 && p.view.rules.Engine.Folds() {
			return filter.Everything
		}
		return s.onRow
	})
	if err != nil || byRow == nil {
		return err
	}
	for _, s := range p.sections {
		mayMatch := func(f *file) bool {
			rows, asked := byRow[f]
			return (!asked || len(rows) > 0) && filter.MayMatch(s.onRow, f.group.Stats)
		}
		if len(s.files) > 1 && slices.ContainsFunc(s.files, mayMatch) {
			for _, f := range s.files {
				delete(byRow, f)
			}
		} else if len(s.files) > 1 && !p.view.rules.Engine.Folds() {
			for _, f := range s.files {
				byRow[f] = nil
			}
		}
	}
	p.keepRows(byRow)
	return nil
}

// askFiles returns, for the files that have indexes, the rows that may meet their section's condition.
func (p *Plan) askFiles(ctx context.Context, condition func(section) filter.Expr) (fileRows, error) {
	var questions []perfile.Question
	var asked []*file
	for _, s := range p.sections {
		where := condition(s)
		for _, f := range s.files {
			if perfile.MayNarrow(f.group, where) && (p.index.answer == nil || p.index.answer.Uncovered.Overlaps(f.group.Rows)) {
				questions, asked = append(questions, perfile.Question{Group: f.group, Where: where}), append(asked, f)
			}
		}
	}
	if err := perfile.Answer(ctx, p.view.Layout, p.query, questions, &p.perFile); err != nil || asked == nil {
		return nil, err
	}
	answers := make(fileRows, len(asked))
	for i, f := range asked {
		answers[f] = questions[i].Rows
	}
	return answers, nil
}

// keepRows narrows some files to the given rows, and drops the files and sections that have none left.
func (p *Plan) keepRows(answers fileRows) {
	if answers == nil {
		return
	}
	if p.fileRows == nil {
		p.fileRows = make(fileRows, len(answers))
	}
	for f, rows := range answers {
		before := p.fileRows.narrow(whole(f))
		p.fileRows[f] = before.rows.Intersect(rows)
		if p.perFile.Rows += before.rows.Count() - p.fileRows[f].Count(); len(p.fileRows[f]) == 0 {
			p.perFile.Files++
		}
	}
	for i := range p.sections {
		s := &p.sections[i]
		s.files = slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return len(p.fileRows.narrow(whole(f)).rows) == 0 })
	}
	p.sections = slices.DeleteFunc(p.sections, func(s section) bool { return len(s.files) == 0 })
}
