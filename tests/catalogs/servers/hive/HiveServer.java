import java.io.File;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Serves a Hive 2.3 metastore, with its lock tables, on a free loopback port and prints its URI.
 * Hive's own launcher would listen on every interface.
 *
 * <pre>
 * HiveServer DIRECTORY [key=value ...]   Hive settings
 * </pre>
 *
 * The metadata lives in memory. The end of stdin stops the server.
 */
public class HiveServer {
    public static void main(String[] args) throws Exception {
        File directory = new File(args[0]).getAbsoluteFile();
        directory.mkdirs();
        // Hive builds further HiveConf objects of its own, and they see only system properties.
        System.setProperty("derby.stream.error.file", new File(directory, "derby.log").getPath());
        System.setProperty("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true");
        System.setProperty("hive.metastore.warehouse.dir", "file:" + directory);
        System.setProperty("hive.metastore.schema.verification", "false");
        System.setProperty("datanucleus.schema.autoCreateAll", "true");
        System.setProperty("datanucleus.connectionPoolingType", "HikariCP");
        for (int i = 1; i < args.length; i++) {
            String[] pair = args[i].split("=", 2);
            System.setProperty(pair[0], pair[1]);
        }
        HiveConf conf = new HiveConf();
        TxnDbUtil.prepDb(conf);
        IHMSHandler hive = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("paimonidx", conf, false), false);

        TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", 0));
        var settings = new TThreadPoolServer.Args(socket)
                .processor(new TSetIpAddressProcessor<>(hive));
        new Thread(new TThreadPoolServer(settings)::serve).start();
        System.out.println("thrift://127.0.0.1:" + socket.getServerSocket().getLocalPort());
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
    }
}
