package formats

import (
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/orc"
	"paimonidx/core/internal/format/options"
)

// Configure applies the table options that concern reading to a file that was just opened.
func Configure(r datafile.Reader, o options.Map) {
	if !options.CaseSensitive.Get(o) {
		r.IgnoreCase()
	}
	if file, ok := r.(*orc.Reader); ok && options.ORCLegacyInstants.Get(o) {
		file.UnshiftInstants(options.ORCTimeZone.Get(o))
	}
}
