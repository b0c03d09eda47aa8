package options

import "strings"

// harmless declares an option that we can ignore, but whose value the schema checks against others for Java's sake.
func harmless[T any](names string, k kind[T], def string, traits Traits) Option[T] {
	return declare(names, k, Spec{Default: def, Stance: Harmless, Traits: traits})
}

// Harmless options with rules of their own.
var (
	PageSize              = harmless("page-size", pageSize, "64kb", 0)
	RecordTimeField       = harmless("record-level.time-field", nameList, "", listsColumns)
	ClusteringIncremental = harmless("clustering.incremental", boolean, "false", 0)
	ManifestSort          = harmless("manifest-sort.enabled", boolean, "false", 0)
	ManifestSortField     = harmless("manifest-sort.partition-field", anyText, "", listsColumns)
	RewriteRowIDs         = harmless("data-evolution.compaction.rewrite-row-ids", boolean, "false", 0)
	ReadSequenceNumber    = harmless("table-read.sequence-number.enabled", boolean, "false", 0)

	_    = harmless("clustering.columns|sink.clustering.by-columns", list, "", listsColumns)
	_    = harmless("orc.bloom.filter.columns", list, "", listsColumns)
	_    = harmless("dynamic-bucket.initial-buckets", count, "", Immutable)
	Path = harmless("path", anyText, "", Immutable)
)

var tagMode = oneOf("none process-time watermark batch")

// harmlessRows returns the options that tune another engine, or a feature that an option elsewhere in
// the table switches on. Each is written name|older name=default. Java parses them, so their types matter.
func harmlessRows() (rows []*Spec) {
	add := func(r rule, options string) {
		for option := range strings.FieldsSeq(options) {
			names, def, _ := strings.Cut(option, "=")
			rows = append(rows, &Spec{Keys: strings.Split(names, "|"), Default: def, Stance: Harmless, rule: r})
		}
	}
	add(boolean, `alter-column-null-to-not-null.disabled=true async-file-write=true auto-create=false
		blob-view.resolve.enabled=true
		blob-write-null-on-fetch-failure=false blob-write-null-on-missing-file=false blob.split-by-file-size
		bucket-append-ordered=true chain-table.split.key-range-enabled=true chain-table.streaming.merge-snapshot=false
		clustering.incremental.optimize-write=false commit.discard-duplicate-files=false commit.force-compact=false
		commit.force-create-snapshot=false commit.strict-mode.enabled=true compaction.force-rewrite-all-files=false
		compaction.skip-expired-partitions=false consumer.changelog-only=false consumer.ignore-progress=false
		data-evolution.compaction.split-large-files=false data-evolution.merge-into.file-pruning=true
		data-evolution.merge-into.source-persist=false data-evolution.row-sidecar.enabled=false
		disable-explicit-type-casting=false
		end-input.check-partition-expire=false
		format-table.partition-path-only-value=false global-index.filter.refine-from-data=false
		global-index.query-in-reader.enabled=false incremental-between-tag-to-snapshot=false
		lookup-wait|changelog-producer.lookup-wait=true lookup.blob-as-descriptor=false
		lookup.cache.bloom.filter.enabled=true lookup.remote-file.enabled=false manifest.delete-file-drop-stats=false
		manifest.merge-optimize.enabled=true manifest.merge.skip-on-write-only=false manifest.sidecar.enabled
		postpone.batch-write-fixed-bucket=true row-tracking.partition-group-on-commit=true
		scan.fallback-branch.read-fail-fast=false scan.plan-sort-partition=false
		snapshot.clean-empty-directories|snapshot.expire.clean-empty-directories=false snapshot.ignore-empty-commit
		streaming-read-append-overwrite=false
		variant.inferShreddingSchema=false
		vector-search.distribute.enabled=false write-buffer-for-append=false write-buffer-spillable=true`)
	add(anyText, `blob-descriptor.source-table branch=main chain-table.chain-partition-keys
		clustering.strategy|sink.clustering.strategy=auto commit.callback.*.param commit.user-prefix
		data-file.external-paths.specific-fs fields.*.map.shared-shredding.column-placement-policy
		fields.*.pk-bitmap.index.options fields.*.pk-btree.index.options fields.*.pk-fm.index.options
		fields.*.pk-full-text.index.options fields.*.pk-multivalue.index.options fields.*.pk-vector.distance.metric
		fields.*.pk-vector.index.options fields.*.pk-vector.index.type format-table.commit-hive-sync-url
		format-table.file.compression materialized-table.definition-query materialized-table.interval-freshness
		materialized-table.refresh-handler-bytes materialized-table.refresh-handler-description
		parquet.bloom.filter.enabled#* parquet.bloom.filter.expected.ndv#* parquet.bloom.filter.fpp#*
		parquet.enable.dictionary#* partition.mark-done-action.custom.class partition.mark-done-action.http.params
		partition.mark-done-action.http.url partition.mark-done-action=success-file
		scan.fallback-delta-branch scan.fallback-snapshot-branch tag.batch.customized-name
		tag.callback.*.param`)
	add(count, `compaction.file-num-limit=100000 compaction.min.file-num=5
		cross-partition-upsert.bootstrap-parallelism=10 dynamic-bucket.assigner-parallelism
		fields.*.map.shared-shredding.max-columns
		file-operation.thread-num|delete-file.thread-num format-table.commit.cleanup-thread-num=64
		format-table.commit.publish-thread-num=64 format-table.scan.list-parallelism=64
		global-index.build.max-parallelism=4096 global-index.build.max-shard=32 global-index.thread-num=32
		lookup-compact.max-interval manifest.merge-min-count=30 num-sorted-run.stop-trigger
		postpone.batch-write-fixed-bucket.max-parallelism=2048
		postpone.batch-write-fixed-bucket.rescale-load-factor=32 postpone.default-bucket-num read.batch-size=1024
		scan.manifest.parallelism scan.max-splits-per-task=10 sort-compaction.local-sample.magnification=1000
		variant.shredding.adaptive.maxInferBufferRow=256 variant.shredding.maxInferBufferRow=4096
		vector-search.lateral-join.batch-size=256 write.batch-size|orc.write.batch-size=1024
		zorder.var-length-contribution=8`)
	add(duration, `clustering.history-partition.idle-to-full-sort compaction.optimization-interval
		continuous.discovery-interval=10s cross-partition-upsert.index-ttl lookup.cache-file-retention=1h
		lookup.continuous.discovery-interval partition.expiration-check-interval=1h
		partition.idle-time-to-report-statistic=0s scan.plan-auto-tag-for-read.time-retained
		snapshot.watermark-idle-timeout streaming.read.snapshot.delay visibility-callback.check-interval=10s
		visibility-callback.timeout=30m`)
	add(sizeOrZero, `btree-index.cache-size=128mb data-evolution.row-id-conflict-rewrite.max-size=256mb
		file-reader-async-threshold=10mb local-merge-buffer-size lookup.cache-max-disk-size=9223372036854775807
		lookup.cache-max-memory-size=256mb manifest-sort.max-rewrite-size=256mb source.split.open-file-cost=4mb
		write-buffer-spill.max-disk-size=9223372036854775807`)
	add(size, `blob.copy-buffer-size=4kb cache-page-size=64kb local-kv-db.block-size=4kb
		manifest.full-compaction-threshold-size=16mb postpone.target-size-per-bucket=1gb sort-spill-buffer-size=64mb
		source.split.target-size=128mb vector.target-file-size write.batch-memory=128mb`)
	add(ratio, `compaction.delete-ratio-threshold=0.2 compaction.small-file-ratio=0.7
		data-evolution.row-sidecar.max-selection-ratio=0.05 lookup.hash-load-factor=0.75
		variant.shredding.adaptive.retentionRatio=0.05 variant.shredding.minFieldCardinalityRatio=0.1`)
	add(atLeast(0), `clustering.history-partition.limit=5 compaction.offpeak-ratio=0
		variant.shredding.maxSchemaDepth=50 variant.shredding.maxSchemaWidth=300 write-max-writers-to-spill=10`)
	add(long, `data-evolution.reassign.skip-contiguous-row-count=20000000000
		data-evolution.row-sidecar.max-selected-rows=4096 scan.bounded.watermark`)
	add(longCount, `global-index.row-count-per-shard=100000 lookup.cache-rows=10000
		postpone.target-row-num-per-bucket`)
	add(partRatio, `btree-index.high-priority-pool-ratio=0.1 lookup.cache.high-priority-pool-ratio=0.25`)
	add(blockCodec, `lookup.cache-spill-compression=zstd spill-compression=zstd`)
	add(between(-1, 23), `compaction.offpeak.end.hour=-1 compaction.offpeak.start.hour=-1`)
	add(atLeast(2), `local-sort.max-num-file-handles=128 sort-spill-threshold`)
	add(probability, `lookup.cache.bloom.filter.fpp=0.05`)
	add(searchMode, `full-text-index.search-mode=fast vector-index.search-mode=fast`)
	add(javaParquetCodec, `changelog-file.compression`)
	add(statsMode, `changelog-file.stats-mode`)
	add(nonBlank, `consumer-id`)
	add(perLevel(javaParquetCodec), `file.compression.per.level`)
	add(perLevel(statsMode), `metadata.stats-mode.per.level`)
	add(integer, `lookup.remote-file.level-threshold=-2147483648`)
	add(zstdLevel, `spill-compression.zstd-level=1`)
	add(double, `data-evolution.compaction.large-file-ratio=2.0`)
	add(weights, `data-file.external-paths.weights`)
	add(jsonObject, `variant.shreddingSchema|parquet.variant.shreddingSchema`)
	// Java sets these for its own scans and commits, and fails on a table that stores another value.
	add(never, `commit.last-safe-snapshot|commit.strict-mode.last-safe-snapshot`)
	add(oneOf("none"), `stream-scan-mode=none`)
	add(oneOf("false"), `key-value.sequence_number.enabled=false`)
	add(tagMode, `metastore.tag-to-partition.preview=none`)
	add(oneOf("CONTINUOUS FULL AUTOMATIC"), `materialized-table.logical-refresh-mode
		materialized-table.refresh-mode`)
	add(oneOf("per-file adaptive"), `variant.shredding.inferenceMode=per-file`)
	add(oneOf("sync async"), `snapshot.expire.execution-mode=sync`)
	add(oneOf("min-heap loser-tree"), `sort-engine=loser-tree`)
	add(oneOf("earliest latest"), `continuous-compaction.initial-scan-mode=earliest`)
	add(oneOf("exactly-once at-least-once"), `consumer.mode=exactly-once`)
	add(oneOf("auto delta changelog diff"), `incremental-between-scan-mode=auto`)
	add(oneOf("NONE HASH PARTITION_DYNAMIC"), `partition.sink-strategy=NONE`)
	add(oneOf("SIZE QUANTITY"), `sort-compaction.range-strategy=SIZE`)
	add(oneOf("RADICAL GENTLE"), `lookup-compact=RADICAL`)
	add(oneOf("SECOND MINUTE HOUR DAY"), `materialized-table.interval-freshness.time-unit`)
	add(oneOf("INITIALIZING ACTIVATED SUSPENDED"), `materialized-table.refresh-status`)
	add(oneOf("global-sort local-sort"), `clustering.incremental.mode=global-sort`)
	add(oneOf("paimon engine"), `format-table.implementation=paimon`)
	return rows
}
