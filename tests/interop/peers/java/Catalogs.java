import java.util.*;
import java.util.concurrent.*;

import org.apache.paimon.catalog.*;
import org.apache.paimon.fs.Path;
import org.apache.paimon.jdbc.JdbcCatalog;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;

/** While a catalog is in use, a path .../DB.db/TABLE stands for that name in it. */
class Catalogs {
    static Catalog current;
    private static final Semaphore letGo = new Semaphore(0);
    private static FutureTask<Object> holder;

    static Object use(Map<String, String> options) throws Exception {
        if (current != null) current.close();
        options.put("cache-enabled", "false");
        current = CatalogFactory.createCatalog(CatalogContext.create(Options.fromMap(options)));
        return null;
    }

    static Identifier name(Path path) {
        return new Identifier(path.getParent().getName().replaceFirst("\\.db$", ""), path.getName());
    }

    static FileStoreTable open(Path path, String branch) throws Exception {
        // The JDBC catalog does not know a branch by name.
        if (branch != null && current instanceof JdbcCatalog) return open(path, null).switchToBranch(branch);
        return (FileStoreTable) current.getTable(new Identifier(name(path).getDatabaseName(), path.getName(), branch));
    }

    static void create(Path path, Schema schema) throws Exception {
        current.createDatabase(name(path).getDatabaseName(), true);
        current.createTable(name(path), schema, false);
    }

    static Object partitions(Path path) throws Exception {
        return current.listPartitions(name(path)).stream()
                .map(p -> Map.of("spec", p.spec(), "rows", p.recordCount(), "files", p.fileCount(), "bytes", p.fileSizeInBytes()))
                .toList();
    }

    /** Returns an option as the Hive or JDBC catalog has copied it. Hive's classes are not there to compile against. */
    static Object copiedOption(Path path, String key) throws Exception {
        if (current instanceof JdbcCatalog jdbc) {
            return jdbc.getConnections().run(connection -> {
                String sql = "SELECT property_value FROM paimon_table_properties WHERE database_name = ? AND property_key = ?";
                try (var query = connection.prepareStatement(sql)) {
                    query.setString(1, name(path).getDatabaseName());
                    query.setString(2, key);
                    var found = query.executeQuery();
                    return found.next() ? found.getString(1) : null;
                }
            });
        }
        Object table = current.getClass().getMethod("getHmsTable", Identifier.class).invoke(current, name(path));
        return ((Map<?, ?>) table.getClass().getMethod("getParameters").invoke(table)).get(key);
    }

    /** Returns once the table's lock is held, which it stays until release. */
    static void hold(Path path, FileStoreTable table) throws Exception {
        var environment = table.catalogEnvironment();
        var held = new CountDownLatch(1);
        holder = new FutureTask<>(() -> {
            try (var lock = environment.lockFactory().createLock(environment.lockContext())) {
                return lock.runWithLock(name(path).getDatabaseName(), path.getName(), () -> {
                    held.countDown();
                    letGo.acquire();
                    return null;
                });
            }
        });
        new Thread(holder).start();
        while (!held.await(50, TimeUnit.MILLISECONDS)) {
            if (holder.isDone()) holder.get();
        }
    }

    static void release() throws Exception {
        letGo.release();
        holder.get();
    }
}
