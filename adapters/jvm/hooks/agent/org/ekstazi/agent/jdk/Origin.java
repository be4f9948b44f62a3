package org.ekstazi.agent.jdk;

import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.util.ClassNames;
import org.ekstazi.agent.util.Stack;
import org.ekstazi.agent.util.StackSearch;

/** Who asked for an input, as the stack shows down to the nearest frame of the project. */
final class Origin {
    static final String PROJECT = "project";
    static final String LIBRARY = Recorder.LIBRARY_NOTE;
    static final String PLATFORM_SET_UP = "platform-set-up";

    /** Like the JDK, the test frameworks only pass on the requests of other code. */
    private static final String[] FRAMEWORK = {"org.junit.", "junit.", "org.testng.", "org.opentest4j."};
    /** Parts of the JDK that read their configuration once, outside any static initialiser. */
    private static final String[] READ_ONCE = {
        "java.util.logging.LogManager", "java.sql.DriverManager", "sun.security.ssl.",
        "com.sun.org.apache.xml.internal.serializer.OutputPropertiesFactory"};
    /** Test runners and JaCoCo. What they read for themselves is no test's input. */
    private static final String[] RUNNER = {
        "org.apache.maven.surefire.", "org.apache.maven.plugin.surefire.", "org.gradle.api.internal.tasks.testing.", "org.jacoco."};
    /**
     * A test of a Maven plugin calls these as libraries, so their reads are ignored only if nothing else is on the
     * stack.
     */
    private static final String[] BUILD_TOOL = {"org.apache.maven.", "org.codehaus.plexus.", "org.eclipse.aether.", "org.ekstazi.maven."};
    /**
     * In a test of a Gradle plugin, Gradle works for the test on other threads. So its reads are ignored only on the
     * worker's main thread.
     */
    private static final String[] GRADLE = {"org.gradle.", "worker.org.gradle.", "net.rubygrapefruit.", "org.slf4j.", "com.esotericsoftware."};
    private static final String GRADLE_WORKER = "worker.org.gradle.process.internal.worker.GradleWorkerMain";
    /** Mockito attaches its agent through a child process and files in the temporary folder. */
    private static final String[] ATTACHER = {"net.bytebuddy.agent.", "sun.tools.attach."};
    /** Mockito stores the location of every call of a mock, but shows it only when a verification fails. */
    private static final String[] MOCK_LOCATIONS = {"org.mockito.internal.debugging.", "org.mockito.internal.exceptions.stacktrace."};
    /** The code that asks the JUnit Platform's engines, and JUnit 4's runners, which tests there are. */
    private static final String[] DISCOVERY = {"org.junit.platform.launcher.core.EngineDiscoveryOrchestrator", "org.junit.runners.model.RunnerBuilder"};
    private static final String RESOLVER = "org.eclipse.aether.";
    private static final String[] CLASS_PATH = {"jdk.internal.loader.URLClassPath", "sun.misc.URLClassPath"};

    private static final String DOCKER_KEYS = "docker|api.version|registry";
    /** Code that copies all variables or properties, with the only group of them that it goes on to use. */
    private static final String[][] COPIERS = {
        {"org.springframework.boot.context.properties.source.", null},
        {"org.springframework.boot.cloud.CloudPlatform", "*_SERVICE_HOST"},
        {"org.apache.logging.log4j.util.", "log4j"},
        {"org.apache.logging.log4j.status.StatusLogger", "log4j"},
        {"org.hibernate.cfg.Environment", "hibernate|jakarta|javax"},
        {"com.github.dockerjava.core.DefaultDockerClientConfig", DOCKER_KEYS},
        {"org.testcontainers.shaded.com.github.dockerjava.core.DefaultDockerClientConfig", DOCKER_KEYS},
        {"org.junit.platform.", "junit"},
        {"org.testng.", "testng"},
        {"org.junitpioneer.jupiter.EnvironmentVariableUtils", null},
    };
    /**
     * Code that uses a particular part of a file, with the word by which the binary knows that part. A row has the start
     * of {@code Class#method}.
     */
    private static final String[][] PARTIAL_READERS = {
        {"org.springframework.core.type.classreading.SimpleMetadataReader#", ScanReads.ANNOTATIONS},
        {"org.springframework.core.type.classreading.", ScanReads.DECLARATIONS},
        {"org.aspectj.weaver.reflect.Java15AnnotationFinder#getAnnotation", ScanReads.ANNOTATIONS},
        {"org.aspectj.weaver.reflect.Java15AnnotationFinder#getParameterAnnotation", ScanReads.ANNOTATIONS},
        {"org.springframework.core.LocalVariableTableParameterNameDiscoverer", "debug-information"},
        {"org.springframework.boot.autoconfigure.info.", "stamps"},
    };
    /** The classes of those rows. Most frames are in none, and are spared the search. */
    private static final String[] HAVE_PARTIAL_READERS = classesIn(PARTIAL_READERS);

    /** The last field of the trace line, which tells the binary what kind of code asked. */
    final String note;
    /** The note without regard to any reader that uses only a part of a file. */
    final String noteOfCaller;
    /** The nearest class that is neither the JDK's nor a test framework's, or null if that is the project's. */
    final String asker;
    /** Whether a test framework is finding out which tests there are. */
    final boolean isDiscovering;
    final boolean isRunner;
    /** Whether Maven's resolver works for a library. */
    final boolean isResolving;
    /**
     * Whether a test framework or a runner asks for its own reports, as when it writes why a test failed or was
     * skipped.
     */
    final boolean isForReports;
    /** Whether a class loader is searching its path, or reading a class to define it. */
    final boolean isLoading;
    final boolean isInZipFile;
    /** Whether the JDK reads a file's attributes only to tell what kind of file it is. */
    final boolean asksForKind;
    /** Whether the reader uses only a part of what it reads. */
    final boolean isPartial;
    /**
     * The group of variables or properties that code which enumerates them goes on to use: empty for all, null for
     * none.
     */
    final String group;
    final Stack stack = new Stack();

    Origin(Instructions instructions) {
        this(instructions, false);
    }

    /** With {@code skipsHookedClass}, the frames of the class that called the hook do not count. */
    Origin(Instructions instructions, boolean skipsHookedClass) {
        String hooked = null;
        // The nearest frame that is neither the JDK's nor a test framework's.
        String nearest = null;
        String initialiser = null;
        String[] reader = null;
        String[] copier = null;
        boolean throughFramework = false;
        boolean attaching = false;
        boolean loading = false;
        boolean zip = false;
        boolean kind = false;
        boolean onlyTools = true;
        boolean onlyGradle = true;
        boolean inWorker = false;
        boolean discovering = false;
        boolean resolving = false;
        boolean inAgent = true;
        boolean reachesProject = false;
        // JDK 8 copies the class path and other properties into its counters from native code.
        boolean byVm = false;
        for (StackTraceElement frame : stack) {
            String type = frame.getClassName();
            String method = frame.getMethodName();
            inAgent &= ClassNames.isAgent(type);
            hooked = hooked == null && !inAgent ? type : hooked;
            if (inAgent || skipsHookedClass && type.equals(hooked)) {
                continue;
            }
            byVm = type.equals("java.lang.System") && method.equals("getProperty");
            if (instructions.type(type) != null) {
                onlyTools = false;
                reachesProject = true;
                break;
            }
            boolean jdk = ClassNames.isJdk(type);
            boolean framework = !jdk && ClassNames.startsWithAny(type, FRAMEWORK);
            if (nearest == null && !throughFramework) {
                loading |= loads(type, method);
                zip |= type.startsWith("java.util.zip.ZipFile");
                kind |= type.equals("java.nio.file.Files") && (method.startsWith("is") || method.endsWith("xists"));
                // WalkHooks reports it if the walk's caller goes on to ask for a size.
                kind |= type.equals("java.nio.file.FileTreeWalker");
                throughFramework = framework;
                copier = rowFor(type, COPIERS);
            } else if (copier == null && nearest != null && nearest.startsWith("org.springframework.")) {
                // Spring Boot copies through Spring's own classes.
                copier = type.startsWith("org.springframework.") ? rowFor(type, COPIERS) : null;
            }
            nearest = nearest != null || jdk || framework ? nearest : type;
            if (method.equals("<clinit>") || ClassNames.startsWithAny(type, READ_ONCE)) {
                initialiser = jdk || framework ? PLATFORM_SET_UP : initialiser != null ? initialiser : "library-set-up";
            }
            if (reader == null && ClassNames.startsWithAny(type, HAVE_PARTIAL_READERS)) {
                reader = rowFor(type.concat("#").concat(method), PARTIAL_READERS);
            }
            discovering |= framework && ClassNames.startsWithAny(type, DISCOVERY);
            resolving |= type.startsWith(RESOLVER);
            attaching |= ClassNames.startsWithAny(type, ATTACHER);
            onlyTools &= jdk || ClassNames.startsWithAny(type, BUILD_TOOL);
            onlyGradle &= jdk || ClassNames.startsWithAny(type, GRADLE);
            inWorker |= type.equals(GRADLE_WORKER);
        }
        boolean nearestIsRunner = nearest != null && ClassNames.startsWithAny(nearest, RUNNER);
        noteOfCaller = initialiser != null ? initialiser : nearest == null || nearestIsRunner ? PROJECT : LIBRARY;
        note = reader != null ? reader[1] : noteOfCaller;
        asker = nearest;
        isDiscovering = discovering;
        isResolving = resolving && !reachesProject;
        // What a framework reads when the runner calls it, such as a CSV file of cases or a condition's variable, is a
        // test's input.
        isRunner = byVm || attaching || nearestIsRunner && !throughFramework || nearest != null && onlyTools || inWorker && onlyGradle;
        boolean nearestIsTool = nearest == null ? throughFramework : nearestIsRunner || ClassNames.startsWithAny(nearest, GRADLE);
        isForReports = !reachesProject && (isRunner || nearestIsTool) || nearest != null && ClassNames.startsWithAny(nearest, MOCK_LOCATIONS);
        isLoading = loading;
        isInZipFile = zip;
        asksForKind = kind;
        isPartial = reader != null;
        group = copier == null ? "" : copier[1];
    }

    /** Whether the JDK's own frames show {@link #isLoading}. This spares reading the whole stack. */
    static boolean isLoading(Instructions instructions) {
        return new StackSearch<Boolean>(false) {
            @Override
            protected void read(String type) {
                boolean isJdk = instructions.type(type) == null && ClassNames.isJdk(type);
                if (!isJdk || loads(type, method())) {
                    answer(isJdk);
                }
            }
        }.run();
    }

    private static boolean loads(String type, String method) {
        return method.equals("defineClass") || ClassNames.startsWithAny(type, CLASS_PATH);
    }

    private static String[] rowFor(String type, String[][] rows) {
        for (String[] row : rows) {
            if (type.startsWith(row[0])) {
                return row;
            }
        }
        return null;
    }

    private static String[] classesIn(String[][] rows) {
        String[] classes = new String[rows.length];
        for (int i = 0; i < rows.length; i++) {
            int end = rows[i][0].indexOf('#');
            classes[i] = end < 0 ? rows[i][0] : rows[i][0].substring(0, end);
        }
        return classes;
    }
}
