import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.*;

import org.apache.paimon.data.*;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.*;
import org.apache.paimon.utils.UriReader;

/** Paimon's internal values to and from the plain JSON that values.py describes. */
class Values {
    static final BigInteger NANOS_PER_MILLI = BigInteger.valueOf(1_000_000);

    /** Fields that the object lacks are NULL. */
    static GenericRow decodeRow(RowType type, JsonNode object) {
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < row.getFieldCount(); i++) {
            row.setField(i, decode(type.getTypeAt(i), object.get(type.getFieldNames().get(i))));
        }
        return row;
    }

    static Object decode(DataType type, JsonNode value) {
        if (value == null || value.isNull()) return null;
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> (Object) value.asBoolean();
            case TINYINT -> (Object) (byte) value.asInt();
            case SMALLINT -> (Object) (short) value.asInt();
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE -> (Object) value.asInt();
            case BIGINT -> (Object) value.asLong();
            case FLOAT -> (Object) (float) Double.parseDouble(value.asText());
            case DOUBLE -> (Object) Double.parseDouble(value.asText());
            case CHAR, VARCHAR -> BinaryString.fromString(value.asText());
            case BINARY, VARBINARY -> HexFormat.of().parseHex(value.asText());
            case BLOB -> {
                byte[] bytes = HexFormat.of().parseHex(value.asText());
                if (!BlobDescriptor.isBlobDescriptor(bytes)) yield new BlobData(bytes);
                yield Blob.fromDescriptor(UriReader.fromFile(LocalFileIO.create()), BlobDescriptor.deserialize(bytes));
            }
            case VARIANT -> GenericVariant.fromJson(value.asText());
            case DECIMAL -> {
                DecimalType decimal = (DecimalType) type;
                BigDecimal number = new BigDecimal(value.asText());
                yield Decimal.fromBigDecimal(number, decimal.getPrecision(), decimal.getScale());
            }
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> {
                BigInteger nanos = value.bigIntegerValue(), rest = nanos.mod(NANOS_PER_MILLI);
                long millis = nanos.subtract(rest).divide(NANOS_PER_MILLI).longValue();
                yield Timestamp.fromEpochMillis(millis, rest.intValue());
            }
            case ARRAY -> {
                List<Object> elements = new ArrayList<>();
                value.forEach(element -> elements.add(decode(((ArrayType) type).getElementType(), element)));
                yield new GenericArray(elements.toArray());
            }
            case VECTOR -> {
                DataType element = ((VectorType) type).getElementType();
                yield BinaryVector.fromInternalArray((InternalArray) decode(new ArrayType(element), value), element);
            }
            case MAP -> {
                MapType map = (MapType) type;
                Map<Object, Object> entries = new LinkedHashMap<>();
                for (JsonNode entry : value) {
                    entries.put(decode(map.getKeyType(), entry.get(0)), decode(map.getValueType(), entry.get(1)));
                }
                yield new GenericMap(entries);
            }
            case ROW -> decodeRow((RowType) type, value);
            default -> throw new IllegalArgumentException("no plain form for " + type);
        };
    }

    static Map<String, Object> encodeRow(RowType type, InternalRow row) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            object.put(type.getFieldNames().get(i), encode(type.getTypeAt(i), field(type, row, i)));
        }
        return object;
    }

    static Object encode(DataType type, Object value) {
        if (value == null) return null;
        return switch (type.getTypeRoot()) {
            case FLOAT, DOUBLE -> Double.toString(((Number) value).doubleValue());
            case CHAR, VARCHAR, DECIMAL -> value.toString();
            case BINARY, VARBINARY -> HexFormat.of().formatHex((byte[]) value);
            case BLOB -> HexFormat.of().formatHex(((Blob) value).toData());
            case VARIANT -> ((GenericVariant) value).toJson();
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> {
                Timestamp time = (Timestamp) value;
                BigInteger millis = BigInteger.valueOf(time.getMillisecond());
                yield millis.multiply(NANOS_PER_MILLI).add(BigInteger.valueOf(time.getNanoOfMillisecond()));
            }
            case ARRAY -> encodeArray(((ArrayType) type).getElementType(), (InternalArray) value);
            case VECTOR -> encodeArray(((VectorType) type).getElementType(), (InternalArray) value);
            case MAP -> {
                List<Object> keys = encodeArray(((MapType) type).getKeyType(), ((InternalMap) value).keyArray());
                List<Object> items = encodeArray(((MapType) type).getValueType(), ((InternalMap) value).valueArray());
                List<Object> entries = new ArrayList<>();
                for (int i = 0; i < keys.size(); i++) entries.add(Arrays.asList(keys.get(i), items.get(i)));
                yield entries;
            }
            case ROW -> encodeRow((RowType) type, (InternalRow) value);
            default -> value;
        };
    }

    static List<Object> encodeArray(DataType type, InternalArray array) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(type);
        List<Object> elements = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) elements.add(encode(type, getter.getElementOrNull(array, i)));
        return elements;
    }

    static Object field(RowType type, InternalRow row, int at) {
        return InternalRow.createFieldGetter(type.getTypeAt(at), at).getFieldOrNull(row);
    }
}
