import java.util.Comparator;
import java.util.List;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.RowType;

/**
 * Writes a table again with Java Paimon, commit by commit, so that scans can be timed on Java's files.
 *
 * <p>Usage: java -cp CLASS_PATH JavaCopy.java SOURCE TARGET
 */
public class JavaCopy {
    public static void main(String[] paths) throws Exception {
        LocalFileIO io = LocalFileIO.create();
        FileStoreTable source = FileStoreTableFactory.create(io, new Path(paths[0]));
        var schema = source.schema().toSchema();
        schema.options().remove("path");
        new SchemaManager(io, new Path(paths[1])).createTable(schema);
        for (long id = 1; id <= source.snapshotManager().latestSnapshotId(); id++) {
            var added = source.newSnapshotReader().withSnapshot(id).withMode(ScanMode.DELTA).read();
            copy(source, added, FileStoreTableFactory.create(io, new Path(paths[1])));
        }
        System.exit(0);
    }

    private static void copy(FileStoreTable source, SnapshotReader.Plan added, FileStoreTable target)
            throws Exception {
        List<DataFileMeta> files = added.dataSplits().stream().flatMap(it -> it.dataFiles().stream()).toList();
        RowType columns = source.rowType().project(source.rowType().getFieldNames().stream()
                .filter(name -> files.stream().anyMatch(it -> it.writeCols() == null || it.writeCols().contains(name)))
                .toList());
        var read = source.newReadBuilder().withReadType(columns).newRead();
        BatchWriteBuilder builder = target.newBatchWriteBuilder();
        try (var rows = new RecordReaderIterator<InternalRow>(read.createReader(added));
                BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            if (columns.getFieldCount() < source.rowType().getFieldCount()) {
                write.withWriteType(columns);
            }
            while (rows.hasNext()) {
                write.write(rows.next());
            }
            List<CommitMessage> messages = write.prepareCommit();
            if (source.coreOptions().dataEvolutionEnabled()) {
                long first = files.stream().map(DataFileMeta::firstRowId).min(Comparator.naturalOrder()).get();
                var latest = target.snapshotManager().latestSnapshot();
                if (latest != null && first < latest.nextRowId()) {
                    placeOverRows(messages, first);
                }
            }
            commit.commit(messages);
        }
    }

    /** Makes the new files hold more columns of rows that exist. */
    private static void placeOverRows(List<CommitMessage> messages, long firstRowId) {
        for (CommitMessage message : messages) {
            var files = ((CommitMessageImpl) message).newFilesIncrement().newFiles().listIterator();
            while (files.hasNext()) {
                DataFileMeta file = files.next();
                files.set(file.assignFirstRowId(firstRowId));
                firstRowId += file.rowCount();
            }
        }
    }
}
