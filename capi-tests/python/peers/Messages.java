import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.apache.paimon.io.DataInputDeserializer;
import org.apache.paimon.io.DataOutputViewStreamWrapper;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageSerializer;

/** Lists of commit messages in hex, as they pass between workers and a coordinator. */
final class Messages {
    private Messages() {}

    static int version() {
        return new CommitMessageSerializer().getVersion();
    }

    static String serialized(List<CommitMessage> messages) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new CommitMessageSerializer().serializeList(
                messages, new DataOutputViewStreamWrapper(bytes));
        return HexFormat.of().formatHex(bytes.toByteArray());
    }

    static void commit(Table table, int version, String messages) throws Exception {
        var bytes = new DataInputDeserializer(HexFormat.of().parseHex(messages));
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(new CommitMessageSerializer().deserializeList(version, bytes));
        }
    }
}
