import java.util.Map;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ReadBuilder;

/**
 * Writes a table again with Java Paimon, commit by commit, so that scans can be timed on Java's files.
 *
 * <p>Usage: java -cp CLASS_PATH JavaCopy.java SOURCE TARGET [SOURCE TARGET ...]
 */
public class JavaCopy {
    public static void main(String[] paths) throws Exception {
        for (int pair = 0; pair < paths.length; pair += 2) {
            copy(new Path(paths[pair]), new Path(paths[pair + 1]));
        }
        System.exit(0);
    }

    private static void copy(Path from, Path to) throws Exception {
        LocalFileIO io = LocalFileIO.create();
        FileStoreTable source = FileStoreTableFactory.create(io, from);
        var schema = source.schema().toSchema();
        schema.options().remove("path");
        new SchemaManager(io, to).createTable(schema);
        for (long id = 1; id <= source.snapshotManager().latestSnapshotId(); id++) {
            var changes = Map.of("incremental-between", (id - 1) + "," + id);
            ReadBuilder read = source.copy(id == 1 ? Map.of("scan.snapshot-id", "1") : changes).newReadBuilder();
            BatchWriteBuilder builder = FileStoreTableFactory.create(io, to).newBatchWriteBuilder();
            try (var rows = new RecordReaderIterator<InternalRow>(read.newRead().createReader(read.newScan().plan()));
                    BatchTableWrite write = builder.newWrite();
                    BatchTableCommit commit = builder.newCommit()) {
                while (rows.hasNext()) {
                    write.write(rows.next());
                }
                commit.commit(write.prepareCommit());
            }
        }
    }
}
