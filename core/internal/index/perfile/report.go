package perfile

import (
	"slices"
	"strings"

	"paimonidx/core/internal/table/query"
	"paimonidx/core/internal/table/view"
)

// Report is what per-file indexes did for a plan.
type Report struct {
	// Files and Rows count what the plan no longer reads. Rows includes those of Files.
	Files, Rows int64

	used    []use
	damaged []*view.File
}

func (r *Report) add(p *probe) {
	for _, u := range p.used {
		if !slices.Contains(r.used, u) {
			r.used = append(r.used, u)
		}
	}
	for _, f := range p.damaged {
		if !slices.Contains(r.damaged, f) {
			r.damaged = append(r.damaged, f)
		}
	}
}

// Describe adds the report to a plan's outline, unless no index was asked.
func (r *Report) Describe(tree *query.Outline) {
	if len(r.used) > 0 {
		names := make([]string, len(r.used))
		for i, u := range r.used {
			names[i] = u.kind + " (" + u.column + ")"
		}
		tree.Add("File indexes: %s", strings.Join(names, ", ")).
			Add("ruled out %s, %s in all", query.Counted(r.Files, "data file"), query.Counted(r.Rows, "row"))
	}
	if len(r.damaged) > 0 {
		tree.Add("Passed over the unreadable file indexes of %s, such as %s",
			query.Counted(int64(len(r.damaged)), "data file"), r.damaged[0].Name)
	}
}
