import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.StreamTableScan;
import org.apache.paimon.table.system.SystemTableLoader;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;

/** Answers each line of JSON on standard input with one on standard output. See java.py. */
public final class JavaPeer {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final JsonNode request;
    private final IOManager scratch;

    private JavaPeer(JsonNode request, IOManager scratch) {
        this.request = request;
        this.scratch = scratch;
    }

    public static void main(String[] arguments) throws Exception {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        String directory = Files.createTempDirectory("peer").toString();
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = lines.readLine()) != null;) {
            Map<String, Object> reply = new HashMap<>();
            try {
                // One for each request, since Java's clustering closes it.
                IOManager scratch = IOManager.create(directory);
                reply.put("result", new JavaPeer(JSON.readTree(line), scratch).run());
            } catch (Throwable failure) {
                StringWriter trace = new StringWriter();
                failure.printStackTrace(new PrintWriter(trace));
                reply.put("error", trace.toString());
            }
            replies.println(JSON.writeValueAsString(reply));
        }
        System.exit(0);
    }

    private Object run() throws Exception {
        switch (text("command")) {
            case "read": return read();
            case "stream": return stream();
            case "plan": return plan();
            case "splits": return Splits.serialized(table());
            case "message_version": return Messages.version();
            case "prepare": return write(false);
            case "commit":
                Messages.commit(table(), request.get("version").asInt(), text("messages"));
                break;
            case "expire":
                return table()
                        .newExpireSnapshots()
                        .config(table().coreOptions().expireConfig())
                        .expire();
            case "list_tables": return catalog().listTables(identifier().getDatabaseName());
            case "drop": catalog().dropTable(identifier(), false); break;
            case "create": create(); break;
            case "write": write(true); break;
            case "compact": compact(); break;
            case "alter": alter(); break;
            case "tag":
                if (request.hasNonNull("snapshot")) {
                    table().createTag(text("name"), request.get("snapshot").asLong());
                } else {
                    table().createTag(text("name"));
                }
                break;
            case "create_branch":
                if (request.hasNonNull("tag")) {
                    table().createBranch(text("name"), text("tag"));
                } else {
                    table().createBranch(text("name"));
                }
                break;
            case "delete_tag": table().deleteTag(text("name")); break;
            case "delete_branch": table().deleteBranch(text("name")); break;
            case "fast_forward": table().fastForward(text("name")); break;
            case "rollback": table().rollbackTo(request.get("snapshot").asLong()); break;
            default: throw new IllegalArgumentException("no command " + text("command"));
        }
        return null;
    }

    private String text(String key) {
        return request.get(key).asText();
    }

    private List<String> texts(String key) {
        List<String> texts = new ArrayList<>();
        request.path(key).forEach(item -> texts.add(item.asText()));
        return texts;
    }

    private Map<String, String> pairs(String key) {
        Map<String, String> pairs = new HashMap<>();
        request.path(key).fields().forEachRemaining(
                pair -> pairs.put(pair.getKey(), pair.getValue().asText()));
        return pairs;
    }

    private Catalog catalog() {
        return Catalogs.open(pairs("catalog"));
    }

    private Identifier identifier() {
        return Catalogs.identifier(text("path"));
    }

    private FileStoreTable table() {
        Map<String, String> dynamic = pairs("options");
        // Paimon 0.9 fills a plain HashMap from the threads that read manifests.
        dynamic.putIfAbsent("scan.manifest.parallelism", "1");
        if (request.hasNonNull("catalog")) {
            return Catalogs.table(pairs("catalog"), text("path")).copy(dynamic);
        }
        Options location = new Options();
        location.set("path", text("path"));
        if (dynamic.containsKey("branch")) {
            location.set("branch", dynamic.get("branch"));
        }
        return FileStoreTableFactory.create(LocalFileIO.create(), location).copy(dynamic);
    }

    private void create() throws Exception {
        Schema.Builder schema = Schema.newBuilder();
        request.get("columns").fields().forEachRemaining(
                column -> schema.column(column.getKey(), Values.type(column.getValue().asText())));
        schema.primaryKey(texts("primary_keys")).partitionKeys(texts("partition_keys"));
        schema.options(pairs("options"));
        if (request.hasNonNull("catalog")) {
            catalog().createDatabase(identifier().getDatabaseName(), true);
            catalog().createTable(identifier(), schema.build(), false);
            return;
        }
        new SchemaManager(LocalFileIO.create(), new Path(text("path"))).createTable(schema.build());
    }

    private void alter() throws Exception {
        List<SchemaChange> changes = new ArrayList<>();
        for (JsonNode change : request.get("changes")) {
            String name = change.get(1).asText();
            String value = change.path(2).asText();
            changes.add(switch (change.get(0).asText()) {
                case "add_column" -> SchemaChange.addColumn(name, Values.type(value));
                case "drop_column" -> SchemaChange.dropColumn(name);
                case "rename_column" -> SchemaChange.renameColumn(name, value);
                case "change_type" -> SchemaChange.updateColumnType(name, Values.type(value));
                case "set_option" -> SchemaChange.setOption(name, value);
                case "remove_option" -> SchemaChange.removeOption(name);
                default -> throw new IllegalArgumentException("no change " + change);
            });
        }
        if (request.hasNonNull("catalog")) {
            catalog().alterTable(identifier(), changes, false);
            return;
        }
        String branch = pairs("options").getOrDefault("branch", "main");
        new SchemaManager(LocalFileIO.create(), new Path(text("path")), branch)
                .commitChanges(changes);
    }

    /** Gives the messages if it does not commit them. */
    private String write(boolean commits) throws Exception {
        FileStoreTable table = table();
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        if (request.hasNonNull("overwrite")) {
            builder.withOverwrite(pairs("overwrite"));
        }
        // With dynamic buckets, Java leaves the choice of a bucket to the engine.
        HashBucketAssigner assigner =
                table.bucketMode() == BucketMode.HASH_DYNAMIC ? assigner(table) : null;
        RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(table.schema());
        List<String> kinds = texts("kinds");
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(scratch);
            int index = 0;
            for (JsonNode values : request.get("rows")) {
                InternalRow row = (InternalRow) Values.fromJson(values, table.rowType());
                row.setRowKind(
                        RowKind.fromShortString(kinds.isEmpty() ? "+I" : kinds.get(index++)));
                if (assigner == null) {
                    write.write(row);
                } else {
                    int hash = keys.trimmedPrimaryKey(row).hashCode();
                    write.write(row, assigner.assign(keys.partition(row), hash));
                }
            }
            if (!commits) {
                return Messages.serialized(write.prepareCommit());
            }
            commit.commit(write.prepareCommit());
            return null;
        }
    }

    /** Later releases also take the most buckets, where -1 is no limit. */
    private static HashBucketAssigner assigner(FileStoreTable table) throws Exception {
        Object[] arguments = {table.snapshotManager(), UUID.randomUUID().toString(),
                table.store().newIndexFileHandler(), 1, 1, 0,
                table.coreOptions().dynamicBucketTargetRowNum(), -1};
        var constructor = HashBucketAssigner.class.getConstructors()[0];
        return (HashBucketAssigner) constructor.newInstance(
                Arrays.copyOf(arguments, constructor.getParameterCount()));
    }

    private void compact() throws Exception {
        FileStoreTable table = table().copy(Map.of("write-only", "false"));
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(scratch);
            var seen = new java.util.HashSet<List<Object>>();
            for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
                if (seen.add(List.of(split.partition(), split.bucket()))) {
                    write.compact(
                            split.partition(), split.bucket(), request.get("full").asBoolean());
                }
            }
            commit.commit(write.prepareCommit());
        }
    }

    private Table source() {
        return request.hasNonNull("system") ? SystemTableLoader.load(text("system"), table())
                                            : table();
    }

    private Predicate filter(Table table) {
        return request.hasNonNull("filter") ? predicate(request.get("filter"), table.rowType())
                                            : null;
    }

    private ReadBuilder reader(Table table) {
        Predicate filter = filter(table);
        return filter == null ? table.newReadBuilder() : table.newReadBuilder().withFilter(filter);
    }

    private Object plan() {
        return reader(source()).newScan().plan().splits().stream().mapToLong(Split::rowCount).sum();
    }

    private Object read() throws Exception {
        Table table = source();
        return rows(table, reader(table).newScan().plan().splits(), false);
    }

    private Object stream() throws Exception {
        Table table = source();
        StreamTableScan scan = reader(table).newStreamScan();
        long latest = Objects.requireNonNullElse(table().snapshotManager().latestSnapshotId(), 0L);
        List<Object> rows = new ArrayList<>();
        // Each plan passes at least one snapshot; the first may only find the starting point.
        for (long plans = 0; plans <= latest; plans++) {
            rows.addAll(rows(table, scan.plan().splits(), true));
        }
        return rows;
    }

    /** Java's filters only prune, so its own predicate finishes the job. */
    private List<Object> rows(Table table, List<Split> splits, boolean withKind) throws Exception {
        RowType type = table.rowType();
        Predicate filter = filter(table);
        List<String> names =
                request.hasNonNull("columns") ? texts("columns") : type.getFieldNames();
        List<Object> rows = new ArrayList<>();
        RecordReader<InternalRow> reader =
                reader(table).newRead().withIOManager(scratch).createReader(splits);
        reader.forEachRemaining(row -> {
            if (filter == null || filter.test(row)) {
                List<Object> values = new ArrayList<>();
                if (withKind) {
                    values.add(row.getRowKind().shortString());
                }
                for (String name : names) {
                    int index = type.getFieldIndex(name);
                    values.add(Values.toJson(row, index, type.getTypeAt(index)));
                }
                rows.add(values);
            }
        });
        return rows;
    }

    private static Predicate predicate(JsonNode filter, RowType type) {
        String operator = filter.get(0).asText();
        if (List.of("and", "or", "not").contains(operator)) {
            List<Predicate> parts = new ArrayList<>();
            for (int index = 1; index < filter.size(); index++) {
                parts.add(predicate(filter.get(index), type));
            }
            return switch (operator) {
                case "and" -> PredicateBuilder.and(parts);
                case "or" -> PredicateBuilder.or(parts);
                default -> parts.get(0).negate().orElseThrow();
            };
        }
        PredicateBuilder builder = new PredicateBuilder(type);
        int column = type.getFieldIndex(filter.get(1).asText());
        DataType of = type.getTypeAt(column);
        List<Object> literals = new ArrayList<>();
        Iterable<JsonNode> given =
                operator.endsWith("in") ? filter.get(2) : List.of(filter.path(2));
        given.forEach(literal -> literals.add(Values.fromJson(literal, of)));
        return switch (operator) {
            case "=" -> builder.equal(column, literals.get(0));
            case "!=" -> builder.notEqual(column, literals.get(0));
            case "<" -> builder.lessThan(column, literals.get(0));
            case "<=" -> builder.lessOrEqual(column, literals.get(0));
            case ">" -> builder.greaterThan(column, literals.get(0));
            case ">=" -> builder.greaterOrEqual(column, literals.get(0));
            case "starts_with" -> builder.startsWith(column, literals.get(0));
            case "ends_with" -> builder.endsWith(column, literals.get(0));
            case "contains" -> builder.contains(column, literals.get(0));
            case "in" -> builder.in(column, literals);
            case "not_in" -> builder.notIn(column, literals);
            case "is_null" -> builder.isNull(column);
            case "is_not_null" -> builder.isNotNull(column);
            default -> throw new IllegalArgumentException("no operator " + operator);
        };
    }
}
