import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.TextNode;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/** Paimon's types and values to and from the JSON of values.py. */
final class Values {
    private static final BigInteger NANOS_PER_MILLI = BigInteger.valueOf(1_000_000);

    private Values() {}

    /** Java 0.9 parses only scalar types from SQL text. */
    static DataType type(String sql) {
        int open = sql.indexOf('<');
        if (open < 0) {
            return DataTypeJsonParser.parseDataType(new TextNode(sql.trim()));
        }
        List<String> parts = splitAtCommas(sql.substring(open + 1, sql.lastIndexOf('>')));
        DataType type = switch (sql.substring(0, open).trim()) {
            case "ARRAY" -> DataTypes.ARRAY(type(parts.get(0)));
            case "MULTISET" -> DataTypes.MULTISET(type(parts.get(0)));
            case "MAP" -> DataTypes.MAP(type(parts.get(0)), type(parts.get(1)));
            default -> {
                RowType.Builder row = RowType.builder();
                parts.forEach(
                        part -> row.field(part.split(" ", 2)[0], type(part.split(" ", 2)[1])));
                yield row.build();
            }
        };
        return type.copy(!sql.trim().endsWith("NOT NULL"));
    }

    private static List<String> splitAtCommas(String text) {
        List<String> parts = new ArrayList<>();
        int depth = 0;
        int start = 0;
        for (int at = 0; at <= text.length(); at++) {
            char next = at < text.length() ? text.charAt(at) : ',';
            depth += "<(".indexOf(next) >= 0 ? 1 : ">)".indexOf(next) >= 0 ? -1 : 0;
            if (next == ',' && depth == 0) {
                parts.add(text.substring(start, at).trim());
                start = at + 1;
            }
        }
        return parts;
    }

    private static MapType asMap(DataType type) {
        return type instanceof MultisetType set
                ? DataTypes.MAP(set.getElementType(), DataTypes.INT())
                : (MapType) type;
    }

    static Object fromJson(JsonNode json, DataType type) {
        if (json.isNull() || json.isMissingNode()) {
            return null;
        }
        if (isBlob(type)) {
            return callBlob("fromData", null, HexFormat.of().parseHex(json.asText()));
        }
        switch (type.getTypeRoot()) {
            case BOOLEAN: return json.asBoolean();
            case TINYINT: return (byte) json.asInt();
            case SMALLINT: return (short) json.asInt();
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE: return json.asInt();
            case BIGINT: return json.asLong();
            case FLOAT: return (float) Double.parseDouble(json.asText());
            case DOUBLE: return Double.parseDouble(json.asText());
            case CHAR, VARCHAR: return BinaryString.fromString(json.asText());
            case BINARY, VARBINARY: return HexFormat.of().parseHex(json.asText());
            case DECIMAL:
                DecimalType decimal = (DecimalType) type;
                return Decimal.fromBigDecimal(
                        new BigDecimal(json.asText()), decimal.getPrecision(), decimal.getScale());
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                BigInteger nanos = json.bigIntegerValue().mod(NANOS_PER_MILLI);
                BigInteger millis = json.bigIntegerValue().subtract(nanos).divide(NANOS_PER_MILLI);
                return Timestamp.fromEpochMillis(millis.longValue(), nanos.intValue());
            case ARRAY:
                List<Object> items = new ArrayList<>();
                json.forEach(
                        item -> items.add(fromJson(item, ((ArrayType) type).getElementType())));
                return new GenericArray(items.toArray());
            case MAP, MULTISET:
                Map<Object, Object> entries = new LinkedHashMap<>();
                json.forEach(pair
                        -> entries.put(fromJson(pair.get(0), asMap(type).getKeyType()),
                                fromJson(pair.get(1), asMap(type).getValueType())));
                return new GenericMap(entries);
            default:
                List<DataField> fields = ((RowType) type).getFields();
                GenericRow row = new GenericRow(fields.size());
                for (int index = 0; index < fields.size(); index++) {
                    DataField field = fields.get(index);
                    JsonNode value = json.isArray() ? json.get(index) : json.path(field.name());
                    row.setField(index, fromJson(value, field.type()));
                }
                return row;
        }
    }

    /** Values that JSON has no form for become an object with one key, which names their type. */
    static Object toJson(DataGetters holder, int position, DataType type) {
        if (holder.isNullAt(position)) {
            return null;
        }
        Object value = InternalRowUtils.get(holder, position, type);
        if (isBlob(type)) {
            return Map.of("bytes", HexFormat.of().formatHex((byte[]) callBlob("toData", value)));
        }
        // Java 0.9 has no such type.
        if (type.asSQLString().startsWith("VECTOR<FLOAT")) {
            return toJson(GenericRow.of(value), 0, DataTypes.ARRAY(DataTypes.FLOAT()));
        }
        switch (type.getTypeRoot()) {
            case FLOAT, DOUBLE: return Map.of("float", "" + ((Number) value).doubleValue());
            case CHAR, VARCHAR: return value.toString();
            case BINARY, VARBINARY:
                return Map.of("bytes", HexFormat.of().formatHex((byte[]) value));
            case DECIMAL:
                return Map.of("decimal", ((Decimal) value).toBigDecimal().toPlainString());
            case DATE: return Map.of("date", value);
            case TIME_WITHOUT_TIME_ZONE: return Map.of("time", value);
            case TIMESTAMP_WITHOUT_TIME_ZONE: return Map.of("timestamp", nanos((Timestamp) value));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE: return Map.of("instant", nanos((Timestamp) value));
            case ARRAY:
                InternalArray array = (InternalArray) value;
                List<Object> items = new ArrayList<>();
                for (int index = 0; index < array.size(); index++) {
                    items.add(toJson(array, index, ((ArrayType) type).getElementType()));
                }
                return items;
            case MAP, MULTISET:
                InternalMap map = (InternalMap) value;
                List<Object> pairs = new ArrayList<>();
                for (int index = 0; index < map.size(); index++) {
                    pairs.add(Arrays.asList(toJson(map.keyArray(), index, asMap(type).getKeyType()),
                            toJson(map.valueArray(), index, asMap(type).getValueType())));
                }
                return Map.of("map", pairs);
            case ROW:
                List<Object> fields = new ArrayList<>();
                for (DataField field : ((RowType) type).getFields()) {
                    Object inner = toJson((InternalRow) value, fields.size(), field.type());
                    fields.add(Arrays.asList(field.name(), inner));
                }
                return Map.of("row", fields);
            default: return value;
        }
    }

    private static boolean isBlob(DataType type) {
        return type.getTypeRoot().name().equals("BLOB");
    }

    /** By reflection, since Java 0.9 has no such class. */
    private static Object callBlob(String method, Object blob, Object... arguments) {
        Class<?>[] types = Arrays.stream(arguments).map(Object::getClass).toArray(Class[] ::new);
        try {
            Class<?> of = Class.forName("org.apache.paimon.data.Blob");
            return of.getMethod(method, types).invoke(blob, arguments);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException(failure);
        }
    }

    private static BigInteger nanos(Timestamp time) {
        return BigInteger.valueOf(time.getMillisecond())
                .multiply(NANOS_PER_MILLI)
                .add(BigInteger.valueOf(time.getNanoOfMillisecond()));
    }
}
