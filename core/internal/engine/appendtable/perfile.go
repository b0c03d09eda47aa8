package appendtable

import (
	"context"
	"slices"

	"paimonidx/core/internal/index/perfile"
	"paimonidx/core/internal/table/scan"
)

// askFileIndexes narrows the pieces for which no other index has answered.
func (p *Plan) askFileIndexes(ctx context.Context) error {
	var questions []perfile.Question
	var asked []*scan.Piece
	for i := range p.pieces {
		piece := &p.pieces[i]
		if perfile.MayNarrow(piece.Group, piece.Prune) && (p.answer == nil || p.answer.Uncovered.Overlaps(piece.Rows)) {
			questions, asked = append(questions, perfile.Question{Group: piece.Group, Where: piece.Prune}), append(asked, piece)
		}
	}
	if err := perfile.Answer(ctx, p.View.Layout, p.Query, questions, &p.perFile); err != nil || asked == nil {
		return err
	}
	for i, piece := range asked {
		kept := piece.Candidates.Intersect(questions[i].Rows.Shift(piece.Rows.Start))
		p.perFile.Rows += piece.Candidates.Count() - kept.Count()
		if piece.Candidates = kept; len(kept) == 0 {
			p.perFile.Files += int64(len(piece.Files))
		}
	}
	p.pieces = slices.DeleteFunc(p.pieces, func(piece scan.Piece) bool { return len(piece.Candidates) == 0 })
	return nil
}
