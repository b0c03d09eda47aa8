import java.io.*;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;

import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.migrate.ExternalFileImporter;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.*;
import org.apache.paimon.table.*;
import org.apache.paimon.types.*;

/** Runs Paimon Java's side of the peer protocol (see wire.py), without an engine. Small tables only. */
public class PaimonPeer {
    static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] args) throws Exception {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err); // Whatever Paimon prints must not pass for a reply.
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            Map<String, Object> reply = new HashMap<>();
            try {
                reply.put("result", run(JSON.readTree(line)));
            } catch (Throwable failure) {
                StringWriter trace = new StringWriter();
                failure.printStackTrace(new PrintWriter(trace));
                reply.put("error", trace.toString());
            }
            replies.println(JSON.writeValueAsString(reply));
        }
        System.exit(0); // Paimon leaves thread pools running.
    }

    static Object run(JsonNode request) throws Exception {
        Path path = new Path(request.get("path").asText());
        String op = request.get("op").asText();
        if (op.equals("list_options")) return OptionList.list();
        Map<String, String> options = new HashMap<>();
        request.path("options").fields().forEachRemaining(o -> options.put(o.getKey(), o.getValue().asText()));
        if (op.equals("use_catalog")) return Catalogs.use(options);
        if (op.equals("create")) {
            create(path, request, options);
            return null;
        }
        FileStoreTable table = open(path, options);
        switch (op) {
            case "read" -> {
                return Reads.read(table, request.get("where"), request.get("row_id").asBoolean());
            }
            case "stream" -> {
                return Reads.stream(table);
            }
            case "commit_once" -> {
                return Writes.commitOnce(table, request.get("data"),
                        request.get("user").asText(), request.get("identifier").asLong());
            }
            case "append" -> Writes.append(table, request.get("data"));
            case "upsert" -> Writes.upsert(table, request.get("data"), texts(request, "on"), texts(request, "update"));
            case "patch_blobs" -> Blobs.patch(table, request.get("column").asText(), request.get("data"));
            case "import_files" ->
                    ExternalFileImporter.importFiles(table, request.get("location").asText(), request.get("partition").textValue());
            case "delete" -> Writes.delete(table, request.get("where"));
            case "index" -> Indexes.build(table, request.get("kind").asText(), texts(request, "columns"));
            case "plan_compaction" -> Compactions.plan(table);
            case "commit_compaction" -> Compactions.commit(table);
            case "alter" -> alter(path, table, schemaChange(request));
            case "set_option" ->
                    alter(path, table, SchemaChange.setOption(request.get("key").asText(), request.get("value").asText()));
            case "rollback" -> table.rollbackTo(request.get("snapshot").asLong());
            case "list_partitions" -> {
                return Catalogs.partitions(path);
            }
            case "copied_option" -> {
                return Catalogs.copiedOption(path, request.get("key").asText());
            }
            case "hold_lock" -> Catalogs.hold(path, table);
            case "release_lock" -> Catalogs.release();
            case "create_tag" -> table.createTag(request.get("tag").asText(), request.get("snapshot").asLong());
            case "create_branch" -> table.createBranch(request.get("branch").asText(), request.get("tag").asText());
            case "retention" -> Retention.run(table, request);
            case "expire_snapshots" -> expire(table, request.get("keep").asInt());
            default -> throw new UnsupportedOperationException("this peer has no " + op);
        }
        return null;
    }

    static FileStoreTable open(Path path, Map<String, String> options) throws Exception {
        String branch = options.remove("branch");
        if (Catalogs.current != null) return Catalogs.open(path, branch).copy(options);
        FileStoreTable table = FileStoreTableFactory.create(LocalFileIO.create(), path);
        return (branch == null ? table : table.switchToBranch(branch)).copy(options);
    }

    static void create(Path path, JsonNode request, Map<String, String> options) throws Exception {
        List<DataField> fields = new ArrayList<>();
        request.get("fields").forEach(field -> fields.add(DataTypeJsonParser.parseDataField(field)));
        List<String> partitionBy = texts(request, "partition_by"), primaryKey = texts(request, "primary_key");
        Schema schema = new Schema(fields, partitionBy, primaryKey, options, null);
        if (Catalogs.current != null) Catalogs.create(path, schema);
        else new FileSystemSchemaManager(LocalFileIO.create(), path).createTable(schema);
    }

    static void alter(Path path, FileStoreTable table, SchemaChange change) throws Exception {
        if (Catalogs.current != null) Catalogs.current.alterTable(Catalogs.name(path), change, false);
        else table.schemaManager().commitChanges(change);
    }

    static SchemaChange schemaChange(JsonNode request) {
        String[] column = texts(request, "column").toArray(String[]::new);
        JsonNode to = request.get("to");
        return switch (request.get("change").asText()) {
            case "add" -> SchemaChange.addColumn(column, DataTypeJsonParser.parseDataType(to), null, null);
            case "drop" -> SchemaChange.dropColumn(column);
            case "rename" -> SchemaChange.renameColumn(column, to.asText());
            default -> SchemaChange.updateColumnType(column, DataTypeJsonParser.parseDataType(to), true);
        };
    }

    static void expire(FileStoreTable table, int keep) {
        ExpireConfig.Builder config = ExpireConfig.builder().snapshotRetainMin(keep).snapshotRetainMax(keep);
        table.newExpireSnapshots().config(config.snapshotTimeRetain(Duration.ZERO).build()).expire();
    }

    static List<String> texts(JsonNode request, String name) {
        List<String> texts = new ArrayList<>();
        request.get(name).forEach(text -> texts.add(text.asText()));
        return texts;
    }
}
