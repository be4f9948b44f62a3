package org.ekstazi.agent.frameworks;

import java.util.IdentityHashMap;
import java.util.Map;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;

/**
 * Reports where units begin and end, and their outcomes, on the JUnit Platform, for every engine. A unit is the topmost
 * node of a class that the instructions list.
 */
public final class JUnitPlatformHooks {
    private static final String SOURCES = "org.junit.platform.engine.support.descriptor.";
    /** The name under which the trace has the work of tests that a file defines, outside any class. */
    private static final String DEFINITIONS = "test definitions";

    /** The running nodes, each with its unit or null. */
    private static final Map<Object, String> RUNNING = new IdentityHashMap<>();
    /** The listener of the build's own launcher. Any other belongs to a launcher that a test started. */
    private static Object outermost;

    private JUnitPlatformHooks() {}

    public static void launch() {
        if (!Recorder.isInUnit()) {
            RunnerEvents.onPlatform = true;
        }
    }

    /**
     * An engine prepares a node and checks its conditions, before it reports that the node has started. Returning true
     * skips the node.
     */
    public static boolean enterNode(Object task, Object node) {
        Object parent = parentOf(node);
        String enclosing;
        synchronized (RUNNING) {
            enclosing = RUNNING.get(parent);
        }
        Instructions instructions = Recorder.instructions;
        String method = enclosing != null && instructions != null && instructions.hasMethods(enclosing) ? JupiterMethods.nameOf(task, node) : null;
        if (method != null) {
            return TestMethods.enter(enclosing, method);
        }
        String unit = isTopmost(node) ? listedUnit(node) : null;
        if (RunnerEvents.defers(unit)) {
            return true;
        }
        boolean isFile = unit == null && isTopmost(node) && isInFile(node);
        // A worker of a parallel run may take up this class while it waits inside another.
        RunnerEvents.open("prepare", isFile ? DEFINITIONS : unit);
        return false;
    }

    /** A suite discovers its tests. What the engines read for that, such as feature files, defines no other unit. */
    public static void enterSuite(Object node) {
        RunnerEvents.enter("prepare", Recorder.isInUnit() ? null : listedUnit(node));
    }

    /** From 3.6 on, Surefire hands its {@code runOrder} to Jupiter, under each key that the project has not set. */
    public static void surefireOrders(Object provider, Object key, Object projectParameters) {
        JupiterMethods.noteSurefireOrder(provider, key, projectParameters);
    }

    /** Whether a node's class is deferred. */
    public static boolean defers(Object node) {
        return isTopmost(node) && RunnerEvents.defers(listedUnit(node));
    }

    public static void started(Object listener, Object node) {
        if (!RunnerEvents.onPlatform) {
            return;
        }
        Object parent = parentOf(node);
        String enclosing;
        synchronized (RUNNING) {
            outermost = RUNNING.isEmpty() ? listener : outermost;
            if (listener != outermost) {
                return;
            }
            enclosing = RUNNING.get(parent);
        }
        String unit = enclosing != null ? enclosing : listedUnit(node);
        synchronized (RUNNING) {
            RUNNING.put(node, unit);
        }
        if (enclosing == null && unit != null) {
            Recorder.begin("begin", unit);
        }
    }

    public static void skipped(Object listener, Object node) {
        started(listener, node);
        finished(listener, node, null);
    }

    public static void finished(Object listener, Object node, Object result) {
        Object parent = parentOf(node);
        String unit;
        boolean isTopmost;
        synchronized (RUNNING) {
            if (listener != outermost || !RunnerEvents.onPlatform) {
                return;
            }
            unit = RUNNING.remove(node);
            isTopmost = RUNNING.get(parent) == null;
            outermost = RUNNING.isEmpty() ? null : outermost;
        }
        if (result != null && isFailure(result)) {
            RunnerEvents.fail(unit);
            if (String.valueOf(Reflection.call(result, "getStatus")).equals("FAILED")) {
                RunnerEvents.stop();
            }
        } else if (result != null && isAbortedByTestNg(node, result)) {
            TestNgHooks.skipped(unit, Reflection.valueOf(Reflection.call(result, "getThrowable")));
        }
        if (unit != null && isTopmost) {
            Recorder.end(unit);
        }
    }

    /** An extension that retries reports each failed try as aborted, with the assertion as the cause. */
    private static boolean isFailure(Object result) {
        String status = String.valueOf(Reflection.call(result, "getStatus"));
        if (!status.equals("ABORTED")) {
            return !status.equals("SUCCESSFUL");
        }
        Throwable thrown = (Throwable) Reflection.valueOf(Reflection.call(result, "getThrowable"));
        return thrown != null && thrown.getCause() != null;
    }

    private static boolean isAbortedByTestNg(Object node, Object result) {
        return String.valueOf(Reflection.call(result, "getStatus")).equals("ABORTED")
                && String.valueOf(Reflection.call(node, "getUniqueId")).contains("[engine:testng]");
    }

    /** Whether a node belongs to the build's own launcher, and is not inside a unit. */
    static boolean isTopmost(Object node) {
        Object parent = parentOf(node);
        synchronized (RUNNING) {
            return RUNNING.containsKey(parent) && RUNNING.get(parent) == null;
        }
    }

    private static boolean isInFile(Object node) {
        Object source = sourceOf(node);
        return Reflection.isA(source, SOURCES + "FileSource") || Reflection.isA(source, SOURCES + "ClasspathResourceSource");
    }

    private static String listedUnit(Object node) {
        Object source = sourceOf(node);
        boolean hasClass = Reflection.isA(source, SOURCES + "ClassSource") || Reflection.isA(source, SOURCES + "MethodSource");
        return hasClass ? RunnerEvents.unitOf(Reflection.call(source, "getClassName")) : null;
    }

    static Object sourceOf(Object node) {
        return Reflection.valueOf(Reflection.call(node, "getSource"));
    }

    static Object parentOf(Object node) {
        return Reflection.valueOf(Reflection.call(node, "getParent"));
    }
}
