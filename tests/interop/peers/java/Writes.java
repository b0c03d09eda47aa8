import java.util.*;
import java.util.function.Function;

import org.apache.paimon.data.*;
import org.apache.paimon.deletionvectors.*;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.*;
import org.apache.paimon.io.*;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.reader.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.*;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.*;

/** Appends, column updates and deletes. The last two do what Paimon's engines do with its core classes. */
class Writes {
    static final IOManager SPILL = IOManager.create(System.getProperty("java.io.tmpdir"));

    static void append(FileStoreTable table, JsonNode data) throws Exception {
        commit(table, write(table, data));
    }

    /** Commits as a streaming job does after a restart. Returns false for a replay. */
    static boolean commitOnce(FileStoreTable table, JsonNode data, String user, long identifier) throws Exception {
        try (TableCommitImpl commit = table.newCommit(user)) {
            return commit.filterAndCommit(Map.of(identifier, write(table, data))) > 0;
        }
    }

    static List<CommitMessage> write(FileStoreTable table, Iterable<JsonNode> data) throws Exception {
        BucketAssigner assigner = table.bucketMode() == BucketMode.HASH_DYNAMIC ? dynamicBuckets(table) : null;
        RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(table.schema());
        try (BatchTableWrite write = newWrite(table)) {
            for (JsonNode object : data) {
                GenericRow row = Values.decodeRow(table.rowType(), object);
                row.setRowKind(RowKind.fromShortString(object.path("_ROW_KIND").asText("+I")));
                if (assigner == null) write.write(row);
                else write.write(row, assigner.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode()));
            }
            return write.prepareCommit();
        }
    }

    static BucketAssigner dynamicBuckets(FileStoreTable table) {
        var options = table.coreOptions();
        return new HashBucketAssigner(table.snapshotManager(), "peer", table.store().newIndexFileHandler(), 1, 1, 0,
                options.dynamicBucketTargetRowNum(), options.dynamicBucketMaxBuckets());
    }

    /** Writes one column file for each range that holds a source key, and appends the other source rows. */
    static void upsert(FileStoreTable table, JsonNode data, List<String> on, List<String> update) throws Exception {
        RowType type = table.rowType(), key = type.project(on);
        RowType changed = update.isEmpty() ? type : type.project(update);
        Map<Object, JsonNode> source = new LinkedHashMap<>();
        data.forEach(object -> source.put(Values.encodeRow(key, Values.decodeRow(key, object)), object));
        Map<Object, JsonNode> unmatched = new LinkedHashMap<>(source);

        List<CommitMessage> messages = new ArrayList<>();
        for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
            Map<Long, JsonNode> current = new HashMap<>();
            Set<DataFileMeta> touched = new HashSet<>();
            for (InternalRow row : Reads.withRowIds(table, type, List.of(split))) {
                long id = row.getLong(type.getFieldCount());
                JsonNode old = PaimonPeer.JSON.valueToTree(Values.encodeRow(type, row));
                Object rowKey = Values.encodeRow(key, Values.decodeRow(key, old));
                current.put(id, source.getOrDefault(rowKey, old));
                if (source.containsKey(rowKey)) touched.add(anchor(split, id));
                unmatched.remove(rowKey);
            }
            for (DataFileMeta range : touched) messages.add(columnFile(table, split, range, changed, current));
        }
        messages.addAll(write(table, unmatched.values()));
        commit(table, messages);
    }

    static CommitMessage columnFile(
            FileStoreTable table, DataSplit split, DataFileMeta range, RowType columns, Map<Long, JsonNode> rows)
            throws Exception {
        var write = (BaseAppendFileStoreWrite) table.store().newWrite("peer");
        write.withWriteType(columns);
        write.withIgnorePreviousFiles(true);
        JsonNode deleted = PaimonPeer.JSON.createObjectNode();
        for (long id = range.firstRowId(); id < range.firstRowId() + range.rowCount(); id++) {
            write.write(split.partition(), split.bucket(), Values.decodeRow(columns, rows.getOrDefault(id, deleted)));
        }
        CommitMessageImpl written = (CommitMessageImpl) write.prepareCommit(false, 0).get(0);
        write.close();
        DataFileMeta file = written.newFilesIncrement().newFiles().get(0).assignFirstRowId(range.firstRowId());
        return message(split.partition(), new DataIncrement(List.of(file), List.of(), List.of()));
    }

    static void delete(FileStoreTable table, JsonNode where) throws Exception {
        Predicate filter = Reads.predicate(table.rowType(), where);
        Map<BinaryRow, BaseAppendDeleteFileMaintainer> partitions = new HashMap<>();
        for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
            var vectors = partitions.computeIfAbsent(split.partition(), partition ->
                    BaseAppendDeleteFileMaintainer.forUnawareAppend(
                            table.store().newIndexFileHandler(), table.latestSnapshot().get(), partition));
            matches(table, split, filter).forEach(vectors::notifyNewDeletionVector);
        }
        List<CommitMessage> messages = new ArrayList<>();
        partitions.forEach((partition, vectors) -> {
            List<IndexFileMeta> added = new ArrayList<>(), removed = new ArrayList<>();
            vectors.persist().forEach(entry -> (entry.kind() == FileKind.ADD ? added : removed).add(entry.indexFile()));
            messages.add(message(partition, new DataIncrement(List.of(), List.of(), List.of(), added, removed)));
        });
        commit(table, messages);
    }

    /** Returns the positions of the matching rows, by the name of the file that their vector belongs to. */
    static Map<String, DeletionVector> matches(FileStoreTable table, DataSplit split, Predicate filter)
            throws Exception {
        Map<String, DeletionVector> vectors = new HashMap<>();
        boolean wide = table.coreOptions().deletionVectorBitmap64();
        Function<String, DeletionVector> empty = name -> wide ? new Bitmap64DeletionVector() : new BitmapDeletionVector();
        if (table.coreOptions().dataEvolutionEnabled()) {
            for (InternalRow row : Reads.withRowIds(table, table.rowType(), List.of(split))) {
                if (!filter.test(row)) continue;
                long id = row.getLong(table.rowType().getFieldCount());
                DataFileMeta anchor = anchor(split, id);
                vectors.computeIfAbsent(anchor.fileName(), empty).delete(id - anchor.firstRowId());
            }
            return vectors;
        }
        try (RecordReader<InternalRow> reader = table.newRead().createReader(split)) {
            while (reader.readBatch() instanceof FileRecordIterator<InternalRow> batch) {
                for (InternalRow row; (row = batch.next()) != null; ) {
                    if (!filter.test(row)) continue;
                    vectors.computeIfAbsent(batch.filePath().getName(), empty).delete(batch.returnedPosition());
                }
                batch.releaseBatch();
            }
        }
        return vectors;
    }

    /** Returns the oldest file that holds the row. */
    static DataFileMeta anchor(DataSplit split, long id) {
        return split.dataFiles().stream()
                .filter(file -> !file.fileName().endsWith(".blob"))
                .filter(file -> file.firstRowId() <= id && id < file.firstRowId() + file.rowCount())
                .min(Comparator.comparingLong(DataFileMeta::maxSequenceNumber).thenComparing(DataFileMeta::fileName))
                .orElseThrow();
    }

    static CommitMessage message(BinaryRow partition, DataIncrement increment) {
        return new CommitMessageImpl(partition, 0, null, increment, CompactIncrement.emptyIncrement());
    }

    static BatchTableWrite newWrite(FileStoreTable table) {
        return table.newBatchWriteBuilder().newWrite().withIOManager(SPILL);
    }

    static void commit(FileStoreTable table, List<CommitMessage> messages) throws Exception {
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(messages);
        }
    }
}
