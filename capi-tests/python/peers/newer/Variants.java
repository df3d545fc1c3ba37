import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.data.variant.VariantMetadataUtils.VariantRowTypeBuilder;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.RowType;

/**
 * Works on tables of `k INT, v VARIANT`. Each line of a file is a request with a `table`, and with
 * `rows` to write or `paths` to read, or else it reads whole values. Each answer is a line of JSON.
 */
public final class Variants {
    private static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] arguments) throws Exception {
        for (String line : Files.readAllLines(java.nio.file.Path.of(arguments[0]))) {
            JsonNode request = JSON.readTree(line);
            Path path = new Path(request.get("table").asText());
            FileStoreTable table = FileStoreTableFactory.create(LocalFileIO.create(), path);
            if (request.has("rows")) {
                write(table, request.get("rows"));
            } else {
                System.out.write(JSON.writeValueAsBytes(read(table, request.get("paths"))));
                System.out.println();
            }
        }
        System.exit(0);
    }

    private static void write(FileStoreTable table, JsonNode rows) throws Exception {
        var builder = table.newBatchWriteBuilder();
        try (var write = builder.newWrite(); var commit = builder.newCommit()) {
            for (JsonNode row : rows) {
                JsonNode json = row.get(1);
                var value = json.isNull() ? null : GenericVariant.fromJson(json.asText());
                write.write(GenericRow.of(row.get(0).asInt(), value));
            }
            commit.commit(write.prepareCommit());
        }
    }

    /** Each row's key, and then its JSON or its value for each path, as text. */
    private static List<List<Object>> read(FileStoreTable table, JsonNode paths) throws Exception {
        var builder = table.newReadBuilder();
        var wanted = VariantRowTypeBuilder.builder();
        if (paths != null) {
            for (JsonNode path : paths) {
                DataType type = DataTypeJsonParser.parseDataType(path.get(1));
                wanted.field(type, path.get(0).asText(), false, "UTC");
            }
            var columns = table.rowType().getFields();
            var extracted = columns.get(1).newType(wanted.build());
            builder.withReadType(RowType.of(columns.get(0), extracted));
        }
        List<DataType> types = wanted.build().getFieldTypes();
        List<List<Object>> rows = new ArrayList<>();
        builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> {
            Object[] values = new Object[1 + Math.max(1, types.size())];
            values[0] = row.getInt(0);
            if (paths == null && !row.isNullAt(1)) {
                values[1] = row.getVariant(1).toJson();
            }
            for (int at = 0; at < types.size() && !row.isNullAt(1); at++) {
                var getter = InternalRow.createFieldGetter(types.get(at), at);
                Object value = getter.getFieldOrNull(row.getRow(1, types.size()));
                values[at + 1] = value == null ? null : value.toString();
            }
            rows.add(Arrays.asList(values));
        });
        return rows;
    }
}
