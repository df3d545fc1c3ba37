import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.io.DataOutputViewStreamWrapper;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.Split;

/**
 * Planner TABLE DIRECTORY: plans in Java Paimon, and leaves files there for worker.cpp.
 *
 * <p>A worker reads the splits of every release. What it sends back must be in a version that the
 * release knows, and libpaimon's defaults are newer than all of these:
 *
 * <pre>
 * Java   Split::Serialize   CommitMessages::Serialize and Deserialize
 * 1.3    8                  10
 * 1.4    8                  11
 * 2.0    8                  12
 * </pre>
 */
public final class Planner {
    public static void main(String[] arguments) throws Exception {
        Options options = new Options();
        options.set("path", arguments[0]);
        FileStoreTable table = FileStoreTableFactory.create(CatalogContext.create(options));
        Path directory = Files.createDirectories(Path.of(arguments[1]));

        Files.writeString(directory.resolve("schema.json"), table.schema().toString());
        List<Split> splits = table.newReadBuilder().newScan().plan().splits();
        for (int i = 0; i < splits.size(); i++) {
            try (OutputStream out = Files.newOutputStream(directory.resolve(i + ".split"))) {
                ((DataSplit) splits.get(i)).serialize(new DataOutputViewStreamWrapper(out));
            }
        }
    }
}
