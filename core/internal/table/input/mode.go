package input

import "paimonidx/core/internal/base/errs"

// Mode says what an append replaces.
type Mode string

// The modes of an append.
const (
	AddOnly             Mode = "append"
	OverwriteTable      Mode = "overwrite"
	OverwritePartitions Mode = "overwrite_partitions" // those that get new rows
)

// ParseMode returns the mode of a name; the default only adds.
func ParseMode(name string) (Mode, error) {
	switch mode := Mode(name); mode {
	case "":
		return AddOnly, nil
	case AddOnly, OverwriteTable, OverwritePartitions:
		return mode, nil
	}
	return "", errs.Invalid("unknown mode %q; use append, overwrite or overwrite_partitions", name)
}

// Overwrites reports whether the mode replaces any rows.
func (m Mode) Overwrites() bool { return m == OverwriteTable || m == OverwritePartitions }
