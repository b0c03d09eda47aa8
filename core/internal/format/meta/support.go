package meta

import (
	"slices"
	"strings"

	"paimonidx/core/internal/base/errs"
)

// feature is an option that we do not implement and must not ignore.
type feature struct {
	key      string
	harmless string // the values, besides a blank one, that ask for nothing; separated by spaces
	why      string
}

const travel = "choose a snapshot, tag or time when opening the table instead"

// readFeatures change which rows a read returns, or how files hold them.
var readFeatures = []feature{
	{"type", "table", "only ordinary tables can be opened"},
	{"manifest.format", "avro", "manifests must be Avro"},
	{nestedFieldsOption, "false", "it spreads the members of a ROW over several files"},
	{"query-auth.enabled", "false", "a catalog must filter and mask the rows"},
	{"chain-table.enabled", "false", "it combines several branches"},
	{"scan.fallback-branch", "", "it combines several branches"},
	{"scan.primary-branch", "", "it combines several branches"},
	{"scan.snapshot-id", "", travel},
	{"scan.tag-name", "", travel},
	{"scan.version", "", travel},
	{"scan.timestamp", "", travel},
	{"scan.timestamp-millis", "", travel},
	{"scan.watermark", "", travel},
	{"scan.creation-time-millis", "", travel},
	{"scan.file-creation-time-millis", "", "it hides older files"},
	{"scan.bucket", "", "it hides other buckets"},
	{"incremental-between", "", "it turns scans into reads of changes"},
	{"incremental-between-timestamp", "", "it turns scans into reads of changes"},
	{"incremental-to-auto-tag", "", "it turns scans into reads of changes"},
	{"scan.mode", "default full latest latest-full", travel},
	{"batch-scan-mode", "none", "it changes which files a scan reads"},
	{"pk-clustering-override", "false", "its files are not sorted by key"},
	{"sequence.snapshot-ordering", "false", "it orders records by snapshot"},
	{"postpone.merge-on-read", "false", "it merges files that have no bucket yet"},
}

// writeFeatures ask every writer for something that we do not do.
var writeFeatures = []feature{
	{"file.format", "parquet", "we write only Parquet"},
	{"changelog-file.format", "parquet", "we write only Parquet"},
	{indexPathOption, "", "we write only inside the table's directory"},
	{"metadata.iceberg.storage", "disabled", "the Iceberg metadata would fall behind"},
	{"commit.callbacks", "", "we cannot run Java callbacks"},
	{"lock.enabled", "false", "we cannot take a catalog's lock"},
	{"write.sequence-number-init-mode", "scan", "we do not record sequence numbers in snapshots"},
}

func (f feature) check(o Options, doing string) error {
	if !o.has(f.key) || slices.Contains(strings.Fields(f.harmless), o.choice(f.key, "")) {
		return nil
	}
	return f.refuse(o, doing)
}

func (f feature) refuse(o Options, doing string) error {
	return errs.Unsupported("%s a table with the option %s=%s is not supported: %s", doing, f.key, o[f.key], f.why)
}

// CheckReadable refuses, by name, an option that would make our answers differ from Java's.
func (s *Schema) CheckReadable() error {
	var p problems
	s.checkReading(&p)
	return p.first()
}

// CheckWritable also refuses what a writer must do for this table and we do not.
// Primary keys, their buckets and their merge engines are for the caller to judge.
func (s *Schema) CheckWritable() error {
	var p problems
	s.checkReading(&p)
	s.checkWriting(&p)
	return p.first()
}

func (s *Schema) checkReading(p *problems) {
	o := s.Options
	for _, key := range layoutSwitches {
		p.add(isBool(o, key))
	}
	for _, f := range readFeatures {
		p.add(f.check(o, "reading"))
	}
	for key := range o {
		if strings.HasPrefix(key, "fields.") && strings.HasSuffix(key, ".map.storage-layout") {
			p.add(feature{key, "default", "it stores a map as separate columns"}.check(o, "reading"))
		}
	}
	p.add(checkDataDirectory(o[dataDirectoryOption]))
}

func (s *Schema) checkWriting(p *problems) {
	o := s.Options
	for _, f := range writeFeatures {
		p.add(f.check(o, "writing"))
	}
	refuseIf := func(asked bool, key, why string) {
		if asked {
			p.add(feature{key: key, why: why}.refuse(o, "writing"))
		}
	}
	refuseIf(s.bucketed() && len(s.PrimaryKeys) == 0, "bucket", "buckets need a primary key here")
	refuseIf(o.has(dataPathsOption) && o.choice(dataPathsOption+".strategy", "none") != "none",
		dataPathsOption, "we write only inside the table's directory")
	refuseIf(slices.ContainsFunc(o.List("file.format.per.level"), func(level string) bool {
		return !strings.HasSuffix(strings.ToLower(level), "parquet")
	}), "file.format.per.level", "we write only Parquet")
	refuseIf(len(s.PartitionKeys) > 0 && o.is("metastore.partitioned-table", false),
		"metastore.partitioned-table", "the metastore would not learn of new partitions")
	refuseIf(o.has(vectorFormatOption) && slices.ContainsFunc(s.Fields, s.InSideFiles),
		vectorFormatOption, "we cannot write vector files")
	for _, key := range []string{"data-file.prefix", "changelog-file.prefix", "file.compression"} {
		p.add(isNamePrefix(o, key)) // each can become part of a file name
	}
	for _, f := range s.PartitionFields() {
		p.add(s.checkPartitionType(f))
	}
}
