package planner

import (
	"slices"

	"paimonidx/core/internal/value/keys"
	"paimonidx/core/internal/value/rowset"
)

// blockParts is how many neighbouring parts one comparison of keys can rule out.
const blockParts = 64

// block is neighbouring parts of a coverage, with the bounds of them all.
type block struct {
	parts  []Part
	bounds *keys.Meta   // nil if they rule out nothing
	rows   rowset.Range // from the first row of any part to the last
	files  int
}

// blocks divides the parts, in their order.
func (c *Coverage) blocks() []block {
	c.divide.Do(func() {
		for parts := range slices.Chunk(c.Parts, blockParts) {
			c.divided = append(c.divided, blockOf(parts))
		}
	})
	return c.divided
}

func blockOf(parts []Part) block {
	b := block{parts: parts}
	bounds := make([]*keys.Meta, 0, len(parts))
	for i := range parts {
		p := &parts[i]
		if p.Truncated || len(p.Spans) == 0 {
			return b
		}
		for _, span := range p.Spans {
			if b.rows.Len() == 0 {
				b.rows = span.Rows
			}
			b.rows = rowset.Range{Start: min(b.rows.Start, span.Rows.Start), End: max(b.rows.End, span.Rows.End)}
		}
		bounds = append(bounds, p.Bounds...)
	}
	b.bounds, b.files = keys.Enclosing(bounds), len(bounds)
	return b
}

// filesIn counts the files that record rows of scope.
func (b *block) filesIn(scope rowset.Set) (files int) {
	if scope.Covers(b.rows) {
		return b.files
	}
	for i := range b.parts {
		if b.parts[i].Overlaps(scope) {
			files += len(b.parts[i].Bounds)
		}
	}
	return files
}
