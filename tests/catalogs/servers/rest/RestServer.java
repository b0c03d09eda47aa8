import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import okhttp3.mockwebserver.Dispatcher;
import okhttp3.mockwebserver.MockResponse;
import okhttp3.mockwebserver.MockWebServer;
import okhttp3.mockwebserver.RecordedRequest;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.rest.RESTCatalogServer;
import org.apache.paimon.rest.RESTFileSystemCatalog;
import org.apache.paimon.rest.RESTToken;
import org.apache.paimon.rest.auth.AuthProvider;
import org.apache.paimon.rest.auth.DLFDefaultSigner;
import org.apache.paimon.rest.auth.DLFOpenApiSigner;
import org.apache.paimon.rest.auth.DLFRequestSigner;
import org.apache.paimon.rest.auth.DLFToken;
import org.apache.paimon.rest.responses.ConfigResponse;

/**
 * Serves Paimon's own REST test server on a free loopback port and prints its URI.
 * The server is that of the 2.0.0 tests jar, running on the 2.1.0 library.
 *
 * <pre>
 * RestServer WAREHOUSE [key=value ...]
 *   hadoop.*                       the server's own access to a remote warehouse
 * </pre>
 *
 * Clients pass warehouse=wh, and the bearer token "b3arer-s3cr3t" or the DLF keys "ak" and "dlf-s3cr3t"
 * in the region cn-hangzhou. Each line on stdin is a command, answered with "#ok" or "#error ...";
 * the end of stdin stops the server.
 *
 * <pre>
 * token DB.TABLE SECONDS key=value ...   vend these storage options for that long
 * deny DB.TABLE                          answer 403 from now on
 * columns DB.TABLE NAME ...              let /auth allow only these columns
 * </pre>
 */
public class RestServer extends Dispatcher {
    private final RESTCatalogServer paimon;
    private final Dispatcher handler;
    private final MockWebServer http = new MockWebServer();

    RestServer(String warehouse, Map<String, String> given) throws Exception {
        Options options = Options.fromMap(given);
        ConfigResponse config = new ConfigResponse(new HashMap<>(Map.of("prefix", "p")), new HashMap<>());
        boolean remote = warehouse.contains("://") && !warehouse.startsWith("file:");
        AuthProvider auth = auth();
        paimon = new RESTCatalogServer(remote ? System.getProperty("java.io.tmpdir") : warehouse, auth, config, "wh");
        if (remote) {
            // Paimon's constructor always picks the local file system.
            options.set("warehouse", warehouse);
            CatalogContext context = CatalogContext.create(options);
            Path root = new Path(warehouse);
            Field catalog = RESTCatalogServer.class.getDeclaredField("catalog");
            catalog.setAccessible(true);
            catalog.set(paimon, new RESTFileSystemCatalog(FileIO.get(root, context), root, context));
        }
        handler = paimon.initDispatcher(auth);
    }

    /** Signs with the client's date and nonce. Paimon's server would use its own, and reject sound requests. */
    private static AuthProvider auth() {
        DLFToken key = new DLFToken("ak", "dlf-s3cr3t", null, null);
        return (received, request) -> {
            Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
            headers.putAll(received);
            String scheme = headers.getOrDefault("Authorization", "Bearer").split(" ")[0];
            if (scheme.equals("Bearer")) {
                return Map.of("Authorization", "Bearer b3arer-s3cr3t");
            }
            DLFRequestSigner signer = scheme.equals("acs") ? new DLFOpenApiSigner() : new DLFDefaultSigner("cn-hangzhou");
            try {
                return Map.of("Authorization", signer.authorization(request, key, headers.get("host"), headers));
            } catch (Exception e) {
                return Map.of("Authorization", "unsigned: " + e);
            }
        };
    }

    /** Serves one request at a time, because Paimon's handler keeps its state in unguarded maps. */
    @Override
    public synchronized MockResponse dispatch(RecordedRequest request) throws InterruptedException {
        http.takeRequest(0, TimeUnit.SECONDS); // otherwise every request is kept for ever
        paimon.clearReceivedHeaders();
        try {
            return handler.dispatch(request);
        } catch (RuntimeException | LinkageError e) {
            e.printStackTrace(); // left to escape, it would keep the client waiting for ever
            return new MockResponse().setResponseCode(500);
        }
    }

    private synchronized void obey(List<String> words) {
        String subject = words.get(1);
        switch (words.get(0)) {
            case "token" -> {
                long expiry = System.currentTimeMillis() + 1000 * Long.parseLong(words.get(2));
                paimon.setDataToken(Identifier.fromString(subject), new RESTToken(pairs(words, 3), expiry));
            }
            case "deny" -> paimon.addNoPermissionTable(Identifier.fromString(subject));
            case "columns" -> paimon.addTableColumnAuth(Identifier.fromString(subject), words.subList(2, words.size()));
            default -> throw new IllegalArgumentException("unknown command " + words.get(0));
        }
    }

    private static Map<String, String> pairs(List<String> words, int from) {
        Map<String, String> pairs = new HashMap<>();
        for (String word : words.subList(from, words.size())) {
            String[] pair = word.split("=", 2);
            pairs.put(pair[0], pair[1]);
        }
        return pairs;
    }

    public static void main(String[] args) throws Exception {
        RestServer server = new RestServer(args[0], pairs(Arrays.asList(args), 1));
        server.http.setDispatcher(server);
        server.http.start(InetAddress.getByName("127.0.0.1"), 0);
        System.out.println("http://127.0.0.1:" + server.http.getPort());
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            try {
                server.obey(List.of(line.trim().split("\\s+")));
                System.out.println("#ok");
            } catch (RuntimeException e) {
                System.out.println("#error " + e);
            }
        }
        System.exit(0);
    }
}
