import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.paimon.io.DataOutputViewStreamWrapper;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.Split;

/** Plans as the coordinator of a Java engine does. */
final class Splits {
    private Splits() {}

    /** Each split's bytes, in hex. */
    static List<String> serialized(Table table) throws IOException {
        List<String> splits = new ArrayList<>();
        for (Split split : table.newReadBuilder().newScan().plan().splits()) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            ((DataSplit) split).serialize(new DataOutputViewStreamWrapper(bytes));
            splits.add(HexFormat.of().formatHex(bytes.toByteArray()));
        }
        return splits;
    }
}
