package metadata

import "paimonidx/core/internal/format/meta"

// Location is a directory in a store.
type Location = meta.Location

// IndexLocation returns where the table's side index lies. Paimon's orphan removal does not look there.
func (b *Branch) IndexLocation() Location {
	if b.ChosenIndexLocation != nil {
		return *b.ChosenIndexLocation
	}
	return Location{FS: b.FS, Dir: b.Root + "/_paimonidx"}
}
