package meta

import (
	"bytes"
	"encoding/binary"
	"strings"

	"paimonidx/core/internal/value/rowset"
)

// The JSON names in this file are part of the format of splits, version 1.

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
	Min   []byte  `json:"Min"`
	Max   []byte  `json:"Max"`
	Nulls []int64 `json:"Nulls"`
}

// DataFile is a data or changelog file with its place in the table.
type DataFile struct {
	Partition       *Partition  `json:"Partition"`
	Bucket          int32       `json:"Bucket"`
	TotalBuckets    int32       `json:"TotalBuckets"`
	Name            string      `json:"Name"`
	Size            int64       `json:"Size"`
	Rows            int64       `json:"Rows"`
	MinKey          []byte      `json:"MinKey"`
	MaxKey          []byte      `json:"MaxKey"`
	KeyStats        StoredStats `json:"KeyStats"`
	ValueStats      StoredStats `json:"ValueStats"`
	MinSequence     int64       `json:"MinSequence"`
	MaxSequence     int64       `json:"MaxSequence"`
	SchemaID        int64       `json:"SchemaID"`
	Level           int32       `json:"Level"`
	ExtraFiles      []string    `json:"ExtraFiles"`
	CreatedMillis   int64       `json:"CreatedMillis"` // by its writer's local clock, see wallclock; -1 if unknown
	DeleteRows      int64       `json:"DeleteRows"`    // retractions in a primary-key table; -1 if unknown
	EmbeddedIndex   []byte      `json:"EmbeddedIndex"`
	Source          FileSource  `json:"Source"`
	StatsColumns    []string    `json:"StatsColumns"` // the columns of ValueStats; nil for all, empty for none
	ExternalPath    string      `json:"ExternalPath"`
	FirstRowID      int64       `json:"FirstRowID"`   // -1 if it has none
	WriteColumns    []string    `json:"WriteColumns"` // nil for all
	ColumnSequences []int64     `json:"ColumnSequences"`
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
	Partition    *Partition      `json:"Partition"`
	Bucket       int32           `json:"Bucket"`
	Type         string          `json:"Type"`
	Name         string          `json:"Name"`
	Size         int64           `json:"Size"`
	Rows         int64           `json:"Rows"`
	ExternalPath string          `json:"ExternalPath"`
	Deletions    []DeletionRange `json:"Deletions"`
	Global       *GlobalIndex    `json:"Global"`
}

// DeletionRange places one data file's deletion vector within an index file.
type DeletionRange struct {
	DataFile    string `json:"DataFile"`
	Offset      int32  `json:"Offset"`
	Length      int32  `json:"Length"`
	Cardinality int64  `json:"Cardinality"` // -1 if unknown
}

// GlobalIndex says what a global index file covers.
type GlobalIndex struct {
	Rows   rowset.Range `json:"Rows"`   // half-open, unlike in the manifest
	Fields []int        `json:"Fields"` // ids of the key columns
	Meta   []byte       `json:"Meta"`
	Source []byte       `json:"Source"`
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

// ListsDataFiles reports whether this is a primary-key index, whose Rows number the rows of the files in its Source.
func (g *GlobalIndex) ListsDataFiles() bool { return bytes.HasPrefix(g.Source, []byte{0, 0, 0, 1}) }

// IsSideFile reports whether f holds a blob or vector column beside the normal files of its rows.
func (f *DataFile) IsSideFile() bool {
	return strings.HasSuffix(f.Name, ".blob") || strings.HasSuffix(f.Name, ".video") || strings.Contains(f.Name, ".vector.")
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
