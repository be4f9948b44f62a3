package org.ekstazi.agent;

/** Who asked for an input, as the stack shows down to the nearest frame of the project. */
final class Origin {
    static final String PROJECT = "project";
    static final String LIBRARY = "library";
    static final String PLATFORM_SET_UP = "platform-set-up";

    /** Frames that only pass on what others ask for. */
    private static final String[] PLATFORM = {
        "java.", "javax.", "jdk.", "sun.", "com.sun.", "org.junit.", "junit.", "org.testng.", "org.opentest4j.",
    };
    /** Parts of the JDK that read their configuration once, outside any static initialiser. */
    private static final String[] READ_ONCE = {"java.util.logging.LogManager", "sun.security.ssl."};
    /** What these do for themselves is no test's doing. */
    private static final String[] RUNNER = {"org.apache.maven.surefire.", "org.apache.maven.plugin.surefire.", "org.jacoco."};
    /** A test of a Maven plugin calls these as libraries, so they are exempt only where nothing else is on the stack. */
    private static final String[] BUILD_TOOL = {"org.apache.maven.", "org.codehaus.plexus.", "org.eclipse.aether.", "org.ekstazi.maven."};
    /** Mockito attaches its agent through a child process and files in the temporary folder. */
    private static final String[] ATTACHER = {"net.bytebuddy.agent.", "sun.tools.attach."};
    private static final String[] CLASS_PATH = {"jdk.internal.loader.URLClassPath", "sun.misc.URLClassPath"};

    /** Code that copies all variables or properties, with the only group of them that it goes on to use. */
    private static final String[][] COPIERS = {
        {"org.springframework.boot.context.properties.source.", null},
        {"org.apache.logging.log4j.util.", "log4j"},
        {"org.junit.platform.", "junit"},
        {"org.testng.", "testng"},
    };
    /** Code that uses only a part of a file, with the word by which the binary knows that part. */
    private static final String[][] PARTIAL_READERS = {
        {"org.springframework.core.type.classreading.", "declarations"},
        {"org.springframework.boot.autoconfigure.info.", "stamps"},
    };

    /** The word for the binary. */
    final String note;
    final boolean isRunner;
    /** Whether a class loader is searching its path, or reading a class to define it. */
    final boolean isLoading;
    final boolean isInZipFile;
    /** The group of variables or properties that a walk over all of them uses: empty for all, null for none. */
    final String group;

    Origin(Plan plan) {
        String nearest = null;
        String initialiser = null;
        String part = null;
        String[] copier = null;
        boolean attaching = false;
        boolean loading = false;
        boolean zip = false;
        boolean onlyTools = true;
        boolean inAgent = true;
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            inAgent &= type.startsWith("org.ekstazi.agent.");
            if (inAgent) {
                continue;
            }
            if (plan.type(type) != null) {
                onlyTools = false;
                break;
            }
            boolean platform = startsWithAny(type, PLATFORM);
            if (nearest == null) {
                loading |= frame.getMethodName().equals("defineClass") || startsWithAny(type, CLASS_PATH);
                zip |= type.startsWith("java.util.zip.ZipFile");
                nearest = platform ? null : type;
            }
            if (frame.getMethodName().equals("<clinit>") || startsWithAny(type, READ_ONCE)) {
                initialiser = platform ? PLATFORM_SET_UP : initialiser != null ? initialiser : "library-set-up";
            }
            // The runner calls the framework that calls a library, so only the nearest of them counts as the copier.
            if (copier == null && (nearest == null || nearest.startsWith("org.springframework.") || nearest.equals(type))) {
                copier = rowFor(type, COPIERS);
            }
            String[] reader = part == null ? rowFor(type, PARTIAL_READERS) : null;
            part = reader != null ? reader[1] : part;
            attaching |= startsWithAny(type, ATTACHER);
            onlyTools &= platform ? !type.contains("junit.") && !type.contains("testng.") : startsWithAny(type, BUILD_TOOL);
        }
        note = part != null ? part : initialiser != null ? initialiser : nearest != null ? LIBRARY : PROJECT;
        isRunner = attaching || nearest != null && startsWithAny(nearest, RUNNER) || nearest != null && onlyTools;
        isLoading = loading;
        isInZipFile = zip;
        group = copier == null ? "" : copier[1];
    }

    private static String[] rowFor(String type, String[][] rows) {
        for (String[] row : rows) {
            if (type.startsWith(row[0])) {
                return row;
            }
        }
        return null;
    }

    private static boolean startsWithAny(String type, String[] prefixes) {
        for (String prefix : prefixes) {
            if (type.startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }
}
