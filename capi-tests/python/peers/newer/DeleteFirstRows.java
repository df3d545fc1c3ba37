import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;

/** Deletes position 0 of each file of an append table, with the classes that Spark's DELETE uses. */
public final class DeleteFirstRows {
    private record Bucket(BinaryRow partition, int number) {}

    public static void main(String[] arguments) throws Exception {
        FileStoreTable table =
                FileStoreTableFactory.create(LocalFileIO.create(), new Path(arguments[0]));
        Map<Bucket, BaseAppendDeleteFileMaintainer> maintainers = new HashMap<>();
        for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
            var maintainer = maintainers.computeIfAbsent(
                    new Bucket(split.partition(), split.bucket()), it -> maintainer(table, it));
            for (var file : split.dataFiles()) {
                var vector = new BitmapDeletionVector();
                vector.delete(0);
                maintainer.notifyNewDeletionVector(file.fileName(), vector);
            }
        }
        List<CommitMessage> messages = new ArrayList<>();
        maintainers.forEach((bucket, maintainer) -> {
            var data = new DataIncrement(
                    List.of(), List.of(), List.of(), new ArrayList<>(), new ArrayList<>());
            for (var entry : maintainer.persist()) {
                boolean isNew = entry.kind() == FileKind.ADD;
                (isNew ? data.newIndexFiles() : data.deletedIndexFiles()).add(entry.indexFile());
            }
            messages.add(new CommitMessageImpl(
                    bucket.partition(), bucket.number(), null, data,
                    CompactIncrement.emptyIncrement()));
        });
        try (var commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(messages);
        }
        System.exit(0);
    }

    private static BaseAppendDeleteFileMaintainer maintainer(FileStoreTable table, Bucket bucket) {
        var indexes = table.store().newIndexFileHandler();
        var latest = table.snapshotManager().latestSnapshot();
        return table.bucketMode() == BucketMode.BUCKET_UNAWARE
                ? BaseAppendDeleteFileMaintainer.forUnawareAppend(
                        indexes, latest, bucket.partition())
                : BaseAppendDeleteFileMaintainer.forBucketedAppend(
                        indexes, latest, bucket.partition(), bucket.number());
    }
}
