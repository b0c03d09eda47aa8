package meta

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"paimonidx/core/internal/base/errs"
)

const (
	rowTrackingOption     = "row-tracking.enabled"
	dataEvolutionOption   = "data-evolution.enabled"
	deletionVectorsOption = "deletion-vectors.enabled"
	nestedFieldsOption    = "data-evolution.nested-field.enabled"
	writeColumnsOption    = "data-evolution.write-cols-optimization.enabled"
	vectorFormatOption    = "vector.file.format"
	searchModeOption      = "scalar-index.search-mode"
	strategyOption        = "paimonidx.upsert.strategy"

	sequenceGroupSuffix = ".sequence-group"
)

// optionRule checks the value of an option that is set.
type optionRule func(o Options, key string) error

// layoutSwitches decide how files are read, so one that does not parse makes the table unreadable.
var layoutSwitches = []string{
	rowTrackingOption, dataEvolutionOption, deletionVectorsOption, nestedFieldsOption, writeColumnsOption,
	"partition.legacy-name", "index-file-in-data-file-dir", "chain-table.enabled", "query-auth.enabled",
	"pk-clustering-override", "sequence.snapshot-ordering", "postpone.merge-on-read",
}

// optionRules covers the options that we honour, and those that Java parses to open, read or write a table.
var optionRules = func() map[string]optionRule {
	rules := map[string]optionRule{}
	add := func(rule optionRule, keys string) {
		for key := range strings.FieldsSeq(keys) {
			rules[key] = rule
		}
	}
	add(isBool, strings.Join(layoutSwitches, " "))
	add(isBool, `aggregation.remove-record-on-delete btree-index.bloom-filter.enabled
		changelog-producer.row-deduplicate changelog-producer.ignore-delete changelog-producer.ignore-update-before
		clustering.incremental commit.force-compact consumer.changelog-only data-evolution.compaction.rewrite-row-ids
		data-evolution.compaction.split-large-files data-evolution.row-sidecar.enabled data-file.thin-mode
		deletion-vectors.bitmap64 deletion-vectors.merge-on-read deletion-vectors.modifiable
		dynamic-partition-overwrite file-index.read.enabled file.suffix.include.compression force-lookup
		global-index.enabled global-index.query-in-reader.enabled ignore-delete ignore-update-before
		manifest-sort.enabled manifest.delete-file-drop-stats manifest.sidecar.enabled metadata.stats-dense-store
		metastore.partitioned-table partial-update.remove-record-on-delete primary-key.nullable
		row-tracking.partition-group-on-commit snapshot.clean-empty-directories snapshot.ignore-empty-commit
		streaming-read-append-overwrite streaming-read-overwrite table-read.sequence-number.enabled write-only`)
	add(isBetween(1, math.MaxInt32), `changelog.num-retained.max changelog.num-retained.min compaction.min.file-num
		dynamic-bucket.initial-buckets full-compaction.delta-commits global-index.thread-num manifest.merge-min-count
		num-levels num-sorted-run.compaction-trigger num-sorted-run.stop-trigger read.batch-size
		snapshot.expire.limit snapshot.num-retained.max snapshot.num-retained.min write.batch-size`)
	add(isBetween(1, math.MaxInt64), `btree-index.records-per-range dynamic-bucket.target-row-num
		global-index.row-count-per-shard sorted-index.records-per-file sorted-index.records-per-range
		target-file-row-num`)
	add(isBetween(0, math.MaxInt32), `commit.max-retries compaction.max-size-amplification-percent
		compaction.size-ratio`)
	add(isBetween(-1, math.MaxInt32), "dynamic-bucket.max-buckets metadata.stats-keep-first-n-columns")
	add(isBetween(postponeBucket, math.MaxInt32), "bucket")
	add(isBetween(1, 2), "btree-index.file-version")
	add(isBetween(-1<<17, 22), `bitmap-index.compression-level btree-index.compression-level
		file.compression.zstd-level`)
	add(isSize(1), `bitmap-index.dictionary-block-size btree-index.block-size deletion-vector.index-file.target-size
		file.block-size manifest.target-file-size page-size source.split.target-size target-file-size
		write-buffer-size`)
	add(isSize(0), `bitmap-index.fallback-scan-max-size btree-index.cache-size btree-index.fallback-scan-max-size
		manifest.full-compaction-threshold-size source.split.open-file-cost`)
	add(isDuration, `changelog.time-retained commit.max-retry-wait commit.min-retry-wait commit.timeout
		consumer.expiration-time partition.expiration-time record-level.expire-time snapshot.time-retained
		tag.default-time-retained`)
	add(isStatsMode, "changelog-file.stats-mode metadata.stats-mode")
	add(isOneOf("fast", "full", "detail"), searchModeOption+
		" full-text-index.search-mode global-index.search-mode vector-index.search-mode")
	add(isOneOf("none", "zstd", "lz4", "lzo"), "bitmap-index.compression btree-index.compression")
	add(isOneOf("none", "uncompressed", "snappy", "gzip", "zstd", "lz4", "lz4_raw", "lzo", "brotli", "zlib", "deflate"),
		"changelog-file.compression file.compression")
	add(isOneOf("zstd", "zstandard", "null", "snappy", "deflate", "bzip2", "xz"), "manifest.compression")
	add(isOneOf("auto", "move", "patch"), strategyOption)
	add(isOneOf("THROW_ERROR", "DROP_PARTITION_INDEX", "IGNORE"), "global-index.column-update-action")
	add(isOneOf("deduplicate", "partial-update", "aggregation", "first-row"), "merge-engine")
	add(isOneOf("none", "input", "full-compaction", "lookup"), "changelog-producer")
	add(isOneOf("default", "mod", "hive"), "bucket-function.type")
	add(isOneOf("ascending", "descending"), "sequence.field.sort-order")
	add(isOneOf("none", "process-time", "watermark", "batch"), "tag.automatic-creation")
	add(isOneOf("table", "format-table", "materialized-table", "object-table", "lance-table", "iceberg-table"), "type")
	add(isNamePrefix, "changelog-file.prefix data-file.prefix")
	return rules
}()

// checkOption checks one option's value. Unknown options pass, as in Java, unless they claim to be ours.
func (o Options) checkOption(key string) error {
	if rule := optionRules[key]; rule != nil {
		return rule(o, key)
	}
	_, setting, _ := cutFieldOption(key)
	switch {
	case key == "":
		return errs.Invalid("an option has an empty name")
	case key == "branch":
		return errs.Invalid("branch is not a table option; name the branch when opening the table")
	case strings.HasPrefix(key, "paimonidx.upsert.") && errs.Nearest(key, []string{strategyOption}) != "":
		return errs.Invalid("there is no option %s; did you mean %s?", key, strategyOption)
	case setting == "stats-mode":
		return isStatsMode(o, key)
	case setting == "ignore-retract" || setting == "distinct":
		return isBool(o, key)
	}
	return nil
}

// cutFieldOption splits a key of the form fields.<columns>.<setting>.
func cutFieldOption(key string) (columns, setting string, ok bool) {
	rest, ok := strings.CutPrefix(key, "fields.")
	if !ok {
		return "", "", false
	}
	return strings.Cut(rest, ".")
}

// listsColumns reports whether an option's value is a list of column names.
func listsColumns(key string) bool {
	switch key {
	case "bucket-key", "sequence.field", "rowkind.field", "record-level.time-field", "clustering.columns",
		"changelog-producer.row-deduplicate-ignore-fields", "partial-update.remove-record-on-sequence-group",
		"blob-field", "blob-descriptor-field", "blob-view-field", "vector-field", "manifest-sort.partition-field":
		return true
	}
	return strings.HasPrefix(key, "fields.") && strings.HasSuffix(key, sequenceGroupSuffix) ||
		(strings.HasPrefix(key, "file-index.") || strings.HasPrefix(key, "pk-")) && strings.HasSuffix(key, ".columns")
}

func isBool(o Options, key string) error {
	_, err := o.Bool(key, false)
	return err
}

func isDuration(o Options, key string) error {
	_, err := o.Duration(key, 0)
	return err
}

func isStatsMode(o Options, key string) error {
	_, err := o.statsMode(key, statsMode{})
	return err
}

func isNamePrefix(o Options, key string) error {
	if !isFileName(o[key]+"x") || strings.Contains(o[key], ".vector.") {
		return o.invalid(key, "the start of a plain file name")
	}
	return nil
}

func isBetween(low, high int64) optionRule {
	return func(o Options, key string) error {
		if n, err := o.Int(key, 0); err != nil || n < low || n > high {
			return o.invalid(key, fmt.Sprintf("a whole number from %d to %d", low, high))
		}
		return nil
	}
}

func isSize(low int64) optionRule {
	return func(o Options, key string) error {
		n, err := o.Size(key, 0)
		if err == nil && (n < low || n == math.MaxInt64) {
			return o.invalid(key, "at least "+strconv.FormatInt(low, 10)+" bytes, and fit 64 bits")
		}
		return err
	}
}

func isOneOf(values ...string) optionRule {
	return func(o Options, key string) error {
		if !slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, o[key]) }) {
			return o.invalid(key, "one of "+strings.Join(values, ", "))
		}
		return nil
	}
}
