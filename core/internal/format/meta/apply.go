package meta

import (
	"bytes"
	"slices"
)

// SameIdentity reports whether a DELETE of f cancels an ADD of g. It follows
// Java's FileEntry.Identifier, except that partitions are compared by value.
func (f *DataFile) SameIdentity(g *DataFile) bool {
	return f == g || f.Name == g.Name && f.Level == g.Level && f.Bucket == g.Bucket &&
		f.Partition.Key == g.Partition.Key && f.ExternalPath == g.ExternalPath &&
		slices.Equal(f.ExtraFiles, g.ExtraFiles) && bytes.Equal(f.EmbeddedIndex, g.EmbeddedIndex)
}

// FileSet finds files by identity.
type FileSet struct {
	last     map[string]int32 // one more than the position of the last file of each name
	previous []int32          // likewise, for the file of the same name before each file
	files    []*DataFile
}

// NewFileSet returns an empty set with room for size files.
func NewFileSet(size int) *FileSet {
	return &FileSet{make(map[string]int32, size), make([]int32, 0, size), make([]*DataFile, 0, size)}
}

// Find returns the position, in order of insertion, of the file with f's identity, or -1.
func (s *FileSet) Find(f *DataFile) int {
	i := s.last[f.Name]
	for i > 0 && !s.files[i-1].SameIdentity(f) {
		i = s.previous[i-1]
	}
	return int(i) - 1
}

// Insert adds f unless its identity is there, and returns the position either way.
func (s *FileSet) Insert(f *DataFile) int {
	if i := s.Find(f); i >= 0 {
		return i
	}
	s.previous, s.files = append(s.previous, s.last[f.Name]), append(s.files, f)
	s.last[f.Name] = int32(len(s.files))
	return len(s.files) - 1
}

// Apply returns the files that are live after entries, and the DELETEs that found no
// ADD. It counts instead of going by order, because sorted manifests can put a DELETE
// first. If some file ends up live more than once, it returns only that, as twice.
func Apply(live []*DataFile, entries []Entry) (files, unmatched []*DataFile, twice *DataFile) {
	if len(entries) == 0 {
		return live, nil, nil
	}
	type tally struct {
		net   int // ADDs less DELETEs
		added *DataFile
	}
	touched, tallies := NewFileSet(len(entries)), make([]tally, len(entries))
	for _, e := range entries {
		if t := &tallies[touched.Insert(e.File)]; e.Delete {
			t.net--
		} else {
			t.net, t.added = t.net+1, e.File
		}
	}
	files = make([]*DataFile, 0, len(live)+len(touched.files))
	for _, f := range live {
		if i := touched.Find(f); i >= 0 {
			tallies[i].net++
		} else {
			files = append(files, f)
		}
	}
	for i, f := range touched.files {
		switch t := tallies[i]; {
		case t.net > 1:
			return nil, nil, f
		case t.net == 1:
			files = append(files, t.added)
		case t.net < 0:
			unmatched = append(unmatched, f)
		}
	}
	return slices.Clip(files), unmatched, nil
}
