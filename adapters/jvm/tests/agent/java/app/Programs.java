import java.io.File;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.Permission;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.ekstazi.agent.runtime.Recorder;

/** Small programs, by name. Each ends without an error where there is no agent. */
public final class Programs {
    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "load":
                Class.forName(arguments[1]);
                break;
            case "replace-logger":
                replaceLogger();
                break;
            case "overwrite":
                check(null, System.setProperty("shop.mode", "new"));
                break;
            case "collect":
                collect();
                break;
            case "allocate":
                allocate();
                break;
            case "guard":
                guard();
                break;
            case "subclass":
                subclass();
                break;
            case "move":
                Path relative = Paths.get("nio.txt");
                System.setProperty("user.dir", new File("elsewhere").getAbsolutePath());
                check(false, new File("io.txt").exists() || Files.exists(relative));
                break;
            case "configure":
                configure();
                break;
            case "ask":
                check(null, System.getenv().get("SHOP_TIER"));
                break;
            case "swap":
                opened(System.getenv().getClass(), "m").set(System.getenv(), new HashMap<>());
                check(null, System.getenv().get("SHOP_TIER"));
                break;
            case "pry":
                opened(Class.forName("java.lang.ProcessEnvironment"), "theEnvironment").get(null).toString();
                break;
            case "replace":
                Properties old = System.getProperties();
                System.setProperties((Properties) old.clone());
                check(old.getProperty("shop.old"), System.getProperty("shop.new"));
                break;
            default:
                lines(arguments[0]);
        }
    }

    /** Defines a class that has the name of SLF4J's, and none of its members. */
    private static void replaceLogger() throws Exception {
        byte[] original = Files.readAllBytes(Paths.get(Programs.class.getResource("org/slf4j/LoggerFactory.class").toURI()));
        byte[] bytes = new String(original, "ISO-8859-1").replace("_STATE", "_OTHER").getBytes("ISO-8859-1");
        new ClassLoader() {
            {
                defineClass("org.slf4j.LoggerFactory", bytes, 0, bytes.length);
            }
        };
    }

    private static void collect() throws Exception {
        WeakReference<ClassLoader> loader = runPlugin();
        for (int i = 0; i < 20 && loader.get() != null; i++) {
            System.gc();
            Thread.sleep(50);
        }
        check(null, loader.get());
        passBoundary();
    }

    private static WeakReference<ClassLoader> runPlugin() throws Exception {
        URL[] path = {Programs.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Runnable plugin = (Runnable) loader.loadClass("Plugin").getConstructor().newInstance();
            plugin.run();
            passBoundary();
            Thread thread = new Thread(plugin);
            thread.setContextClassLoader(loader);
            thread.start();
            thread.join();
            return new WeakReference<>(loader);
        }
    }

    private static void allocate() throws Exception {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long id = Thread.currentThread().getId();
        String[] names = {"shop.warm", "shop.counted"};
        // The JVM allocates as it links a call, so the first round does not count. The boundary makes the agent start anew.
        for (String name : names) {
            passBoundary();
            long before = threads.getThreadAllocatedBytes(id);
            for (int i = 0; i < 10; i++) {
                Plugin.twice(Plugin.fill(null));
                System.getProperty(name);
            }
            long allocated = threads.getThreadAllocatedBytes(id) - before;
            check(0L, name == names[0] ? 0 : allocated);
        }
        // Each answer is an array, which counts as it does without the agent.
        for (long[] ids : new long[][] {{id}, {id, id}}) {
            for (String name : names) {
                passBoundary();
                long first = threads.getThreadAllocatedBytes(ids)[0];
                long second = threads.getThreadAllocatedBytes(ids)[0];
                System.getProperty(name);
                long extra = threads.getThreadAllocatedBytes(ids)[0] - second - (second - first);
                check(0L, name == names[0] ? 0 : extra);
            }
        }
        long before = threads.getThreadAllocatedBytes(id);
        Plugin.fill(new byte[1000]);
        check(true, threads.getThreadAllocatedBytes(id) - before >= 1000);
    }

    /** The manager stays in place to the end, and refuses all but the two files. */
    private static void guard() {
        List<String> asked = new ArrayList<>();
        File file = new File("io.txt");
        Path path = Paths.get("nio.txt");
        Files.exists(Paths.get("warm.txt"));
        System.setSecurityManager(new SecurityManager() {
            @Override
            public void checkRead(String name) {
                asked.add(name);
            }

            @Override
            public void checkPermission(Permission permission) {
                asked.add(permission.toString());
                if (!permission.getName().equals("user.dir")) {
                    throw new SecurityException();
                }
            }
        });
        file.exists();
        Files.exists(path);
        check(Arrays.asList("io.txt", "nio.txt"), asked);
    }

    private static void subclass() throws Exception {
        try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream("archive.zip"))) {
            archive.putNextEntry(new ZipEntry("entry"));
        }
        File file = new File("archive.zip") {
            @Override
            public String toString() {
                throw new AssertionError("File.toString");
            }
        };
        ZipFile archive = new ZipFile(file) {
            @Override
            public String getName() {
                throw new AssertionError("ZipFile.getName");
            }
        };
        archive.getInputStream(archive.entries().nextElement()).close();
        ServerSocket server = new ServerSocket() {
            @Override
            public int hashCode() {
                throw new AssertionError("ServerSocket.hashCode");
            }
        };
        server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        server.close();
    }

    private static void configure() throws Exception {
        File folder = new File("temporary").getAbsoluteFile();
        folder.mkdir();
        System.setProperty("java.io.tmpdir", folder.getPath());
        Files.write(Paths.get("hosts"), Arrays.asList("127.0.0.9 localhost"));
        System.setProperty("jdk.net.hosts.file", "hosts");
        // Later versions take the folder from the command line alone, and this one knows no file of hosts.
        if (System.getProperty("java.specification.version").equals("1.8")) {
            check(folder, File.createTempFile("shop", null).getParentFile());
        } else {
            check("127.0.0.9", InetAddress.getByName("localhost").getHostAddress());
        }
    }

    private static void lines(String use) {
        try {
            Plugin.lengthOf(null);
        } catch (NullPointerException e) {
            if (use.equals("print")) {
                e.printStackTrace(new PrintWriter(new StringWriter()));
            } else if (use.equals("join")) {
                Arrays.toString(e.getStackTrace());
            } else if (use.equals("null")) {
                check(true, e.getMessage().contains("\"text\""));
            } else {
                check("lengthOf", e.getStackTrace()[0].getMethodName());
            }
        }
    }

    /** Opens and closes a unit, as a test framework would. The agent then compares the static fields. */
    private static void passBoundary() {
        Recorder.begin("begin", "Sample");
        Recorder.end("Sample");
    }

    private static Field opened(Class<?> type, String name) throws Exception {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    private static void check(Object expected, Object actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError(expected + " != " + actual);
        }
    }
}
