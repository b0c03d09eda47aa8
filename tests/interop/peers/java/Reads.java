import java.util.*;

import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.globalindex.IndexedSplit;
import org.apache.paimon.predicate.*;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.*;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.JsonSerdeUtil;

/** Batch and streaming reads. */
class Reads {
    static Object read(FileStoreTable table, JsonNode where, boolean rowId) throws Exception {
        RowType type = rowId ? with(table.rowType(), SpecialFields.ROW_ID) : table.rowType();
        ReadBuilder builder = table.newReadBuilder().withReadType(type);
        Predicate filter = where.isEmpty() ? null : predicate(table.rowType(), where);
        if (filter != null) builder.withFilter(filter);

        List<Split> splits = builder.newScan().plan().splits();
        List<Object> found = new ArrayList<>();
        builder.newRead().createReader(splits).forEachRemaining(row -> {
            if (filter == null || filter.test(row)) found.add(Values.encodeRow(type, row));
        });
        return Map.of("data", table(type, found), "indexed", splits.stream().anyMatch(IndexedSplit.class::isInstance));
    }

    static Object stream(FileStoreTable table) throws Exception {
        ReadBuilder builder = table.newReadBuilder();
        StreamTableScan scan = builder.newStreamScan();
        long latest = table.snapshotManager().latestSnapshotId();
        List<Object> changes = new ArrayList<>();
        do {
            builder.newRead().createReader(scan.plan().splits()).forEachRemaining(row -> {
                Map<String, Object> change = Values.encodeRow(table.rowType(), row);
                change.put("_ROW_KIND", row.getRowKind().shortString());
                changes.add(change);
            });
        } while (scan.checkpoint() != null && scan.checkpoint() <= latest);
        scan.notifyCheckpointComplete(scan.checkpoint()); // which stores the position, if there is a consumer-id
        return table(with(table.rowType(), new DataField(1_000_000, "_ROW_KIND", DataTypes.STRING())), changes);
    }

    static Predicate predicate(RowType type, JsonNode where) {
        PredicateBuilder builder = new PredicateBuilder(type);
        List<Predicate> conditions = new ArrayList<>();
        for (JsonNode condition : where) {
            String name = condition.get("field").asText();
            int at = type.getFieldIndex(name);
            List<Object> literals = new ArrayList<>();
            condition.get("literals").forEach(row -> literals.add(Values.decode(type.getTypeAt(at), row.get(name))));
            conditions.add(switch (condition.get("method").asText()) {
                case "equal" -> builder.equal(at, literals.get(0));
                case "notEqual" -> builder.notEqual(at, literals.get(0));
                case "lessThan" -> builder.lessThan(at, literals.get(0));
                case "lessOrEqual" -> builder.lessOrEqual(at, literals.get(0));
                case "greaterThan" -> builder.greaterThan(at, literals.get(0));
                case "greaterOrEqual" -> builder.greaterOrEqual(at, literals.get(0));
                case "in" -> builder.in(at, literals);
                case "isNull" -> builder.isNull(at);
                case "isNotNull" -> builder.isNotNull(at);
                default -> throw new IllegalArgumentException("unknown condition " + condition);
            });
        }
        return PredicateBuilder.and(conditions);
    }

    /** Returns the given columns of the live rows, followed by their row ids. */
    static List<InternalRow> withRowIds(FileStoreTable table, RowType columns, List<? extends Split> splits)
            throws Exception {
        RowType type = with(columns, SpecialFields.ROW_ID);
        InternalRowSerializer copier = new InternalRowSerializer(type);
        List<InternalRow> rows = new ArrayList<>();
        TableRead read = table.newReadBuilder().withReadType(type).newRead();
        read.createReader(new ArrayList<Split>(splits)).forEachRemaining(row -> rows.add(copier.copy(row)));
        return rows;
    }

    static RowType with(RowType type, DataField last) {
        List<DataField> fields = new ArrayList<>(type.getFields());
        fields.add(last);
        return new RowType(fields);
    }

    static Object table(RowType type, List<Object> rows) throws Exception {
        return Map.of("$type", PaimonPeer.JSON.readTree(JsonSerdeUtil.toJson(type)), "$rows", rows);
    }
}
