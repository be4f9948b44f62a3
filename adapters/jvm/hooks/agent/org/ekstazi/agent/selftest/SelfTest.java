package org.ekstazi.agent.selftest;

import java.io.File;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.ekstazi.agent.instrument.RequiredHooks;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.util.Jvm;

/**
 * Checks that the hooks in the JDK work, since they name private methods that any release may change. Each check calls
 * a public method and looks at what the hooks report.
 *
 * <p>The self-test runs after the tests. Before them, it would initialise parts of the JDK that read properties which
 * the runner or a test has yet to set. Afterwards it also finds a hook that another agent has removed, and it can leave
 * out the parts of the JDK that no test has loaded.
 */
public final class SelfTest {
    /** A name that no variable, property, class or resource has. */
    static final String NAME = "ekstazi-self-test";

    private static final int NAMED_METHODS = 3;

    private SelfTest() {}

    /** Marks the trace as unrecordable unless every hook that the tests may have needed is in place. */
    public static void run() {
        Instructions instructions = Recorder.instructions;
        if (instructions == null) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            Class<?>[] loaded = Jvm.instrumentation.getAllLoadedClasses();
            List<String> unseen = failedChecks(instructions.traces, namesInJdk(loaded));
            if (!unseen.isEmpty()) {
                Recorder.unrecordable("the agent cannot see calls of " + firstFew(unseen) + " on Java " + System.getProperty("java.version"));
            }
            List<String> missing = RequiredHooks.missing(loaded);
            if (!missing.isEmpty()) {
                Recorder.unrecordable("the agent needs to hook " + firstFew(missing) + ", which this version of the library lacks");
            }
        } catch (Throwable e) {
            Recorder.unrecordable("the agent's self-test of its hooks in the JDK threw an exception", e);
        } finally {
            threadState.muted = muted;
        }
    }

    /**
     * The JDK's methods whose check fails, in the parts of the JDK that the loaded classes belong to. The thread must
     * be muted.
     */
    static List<String> failedChecks(File traces, Set<String> loaded) throws Throwable {
        File folder = new File(traces, NAME + "-" + System.nanoTime());
        SelfTestLog log = new SelfTestLog();
        log.start();
        try {
            FileChecks.run(log, folder, loaded);
            ClassChecks.run(log, folder, loaded);
            ValueChecks.run(log, loaded);
            OutsideChecks.run(log, folder, loaded);
        } finally {
            log.stop();
        }
        return log.unseen;
    }

    /** Whether this JDK has a public method. Those that came after Java 8 are called by reflection. */
    static boolean has(Class<?> type, String method, Class<?>... parameters) {
        try {
            return type.getMethod(method, parameters) != null;
        } catch (NoSuchMethodException e) {
            return false;
        }
    }

    private static Set<String> namesInJdk(Class<?>[] loaded) {
        Set<String> names = new HashSet<>();
        for (Class<?> type : loaded) {
            if (type.getClassLoader() == null) {
                names.add(type.getName());
            }
        }
        return names;
    }

    private static String firstFew(List<String> methods) {
        int more = methods.size() - NAMED_METHODS;
        return more <= 0 ? String.join(", ", methods) : String.join(", ", methods.subList(0, NAMED_METHODS)) + " and " + more + " more";
    }
}
