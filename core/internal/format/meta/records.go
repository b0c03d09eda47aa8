package meta

import (
	"errors"
	"fmt"
	"math"

	"paimonidx/core/internal/base/errs"
)

// The record types mirror the Avro schemas. A pointer stands for a nullable
// field whose null differs from its zero value.

const (
	manifestVersion = 2 // of manifests and their lists
	indexVersion    = 1
)

func checkVersion(found, known int32) error {
	switch found {
	case known:
		return nil
	case 0:
		return errors.New("a record has no _VERSION")
	}
	return errs.Unsupported("manifest format version %d is not supported; only %d is", found, known)
}

// orElse returns the value of a nullable field.
func orElse[T any](field *T, null T) T {
	if field == nil {
		return null
	}
	return *field
}

// when returns a nullable field that has the value if present is true.
func when[T any](present bool, value *T) *T {
	if !present {
		return nil
	}
	return value
}

// listOf returns a nullable list as a slice that is nil only for null.
func listOf[T any](field *[]T) []T {
	if field != nil && *field == nil {
		return []T{}
	}
	return orElse(field, nil)
}

// nilIfEmpty is for lists in which null and empty mean the same.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

type statsRecord struct {
	Min   []byte    `avro:"_MIN_VALUES"`
	Max   []byte    `avro:"_MAX_VALUES"`
	Nulls *[]*int64 `avro:"_NULL_COUNTS"`
}

func (r *statsRecord) decode() StoredStats {
	counts := orElse(r.Nulls, nil)
	s := StoredStats{Min: r.Min, Max: r.Max, Nulls: make([]int64, len(counts))}
	for i, count := range counts {
		s.Nulls[i] = orElse(count, -1)
	}
	return s
}

// encodeStats writes no null list and no row without its count: Java dereferences both.
func encodeStats(s *StoredStats) statsRecord {
	counts := make([]*int64, len(s.Nulls))
	for i := range s.Nulls {
		counts[i] = when(s.Nulls[i] >= 0, &s.Nulls[i])
	}
	return statsRecord{rowOrEmpty(s.Min), rowOrEmpty(s.Max), &counts}
}

func rowOrEmpty(row []byte) []byte {
	if len(row) < len(emptyRow) {
		return emptyRow
	}
	return row
}

type listRecord struct {
	Version        int32       `avro:"_VERSION"`
	Name           string      `avro:"_FILE_NAME"`
	Size           int64       `avro:"_FILE_SIZE"`
	Added          int64       `avro:"_NUM_ADDED_FILES"`
	Deleted        int64       `avro:"_NUM_DELETED_FILES"`
	PartitionStats statsRecord `avro:"_PARTITION_STATS"`
	SchemaID       int64       `avro:"_SCHEMA_ID"`
	MinBucket      *int32      `avro:"_MIN_BUCKET"`
	MaxBucket      *int32      `avro:"_MAX_BUCKET"`
	MinLevel       *int32      `avro:"_MIN_LEVEL"`
	MaxLevel       *int32      `avro:"_MAX_LEVEL"`
	MinRowID       *int64      `avro:"_MIN_ROW_ID"`
	MaxRowID       *int64      `avro:"_MAX_ROW_ID"`
	TotalBuckets   *int32      `avro:"_TOTAL_BUCKETS"`
	ExtraFiles     *[]string   `avro:"_EXTRA_FILES"`
}

func (r *listRecord) decode() (*ManifestRef, error) {
	if err := checkVersion(r.Version, manifestVersion); err != nil {
		return nil, err
	}
	ref := &ManifestRef{
		Name: r.Name, Size: r.Size, Added: r.Added, Deleted: r.Deleted, ExtraFiles: orElse(r.ExtraFiles, nil),
		record: *r,
	}
	stats := r.PartitionStats.decode()
	ref.record.PartitionStats = encodeStats(&stats)
	if r.Size < 0 || r.Added < 0 || r.Deleted < 0 {
		return nil, fmt.Errorf("manifest %s has a negative size or count", r.Name)
	}
	return ref, errors.Join(checkFileNames(r.Name), checkFileNames(ref.ExtraFiles...))
}

type entryRecord struct {
	Version      int32      `avro:"_VERSION"`
	Kind         int32      `avro:"_KIND"`
	Partition    []byte     `avro:"_PARTITION"`
	Bucket       int32      `avro:"_BUCKET"`
	TotalBuckets int32      `avro:"_TOTAL_BUCKETS"`
	File         fileRecord `avro:"_FILE"`
}

type fileRecord struct {
	Name            string      `avro:"_FILE_NAME"`
	Size            int64       `avro:"_FILE_SIZE"`
	Rows            int64       `avro:"_ROW_COUNT"`
	MinKey          []byte      `avro:"_MIN_KEY"`
	MaxKey          []byte      `avro:"_MAX_KEY"`
	KeyStats        statsRecord `avro:"_KEY_STATS"`
	ValueStats      statsRecord `avro:"_VALUE_STATS"`
	MinSequence     int64       `avro:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence     int64       `avro:"_MAX_SEQUENCE_NUMBER"`
	SchemaID        int64       `avro:"_SCHEMA_ID"`
	Level           int32       `avro:"_LEVEL"`
	ExtraFiles      []string    `avro:"_EXTRA_FILES"`
	CreatedMillis   *int64      `avro:"_CREATION_TIME"`
	DeleteRows      *int64      `avro:"_DELETE_ROW_COUNT"`
	EmbeddedIndex   *[]byte     `avro:"_EMBEDDED_FILE_INDEX"`
	Source          *FileSource `avro:"_FILE_SOURCE"`
	StatsColumns    *[]string   `avro:"_VALUE_STATS_COLS"`
	ExternalPath    *string     `avro:"_EXTERNAL_PATH"`
	FirstRowID      *int64      `avro:"_FIRST_ROW_ID"`
	WriteColumns    *[]string   `avro:"_WRITE_COLS"`
	ColumnSequences *[]int64    `avro:"_WRITE_COLS_SEQUENCES"`
}

func (e *entryRecord) decode(partitions *partitionDecoder) (Entry, error) {
	if err := checkVersion(e.Version, manifestVersion); err != nil {
		return Entry{}, err
	}
	if e.Kind != 0 && e.Kind != 1 {
		return Entry{}, fmt.Errorf("there is no entry kind %d", e.Kind)
	}
	partition, err := partitions.decode(e.Partition)
	if err != nil {
		return Entry{}, fmt.Errorf("the partition of %s: %w", e.File.Name, err)
	}
	r := &e.File
	f := &DataFile{
		Partition: partition, Bucket: e.Bucket, TotalBuckets: e.TotalBuckets, Name: r.Name, Size: r.Size, Rows: r.Rows,
		MinKey: r.MinKey, MaxKey: r.MaxKey, KeyStats: r.KeyStats.decode(), ValueStats: r.ValueStats.decode(),
		MinSequence: r.MinSequence, MaxSequence: r.MaxSequence, SchemaID: r.SchemaID, Level: r.Level,
		ExtraFiles:      nilIfEmpty(r.ExtraFiles),
		CreatedMillis:   orElse(r.CreatedMillis, -1),
		DeleteRows:      orElse(r.DeleteRows, -1),
		EmbeddedIndex:   listOf(r.EmbeddedIndex),
		Source:          orElse(r.Source, SourceUnknown),
		StatsColumns:    listOf(r.StatsColumns),
		ExternalPath:    orElse(r.ExternalPath, ""),
		FirstRowID:      orElse(r.FirstRowID, -1),
		WriteColumns:    listOf(r.WriteColumns),
		ColumnSequences: listOf(r.ColumnSequences),
	}
	return Entry{Delete: e.Kind == 1, File: f}, f.check()
}

// check is applied both to what is read and to what is about to be written.
func (f *DataFile) check() error {
	if f.Size < 0 || f.Rows < 0 || f.SchemaID < 0 || f.Level < 0 || f.FirstRowID < -1 ||
		f.FirstRowID > math.MaxInt64-f.Rows {
		return fmt.Errorf("the size, rows, schema, level or row ids of %s are out of range", f.Name)
	}
	if err := checkFileNames(f.Name); err != nil {
		return err
	}
	return checkFileNames(f.ExtraFiles...)
}

func (e *entryRecord) encode(entry Entry) *entryRecord {
	f := entry.File
	*e = entryRecord{Version: manifestVersion, Partition: f.Partition.Bytes, Bucket: f.Bucket, TotalBuckets: f.TotalBuckets}
	if entry.Delete {
		e.Kind = 1
	}
	e.File = fileRecord{
		Name: f.Name, Size: f.Size, Rows: f.Rows, MinKey: rowOrEmpty(f.MinKey), MaxKey: rowOrEmpty(f.MaxKey),
		KeyStats: encodeStats(&f.KeyStats), ValueStats: encodeStats(&f.ValueStats),
		MinSequence: f.MinSequence, MaxSequence: f.MaxSequence, SchemaID: f.SchemaID, Level: f.Level,
		ExtraFiles:      f.ExtraFiles,
		CreatedMillis:   when(f.CreatedMillis != -1, &f.CreatedMillis),
		DeleteRows:      when(f.DeleteRows >= 0, &f.DeleteRows),
		EmbeddedIndex:   when(f.EmbeddedIndex != nil, &f.EmbeddedIndex),
		Source:          when(f.Source != SourceUnknown, &f.Source),
		StatsColumns:    when(f.StatsColumns != nil, &f.StatsColumns),
		ExternalPath:    when(f.ExternalPath != "", &f.ExternalPath),
		FirstRowID:      when(f.FirstRowID >= 0, &f.FirstRowID),
		WriteColumns:    when(f.WriteColumns != nil, &f.WriteColumns),
		ColumnSequences: when(f.ColumnSequences != nil, &f.ColumnSequences),
	}
	return e
}

type indexRecord struct {
	Version      int32              `avro:"_VERSION"`
	Kind         int32              `avro:"_KIND"`
	Partition    []byte             `avro:"_PARTITION"`
	Bucket       int32              `avro:"_BUCKET"`
	Type         string             `avro:"_INDEX_TYPE"`
	Name         string             `avro:"_FILE_NAME"`
	Size         int64              `avro:"_FILE_SIZE"`
	Rows         int64              `avro:"_ROW_COUNT"`
	Deletions    *[]*deletionRecord `avro:"_DELETIONS_VECTORS_RANGES"`
	ExternalPath *string            `avro:"_EXTERNAL_PATH"`
	Global       *globalRecord      `avro:"_GLOBAL_INDEX"`

	global globalRecord // what Global points to when encoding
	extra  []int
}

type deletionRecord struct {
	DataFile    string `avro:"f0"`
	Offset      int32  `avro:"f1"`
	Length      int32  `avro:"f2"`
	Cardinality *int64 `avro:"_CARDINALITY"`
}

type globalRecord struct {
	First       int64   `avro:"_ROW_RANGE_START"`
	Last        int64   `avro:"_ROW_RANGE_END"`
	Field       int     `avro:"_INDEX_FIELD_ID"`
	ExtraFields *[]int  `avro:"_EXTRA_FIELD_IDS"`
	Meta        *[]byte `avro:"_INDEX_META"`
	Source      *[]byte `avro:"_SOURCE_META"`
}

func (r *indexRecord) decode(partitions *partitionDecoder) (*IndexFile, error) {
	if err := checkVersion(r.Version, indexVersion); err != nil {
		return nil, err
	}
	if r.Kind != 0 {
		return nil, fmt.Errorf("the entry of %s is not an addition", r.Name)
	}
	partition, err := partitions.decode(r.Partition)
	if err != nil {
		return nil, fmt.Errorf("the partition of %s: %w", r.Name, err)
	}
	f := &IndexFile{
		Partition: partition, Bucket: r.Bucket, Type: r.Type, Name: r.Name, Size: r.Size, Rows: r.Rows,
		ExternalPath: orElse(r.ExternalPath, ""),
	}
	for _, d := range orElse(r.Deletions, nil) {
		if d == nil {
			return nil, fmt.Errorf("a deletion vector of %s is null", r.Name)
		}
		f.Deletions = append(f.Deletions, DeletionRange{d.DataFile, d.Offset, d.Length, orElse(d.Cardinality, -1)})
	}
	if g := r.Global; g != nil {
		f.Global = &GlobalIndex{
			Fields: append([]int{g.Field}, orElse(g.ExtraFields, nil)...), Meta: listOf(g.Meta), Source: listOf(g.Source),
		}
		f.Global.Rows.Start, f.Global.Rows.End = g.First, g.Last+1
	}
	return f, f.check()
}

// check is applied both to what is read and to what is about to be written.
func (f *IndexFile) check() error {
	if f.Type == "" || f.Size < 0 || f.Rows < 0 {
		return fmt.Errorf("the type, size or rows of %s are missing or out of range", f.Name)
	}
	if g := f.Global; g != nil && (g.Rows.Start < 0 || g.Rows.End < g.Rows.Start || len(g.Fields) == 0) {
		return fmt.Errorf("the row ids or columns of %s are out of range", f.Name)
	}
	for _, d := range f.Deletions {
		if d.DataFile == "" || d.Offset < 0 || d.Length < 0 {
			return fmt.Errorf("a deletion vector of %s has no data file or no place", f.Name)
		}
	}
	return checkFileNames(f.Name)
}

func (r *indexRecord) encode(f *IndexFile) *indexRecord {
	*r = indexRecord{
		Version: indexVersion, Partition: f.Partition.Bytes, Bucket: f.Bucket, Type: f.Type, Name: f.Name,
		Size: f.Size, Rows: f.Rows, ExternalPath: when(f.ExternalPath != "", &f.ExternalPath),
	}
	if f.Type == DeletionVectorsType || len(f.Deletions) > 0 {
		records, pointers := make([]deletionRecord, len(f.Deletions)), make([]*deletionRecord, len(f.Deletions))
		for i := range f.Deletions {
			d := &f.Deletions[i]
			records[i] = deletionRecord{d.DataFile, d.Offset, d.Length, when(d.Cardinality >= 0, &d.Cardinality)}
			pointers[i] = &records[i]
		}
		r.Deletions = &pointers
	}
	if g := f.Global; g != nil {
		r.Global, r.extra = &r.global, g.Fields[1:]
		r.global = globalRecord{
			First: g.Rows.Start, Last: g.Rows.End - 1, Field: g.Fields[0], ExtraFields: when(len(r.extra) > 0, &r.extra),
			Meta: when(g.Meta != nil, &g.Meta), Source: when(g.Source != nil, &g.Source),
		}
	}
	return r
}
