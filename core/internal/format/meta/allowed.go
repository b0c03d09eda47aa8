package meta

import (
	"errors"
	"path"
	"strings"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/options"
)

// Location is a directory in a store.
type Location struct {
	FS  storage.FS
	Dir string
}

// Reach returns the store and the path of a file that the table's contents name, if it lies in the table or in
// an allowed place. Whoever can write to a table could otherwise have its readers hand out any file of theirs.
func (d *Directory) Reach(location string) (storage.FS, string, error) {
	file := withoutFileScheme(location)
	if isAbsolute(file) && !climbs(file) {
		if isUnder(file, d.Root) {
			return d.FS, file, nil
		}
		for _, place := range d.Allowed {
			if isUnder(file, place.Dir) || file == place.Dir {
				return place.FS, file, nil
			}
		}
	}
	return nil, "", errs.Unsupported("the table names the file %.500q, outside itself; to read that, "+
		"open the table with its directory in the option %s", location, options.AllowedPaths)
}

func isAbsolute(file string) bool { return strings.HasPrefix(file, "/") || storage.Scheme(file) != "" }

// AllowedDirs returns the directories of Allowed.
func (d *Directory) AllowedDirs() (dirs []string) {
	for _, place := range d.Allowed {
		dirs = append(dirs, place.Dir)
	}
	return dirs
}

// IsImported reports whether Java's import_files registered f, which then has a name that is not its file's.
// The file is still its owner's: we neither remove it nor write beside it.
func (f *DataFile) IsImported() bool {
	return f.ExternalPath != "" && path.Base(f.ExternalPath) != f.Name
}

// Locate is DataPath for a reader, which may also go to the allowed places.
func (d *Directory) Locate(schema *Schema, f *DataFile) (storage.FS, string, error) {
	file, err := d.DataPath(schema, f)
	if f.ExternalPath != "" && errors.Is(err, errs.ErrUnsupported) {
		return d.Reach(f.ExternalPath)
	}
	return d.FS, file, err
}
