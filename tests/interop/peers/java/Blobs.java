import java.util.*;

import org.apache.paimon.data.*;
import org.apache.paimon.io.*;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowType;

/** Updates of a BLOB column, as Paimon's engines write them. */
class Blobs {
    /** Gives new values to rows by their ids, in blob files that have a placeholder for each other row of the range. */
    static void patch(FileStoreTable table, String column, JsonNode data) throws Exception {
        RowType type = table.rowType().project(List.of(column));
        Map<Long, JsonNode> changed = new HashMap<>();
        data.forEach(row -> changed.put(row.get("_ROW_ID").asLong(), row));
        List<CommitMessage> messages = new ArrayList<>();
        for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
            for (DataFileMeta range : split.dataFiles()) {
                long first = range.firstRowId(), end = first + range.rowCount(), next = first;
                if (range != Writes.anchor(split, first) || changed.keySet().stream().noneMatch(id -> first <= id && id < end)) continue;
                var write = (BaseAppendFileStoreWrite) table.store().newWrite("peer");
                write.withWriteType(type);
                write.withIgnorePreviousFiles(true);
                for (long id = first; id < end; id++) {
                    JsonNode row = changed.get(id);
                    write.write(split.partition(), 0, row == null ? GenericRow.of(BlobPlaceholder.INSTANCE) : Values.decodeRow(type, row));
                }
                List<DataFileMeta> files = new ArrayList<>();
                for (DataFileMeta file : ((CommitMessageImpl) write.prepareCommit(false, 0).get(0)).newFilesIncrement().newFiles()) {
                    files.add(file.assignFirstRowId(next));
                    next += file.rowCount();
                }
                write.close();
                messages.add(Writes.message(split.partition(), new DataIncrement(files, List.of(), List.of())));
            }
        }
        Writes.commit(table, messages);
    }
}
