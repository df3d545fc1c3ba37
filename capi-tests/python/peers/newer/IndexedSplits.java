import java.io.ByteArrayOutputStream;
import java.util.HexFormat;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.globalindex.IndexedSplit;
import org.apache.paimon.io.DataOutputViewStreamWrapper;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.source.Split;

/**
 * Plans the rows whose array in a column holds a number, and prints each split in hex. It fails
 * unless an index has chosen the rows of all of them.
 */
public final class IndexedSplits {
    public static void main(String[] arguments) throws Exception {
        FileStoreTable table =
                FileStoreTableFactory.create(LocalFileIO.create(), new Path(arguments[0]));
        var filter = new PredicateBuilder(table.rowType())
                             .arrayContains(table.rowType().getFieldIndex(arguments[1]),
                                     Integer.parseInt(arguments[2]));
        for (Split split : table.newReadBuilder().withFilter(filter).newScan().plan().splits()) {
            var bytes = new ByteArrayOutputStream();
            ((IndexedSplit) split).serialize(new DataOutputViewStreamWrapper(bytes));
            System.out.println("split " + HexFormat.of().formatHex(bytes.toByteArray()));
        }
        System.exit(0);
    }
}
