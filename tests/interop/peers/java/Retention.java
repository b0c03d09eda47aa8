import java.time.*;
import java.util.*;

import org.apache.paimon.append.dataevolution.DataEvolutionRowIdReassigner;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.operation.LocalOrphanFilesClean;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;

/** What removes history, and what holds on to it. */
class Retention {
    static void run(FileStoreTable table, JsonNode request) throws Exception {
        String name = request.path("name").asText();
        switch (request.get("action").asText()) {
            case "expire" -> expire(table);
            case "commit_nothing" -> Writes.commit(table, List.of());
            case "remove_orphans" -> new LocalOrphanFilesClean(table, Long.MAX_VALUE).clean();
            case "delete_tag" -> table.deleteTag(name);
            case "delete_branch" -> table.deleteBranch(name);
            case "fast_forward" -> table.fastForward(name);
            case "set_consumer" -> table.consumerManager()
                    .resetConsumer(name, new Consumer(request.get("snapshot").asLong()));
            case "reassign_row_ids" -> new DataEvolutionRowIdReassigner(table).reassign();
            default -> throw new UnsupportedOperationException(request.get("action").asText());
        }
    }

    /** Expires consumers, snapshots and changelogs by the table's options, as the end of a commit does. */
    static void expire(FileStoreTable table) throws Exception {
        Duration idle = table.coreOptions().consumerExpireTime();
        if (idle != null) table.consumerManager().expire(LocalDateTime.now().minus(idle));
        try (TableCommitImpl commit = table.copy(Map.of("write-only", "false")).newCommit("peer")) {
            commit.expireSnapshots();
        }
    }
}
