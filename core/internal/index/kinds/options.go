package kinds

import (
	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/meta"
)

// RowsPerFile returns the records-per-range option, under any of its names.
func RowsPerFile(options meta.Options) (int64, error) {
	for _, name := range []string{
		"sorted-index.records-per-file", "sorted-index.records-per-range", "btree-index.records-per-range",
	} {
		if _, set := options[name]; !set {
			continue
		}
		rows, err := options.Int(name, 0)
		if err == nil && rows <= 0 {
			err = errs.Invalid("option %s must be at least 1, not %d", name, rows)
		}
		return rows, err
	}
	return 25_000_000, nil
}
