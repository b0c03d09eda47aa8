import java.util.*;

import org.apache.paimon.data.*;
import org.apache.paimon.globalindex.*;
import org.apache.paimon.globalindex.sorted.*;
import org.apache.paimon.io.*;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowType;

/** Builds global indexes with Paimon's scanner and writer, sorting in memory where an engine would shuffle. */
class Indexes {
    static void build(FileStoreTable table, String kind, List<String> columns) throws Exception {
        ScanResult<DataSplit> todo =
                new SortedGlobalIndexScanner(table, kind).withIndexFields(columns).incrementalScan().orElse(null);
        if (todo == null) return;

        SortedGlobalIndexWriter writer = new SortedGlobalIndexWriter(table, kind).withIndexFields(columns);
        RowType key = table.rowType().project(columns);
        List<CommitMessage> messages = new ArrayList<>();
        var work = GlobalIndexBuilderUtils.groupSplitsByRange(todo.rowRangeIndex(), todo.entries());
        for (var partition : work.entrySet()) {
            for (var range : partition.getValue().entrySet()) {
                List<InternalRow> pairs = sortedPairs(key, Reads.withRowIds(table, key, range.getValue()));
                messages.addAll(writer.buildForSinglePartition(
                        range.getKey(), partition.getKey(), pairs.iterator(), todo.scanSnapshotId()));
            }
        }
        for (var stale : todo.deletedIndexEntries()) {
            DataIncrement drop = DataIncrement.deleteIndexIncrement(List.of(stale.indexFile()));
            messages.add(new CommitMessageImpl(
                    stale.partition(), stale.bucket(), null, drop, CompactIncrement.emptyIncrement()));
        }
        Writes.commit(table, messages);
    }

    /** Turns rows of key columns and a row id into (key, row id) pairs in index order. */
    static List<InternalRow> sortedPairs(RowType key, List<InternalRow> rows) {
        int width = key.getFieldCount();
        List<InternalRow> pairs = new ArrayList<>();
        for (InternalRow row : rows) {
            Object[] parts = new Object[width];
            for (int i = 0; i < width; i++) parts[i] = Values.field(key, row, i);
            pairs.add(GenericRow.of(width == 1 ? parts[0] : GenericRow.of(parts), row.getLong(width)));
        }
        KeySerializer keys = width == 1 ? KeySerializer.create(key.getTypeAt(0)) : new CompositeKeySerializer(key);
        Comparator<InternalRow> byKey = Comparator.comparing(
                pair -> ((GenericRow) pair).getField(0), Comparator.nullsFirst(keys.createComparator()));
        pairs.sort(byKey.thenComparingLong(pair -> pair.getLong(1)));
        return pairs;
    }
}
