package org.ekstazi.agent;

import java.io.File;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Proves that the hooks in the JDK took hold, since they name methods that no specification promises. Each proof calls
 * a public method and checks what the hooks report.
 *
 * <p>It runs after the tests. Before them it would initialise parts of the JDK that read properties which the runner
 * or a test has yet to set. Now it also finds a hook that another agent has removed, and it can leave out the parts of
 * the JDK whose classes no test has loaded.
 */
final class SelfTest {
    /** A name that no variable, property, class or resource has. */
    static final String NAME = "ekstazi-self-test";

    private static final int NAMED_METHODS = 3;

    private SelfTest() {}

    /** Casts doubt on the trace unless every hook that the tests may have needed is in place. */
    static void run() {
        Plan plan = Recorder.plan;
        if (plan == null) {
            return;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        strand.muted = true;
        try {
            Class<?>[] loaded = Agent.instrumentation.getAllLoadedClasses();
            List<String> unseen = unseenInJdk(plan.traces, namesInJdk(loaded));
            if (!unseen.isEmpty()) {
                Recorder.outcome("doubt", "the agent cannot see calls of " + some(unseen) + " on Java " + System.getProperty("java.version"));
            }
            List<String> missing = RequiredHooks.missing(loaded);
            if (!missing.isEmpty()) {
                Recorder.outcome("doubt", "the agent needs to hook " + some(missing) + ", which this version of the library lacks");
            }
        } catch (Throwable e) {
            Recorder.doubt("the agent's self-test of its hooks in the JDK broke off", e);
        } finally {
            strand.muted = muted;
        }
    }

    /** The methods whose proofs fail, in the parts of the JDK that these classes lead to. The thread must be muted. */
    static List<String> unseenInJdk(File traces, Set<String> loaded) throws Throwable {
        File folder = new File(traces, NAME + "-" + System.nanoTime());
        Witness witness = new Witness();
        witness.start();
        try {
            FileProofs.run(witness, folder, loaded);
            ClassProofs.run(witness, folder, loaded);
            ValueProofs.run(witness, loaded);
            OutsideProofs.run(witness, folder, loaded);
        } finally {
            witness.stop();
        }
        return witness.unseen;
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

    private static String some(List<String> methods) {
        int more = methods.size() - NAMED_METHODS;
        return more <= 0 ? String.join(", ", methods) : String.join(", ", methods.subList(0, NAMED_METHODS)) + " and " + more + " more";
    }
}
