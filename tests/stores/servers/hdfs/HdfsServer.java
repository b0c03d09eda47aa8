import java.io.File;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/**
 * Runs a name node and a data node on free loopback ports, in the directory given, until its input ends.
 * It prints the URI. The directory /striped is erasure-coded, and has an empty schema file.
 */
public class HdfsServer {
    public static void main(String[] args) throws Exception {
        Configuration conf = new Configuration();
        conf.set("dfs.blocksize", "4m"); // so that the tests' larger files span blocks
        conf.set("dfs.ls.limit", "3"); // and their listings pages
        try (MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(args[0])).numDataNodes(1).build()) {
            cluster.waitActive();
            DistributedFileSystem files = cluster.getFileSystem();
            files.mkdirs(new Path("/striped"));
            files.setErasureCodingPolicy(new Path("/striped"), "RS-6-3-1024k");
            files.create(new Path("/striped/old/schema/schema-0")).close();
            System.out.println("hdfs://127.0.0.1:" + cluster.getNameNodePort());
            System.in.transferTo(OutputStream.nullOutputStream());
        }
        System.exit(0);
    }
}
