import java.util.*;

import org.apache.paimon.append.AppendCompactCoordinator;
import org.apache.paimon.append.dataevolution.*;
import org.apache.paimon.fs.Path;
import org.apache.paimon.manifest.BucketEntry;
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
            boolean blobs = table.coreOptions().blobCompactionEnabled();
            for (var task : new DataEvolutionCompactCoordinator(table, blobs, false, snapshot).plan()) {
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
            FileStoreTable compacting = table.copy(Map.of("write-only", "false"));
            table.newSnapshotReader().bucketEntries().parallelStream()
                    .map(bucket -> compactFully(compacting, bucket))
                    .forEachOrdered(messages::addAll);
        }
        if (messages.isEmpty()) throw new IllegalStateException("nothing to compact");
        PLANNED.put(table.location(), messages);
    }

    /** A writer compacts on one thread, so each bucket gets its own, as in an engine. */
    static List<CommitMessage> compactFully(FileStoreTable table, BucketEntry bucket) {
        try (BatchTableWrite write = Writes.newWrite(table)) {
            write.compact(bucket.partition(), bucket.bucket(), true);
            return write.prepareCommit();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
    }

    static void commit(FileStoreTable table) throws Exception {
        Writes.commit(table, PLANNED.remove(table.location()));
    }
}
