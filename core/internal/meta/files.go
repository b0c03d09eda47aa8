package meta

import (
	"encoding/binary"
	"strings"

	"paimonidx/core/internal/rowset"
)

// FileSource tells how a data file came to be.
type FileSource int8

// The sources, numbered as in a manifest.
const (
	SourceUnknown FileSource = iota - 1
	FromAppend
	FromCompact
)

// StoredStats is statistics as a manifest holds them: two BinaryRows and the null counts, -1 where unknown.
type StoredStats struct {
	Min, Max []byte
	Nulls    []int64
}

// DataFile is a data or changelog file with its place in the table.
type DataFile struct {
	Partition                *Partition
	Bucket, TotalBuckets     int32
	Name                     string
	Size, Rows               int64
	MinKey, MaxKey           []byte
	KeyStats, ValueStats     StoredStats
	MinSequence, MaxSequence int64
	SchemaID                 int64
	Level                    int32
	ExtraFiles               []string
	CreatedMillis            int64 // 0 if unknown
	DeleteRows               int64 // retractions in a primary-key table; -1 if unknown
	EmbeddedIndex            []byte
	Source                   FileSource
	StatsColumns             []string // the columns of ValueStats; nil for all, empty for none
	ExternalPath             string
	FirstRowID               int64    // -1 if it has none
	WriteColumns             []string // nil for all
	ColumnSequences          []int64
}

// Entry adds a file to the table or deletes it.
type Entry struct {
	Delete bool
	File   *DataFile
}

// DeletionVectorsType is the IndexFile.Type of a file of deletion vectors.
const DeletionVectorsType = "DELETION_VECTORS"

// HashType is the IndexFile.Type of a dynamic bucket's key hashes.
const HashType = "HASH"

// IndexFile is a file of deletion vectors, of key hashes or of a global index.
type IndexFile struct {
	Partition    *Partition
	Bucket       int32
	Type, Name   string
	Size, Rows   int64
	ExternalPath string
	Deletions    []DeletionRange
	Global       *GlobalIndex
}

// DeletionRange places one data file's deletion vector within an index file.
type DeletionRange struct {
	DataFile       string
	Offset, Length int32
	Cardinality    int64 // -1 if unknown
}

// GlobalIndex says what a global index file covers.
type GlobalIndex struct {
	Rows         rowset.Range // half-open, unlike in the manifest
	Fields       []int        // ids of the key columns
	Meta, Source []byte
}

// sourcePrefix is the magic and version of Java's DataEvolutionIndexSourceMeta. A big-endian snapshot id follows.
const sourcePrefix = "DEIX\x00\x00\x00\x01"

// SourceMeta returns the GlobalIndex.Source of an index that reflects the given snapshot.
func SourceMeta(snapshotID int64) []byte {
	return binary.BigEndian.AppendUint64([]byte(sourcePrefix), uint64(snapshotID))
}

// SourceSnapshot returns the snapshot that the index reflects, if it records one.
func (g *GlobalIndex) SourceSnapshot() (id int64, ok bool) {
	if len(g.Source) != len(sourcePrefix)+8 || string(g.Source[:len(sourcePrefix)]) != sourcePrefix {
		return 0, false
	}
	id = int64(binary.BigEndian.Uint64(g.Source[len(sourcePrefix):]))
	return max(id, 0), id > 0
}

// IsSideFile reports whether f holds a blob or vector column beside the normal files of its rows.
func (f *DataFile) IsSideFile() bool {
	return strings.HasSuffix(f.Name, ".blob") || strings.Contains(f.Name, ".vector.")
}

// Format returns the file format that f's name gives, such as "parquet".
func (f *DataFile) Format() string {
	name := f.Name
	for _, compressed := range [...]string{".gz", ".bz2", ".deflate", ".snappy", ".lz4", ".zst"} {
		name = strings.TrimSuffix(name, compressed)
	}
	return strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
}

// RowIDs returns the row ids of a file that has a FirstRowID.
func (f *DataFile) RowIDs() rowset.Range {
	return rowset.Range{Start: f.FirstRowID, End: f.FirstRowID + f.Rows}
}
