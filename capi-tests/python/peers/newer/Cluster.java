import java.util.List;
import org.apache.paimon.append.cluster.IncrementalClusterManager;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * Clusters a table without buckets with the planner and sorter of Java's core, which Spark and Flink
 * otherwise drive. Takes the table, whether to cluster fully, and a scratch directory. Prints the
 * number of files that it chose.
 */
public final class Cluster {
    public static void main(String[] arguments) throws Exception {
        FileStoreTable table =
                FileStoreTableFactory.create(LocalFileIO.create(), new Path(arguments[0]));
        var write = (BaseAppendFileStoreWrite) table.store().newWrite("java");
        write.withIOManager(IOManager.create(arguments[2]));
        boolean isFull = Boolean.parseBoolean(arguments[1]);
        int chosen = 0;
        for (var unit : new IncrementalClusterManager(table).createCompactUnits(isFull).entrySet()) {
            var before = unit.getValue().files();
            var after = IncrementalClusterManager.upgrade(
                    write.clusterRewrite(unit.getKey(), 0, before), unit.getValue().outputLevel());
            try (var commit = table.newBatchWriteBuilder().newCommit()) {
                commit.commit(List.of(new CommitMessageImpl(unit.getKey(), 0, -1,
                        DataIncrement.emptyIncrement(),
                        new CompactIncrement(before, after, List.of()))));
            }
            chosen += before.size();
        }
        System.out.println(chosen);
        System.exit(0);
    }
}
