import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.HdfsConstants.DatanodeReportType;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.log4j.BasicConfigurator;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/**
 * Two NameNodes and a DataNode, by the site files on the class path. It answers each line of words
 * on standard input with one of JSON. See hdfs.py.
 */
public final class Cluster {
    private static final StateChangeRequestInfo ORDER =
            new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
    private static final List<NameNode> NODES = new ArrayList<>();
    private static int active;

    public static void main(String[] arguments) {
        PrintStream replies = System.out;
        System.setOut(System.err);
        try {
            BasicConfigurator.configure();
            Logger.getRootLogger().setLevel(Level.WARN);
            FileSystem files = start();
            replies.println("[]");
            var lines = new BufferedReader(new InputStreamReader(System.in));
            for (String line; (line = lines.readLine()) != null;) {
                replies.println("[" + answer(files, line.split(" ")) + "]");
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    private static Configuration settingsOf(int node) {
        Configuration settings = new HdfsConfiguration();
        settings.set("dfs.nameservice.id", "lake");
        settings.set("dfs.ha.namenode.id", "n" + node);
        settings.set("dfs.namenode.name.dir", new File("n" + node).toURI().toString());
        return settings;
    }

    private static FileSystem start() throws Exception {
        Configuration settings = new HdfsConfiguration();
        UserGroupInformation.setConfiguration(settings);
        DefaultMetricsSystem.setMiniClusterMode(true);
        NameNode.format(settingsOf(0));
        FileUtil.copy(new File("n0"), FileSystem.getLocal(settings).getRaw(), new Path("n1"), false,
                settings);
        for (int node = 0; node < 2; node++) {
            NODES.add(new NameNode(settingsOf(node)));
        }
        NODES.get(0).getRpcServer().transitionToActive(ORDER);
        DataNode.createDataNode(new String[0], settings);
        awaitDataNode();
        FileSystem files = FileSystem.get(settings);
        files.setPermission(new Path("/"), new FsPermission((short) 0777));
        return files;
    }

    private static void awaitDataNode() throws Exception {
        var server = NODES.get(active).getRpcServer();
        while (server.getDatanodeReport(DatanodeReportType.LIVE).length == 0
                || server.getStats()[0] == 0) {
            Thread.sleep(50);
        }
    }

    private static String answer(FileSystem files, String[] words) throws Exception {
        switch (words[0]) {
            case "hand_over":
                NODES.get(active).getRpcServer().transitionToStandby(ORDER);
                return activateOther();
            case "stop_active":
                NODES.get(active).stop();
                return activateOther();
            case "owner": return '"' + files.getFileStatus(new Path(words[1])).getOwner() + '"';
            case "mode":
                files.setPermission(new Path(words[1]), new FsPermission(words[2]));
                return "";
            case "count": return "" + files.getContentSummary(new Path(words[1])).getFileCount();
            case "token":
                Credentials tokens = new Credentials();
                files.addDelegationTokens("hdfs", tokens);
                tokens.writeTokenStorageFile(new Path("file:" + words[1]), files.getConf());
                return "";
            default: throw new IllegalArgumentException("no command " + words[0]);
        }
    }

    private static String activateOther() throws Exception {
        active = 1 - active;
        NODES.get(active).getRpcServer().transitionToActive(ORDER);
        return "";
    }
}
