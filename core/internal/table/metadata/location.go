package metadata

import "paimonidx/core/internal/base/storage"

// Location is a directory in a store.
type Location struct {
	FS  storage.FS
	Dir string
}

// IndexLocation returns where the table's side index lies. Paimon's orphan removal does not look there.
func (b *Branch) IndexLocation() Location {
	if b.ChosenIndexLocation != nil {
		return *b.ChosenIndexLocation
	}
	return Location{b.FS, b.Root + "/_paimonidx"}
}
