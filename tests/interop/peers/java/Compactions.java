import java.util.*;

import org.apache.paimon.append.AppendCompactCoordinator;
import org.apache.paimon.append.dataevolution.*;
import org.apache.paimon.fs.Path;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;

/** Compaction in two steps, so that a test can commit something else in between. */
class Compactions {
    static final Map<Path, List<CommitMessage>> PLANNED = new HashMap<>();

    static void plan(FileStoreTable table) throws Exception {
        List<CommitMessage> messages = new ArrayList<>();
        if (table.coreOptions().dataEvolutionEnabled()) {
            var snapshot = table.snapshotManager().latestSnapshot();
            for (var task : new DataEvolutionCompactCoordinator(table, false, false, snapshot).plan()) {
                messages.add(task.doCompact(table, "peer"));
            }
            messages.addAll(new DataEvolutionCompactionCommitPreparation(table, snapshot).prepare(messages));
        } else if (table.primaryKeys().isEmpty() && table.coreOptions().bucket() == -1) {
            var write = (BaseAppendFileStoreWrite) table.store().newWrite("peer");
            for (var task : new AppendCompactCoordinator(table, false).run()) {
                messages.add(task.doCompact(table, write));
            }
            write.close();
        } else {
            try (BatchTableWrite write = Writes.newWrite(table.copy(Map.of("write-only", "false")))) {
                for (var bucket : table.newSnapshotReader().bucketEntries()) {
                    write.compact(bucket.partition(), bucket.bucket(), true);
                }
                messages.addAll(write.prepareCommit());
            }
        }
        if (messages.isEmpty()) throw new IllegalStateException("nothing to compact");
        PLANNED.put(table.location(), messages);
    }

    static void commit(FileStoreTable table) throws Exception {
        Writes.commit(table, PLANNED.remove(table.location()));
    }
}
