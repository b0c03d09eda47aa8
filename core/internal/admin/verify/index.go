package verify

import (
	"fmt"
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/index/global"
	"paimonidx/core/internal/index/kinds"
	"paimonidx/core/internal/table/view"
	"paimonidx/core/internal/value/rowset"
)

// checkIndexes holds each group of each index that we can read against the data. Stale
// groups are no exception: we pass over them, but other engines trust them.
func (c *checker) checkIndexes(v *view.View) {
	for _, d := range global.Of(v).Definitions {
		if d.Unusable != "" {
			continue
		}
		coverage, err := d.Coverage(c.ctx)
		if !c.ok(err) {
			continue
		}
		c.ok(par.EachOn(c.ctx, storage.Workers(c.branch.FS), len(d.Groups), func(i int) error {
			g := d.Groups[i]
			if i > 0 && d.Groups[i-1].Rows.Overlaps(g.Rows) {
				c.damaged(g.Files[0].Name, "it and %s both index row %d", d.Groups[i-1].Files[0].Name, g.Rows.Start)
			}
			if !slices.ContainsFunc(g.Files, func(f *meta.IndexFile) bool { return !c.sound(f.Name) }) &&
				!slices.ContainsFunc(v.Overlapping(g.Rows), func(g *view.Group) bool { return !c.readable(g) }) {
				c.ok(c.checkIndexGroup(v, d, g, coverage.Stale))
			}
			return nil
		}))
	}
}

func (c *checker) checkIndexGroup(v *view.View, d *global.Definition, g *global.Group, stale rowset.Set) error {
	digest, err := d.DigestData(c.ctx, v, g, rowset.Set{g.Rows})
	if err != nil {
		return err
	}
	names := make([]string, len(g.Files))
	for i, f := range g.Files {
		names[i] = f.Name
		open := func() (kinds.Reader, error) { return d.Open(c.ctx, v.Layout, f) }
		if err := checkIndexFile(open, d.Definition, digest, f); err != nil {
			return err
		}
	}
	wrong := digest.Disagreement()
	if len(wrong) == 0 {
		return nil
	}
	files, where := strings.Join(names, ", "), fmt.Sprintf("row ids %d to %d", wrong[0].Start, wrong[0].End-1)
	if stale.Overlaps(wrong[0]) {
		return errs.Invalid("%s is stale: keys of the index %s have changed at %s, so other engines miss rows there; "+
			"build the index again", files, d, where)
	}
	return errs.Corrupt(files, "the index %s does not hold each row once under its key, at %s; "+
		"drop it and build it again", d, where)
}
