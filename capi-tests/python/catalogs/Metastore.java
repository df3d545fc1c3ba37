import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.security.sasl.Sasl;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.api.LockComponent;
import org.apache.hadoop.hive.metastore.api.LockLevel;
import org.apache.hadoop.hive.metastore.api.LockRequest;
import org.apache.hadoop.hive.metastore.api.LockType;
import org.apache.hadoop.hive.metastore.api.ShowLocksRequest;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.api.UnlockRequest;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.TBase;
import org.apache.thrift.TSerializer;
import org.apache.thrift.protocol.TSimpleJSONProtocol;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Hive's metastore on loopback, without housekeeping. It prints its port, and then answers each
 * line of words on standard input with one of JSON. Given a keytab and a principal, it asks
 * for Kerberos. See hive.py.
 */
public final class Metastore {
    private static final Map<String, String> SASL = new ConcurrentHashMap<>(
            Map.of(Sasl.SERVER_AUTH, "true", Sasl.QOP, "auth,auth-int,auth-conf"));

    public static void main(String[] arguments) throws Exception {
        PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        System.setProperty("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hms;create=true");
        System.setProperty("hive.metastore.warehouse.dir", "file://" + arguments[0]);
        System.setProperty("hive.metastore.schema.verification", "false");
        System.setProperty("datanucleus.schema.autoCreateAll", "true");
        System.setProperty("datanucleus.connectionPoolingType", "dbcp");
        HiveConf conf = new HiveConf();
        TxnDbUtil.prepDb(conf);
        IHMSHandler handler = HiveMetaStore.newRetryingHMSHandler(
                new HiveMetaStore.HMSHandler("test", conf, false), conf);
        var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", 0));
        var settings = new TThreadPoolServer.Args(socket);
        settings.processor(new ThriftHiveMetastore.Processor<>(handler));
        if (arguments.length > 1) {
            conf.set("hadoop.security.authentication", "kerberos");
            UserGroupInformation.setConfiguration(conf);
            var bridge =
                    ShimLoader.getHadoopThriftAuthBridge().createServer(arguments[1], arguments[2]);
            settings.transportFactory(bridge.createTransportFactory(SASL));
            settings.processor(
                    bridge.wrapNonAssumingProcessor(new ThriftHiveMetastore.Processor<>(handler)));
        }
        new Thread(new TThreadPoolServer(settings)::serve).start();
        replies.println(socket.getServerSocket().getLocalPort());
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line; (line = lines.readLine()) != null;) {
                List<String> objects = new ArrayList<>();
                for (TBase<?, ?> object : answer(handler, conf, line.split(" "))) {
                    objects.add(new TSerializer(new TSimpleJSONProtocol.Factory()).toString(object));
                }
                replies.println(objects);
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private static List<? extends TBase<?, ?>> answer(
            IHMSHandler handler, HiveConf conf, String[] words) throws Exception {
        switch (words[0]) {
            case "table": return List.of(handler.get_table(words[1], words[2]));
            case "partitions": return handler.get_partitions(words[1], words[2], (short) -1);
            case "locks": return handler.show_locks(new ShowLocksRequest()).getLocks();
            case "lock":
                var component = new LockComponent(LockType.EXCLUSIVE, LockLevel.TABLE, words[1]);
                component.setTablename(words[2]);
                return List.of(handler.lock(new LockRequest(List.of(component), "test", "here")));
            case "unlock": handler.unlock(new UnlockRequest(Long.parseLong(words[1]))); break;
            case "protection": SASL.put(Sasl.QOP, words[1]); break;
            case "set": conf.set(words[1], words[2]); break;
            case "plain_copy":
                Table table = handler.get_table(words[1], words[2]).deepCopy();
                table.setTableName(words[3]);
                table.getSd().unsetLocation();
                table.getSd().setInputFormat("org.apache.hadoop.mapred.TextInputFormat");
                handler.create_table(table);
                break;
            default: throw new IllegalArgumentException("no command " + words[0]);
        }
        return List.of();
    }
}
