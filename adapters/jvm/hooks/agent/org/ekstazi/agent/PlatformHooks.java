package org.ekstazi.agent;

import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;

/** Boundaries and outcomes on the JUnit Platform, for every engine. A unit is the topmost node of a listed class. */
public final class PlatformHooks {
    private static final String SOURCES = "org.junit.platform.engine.support.descriptor.";

    /** The running nodes, each with its unit or null. */
    private static final Map<Object, String> RUNNING = new IdentityHashMap<>();
    /** The listener of the build's own launcher. Any other belongs to a launcher that a test started. */
    private static Object outermost;

    private PlatformHooks() {}

    public static void launch() {
        if (!Recorder.isInUnit()) {
            Runners.onPlatform = true;
        }
    }

    /** An engine prepares a node and checks its conditions, before it says that the node has started. True leaves it out. */
    public static boolean enterNode(Object task, Object node) {
        Object parent = parentOf(node);
        String enclosing;
        synchronized (RUNNING) {
            enclosing = RUNNING.get(parent);
        }
        Plan plan = Recorder.plan;
        String method = enclosing != null && plan != null && plan.hasMethods(enclosing) ? JupiterMethods.nameOf(task, node) : null;
        if (method != null) {
            return TestMethods.enter(enclosing, method);
        }
        String unit = isTopmost(node) ? listedUnit(node) : null;
        if (Runners.leaves(unit)) {
            return true;
        }
        // A worker of a parallel run may take up this class while it waits inside another.
        Runners.open("prepare", unit);
        return false;
    }

    /** From 3.6 on, Surefire hands its {@code runOrder} to Jupiter, under each key that the project has not set. */
    public static void surefireOrders(Object provider, Object key, Object projectsParameters) {
        JupiterMethods.noteSurefiresOrder(provider, key, projectsParameters);
    }

    /** Whether the gate keeps a node from starting. */
    public static boolean leaves(Object node) {
        return isTopmost(node) && Runners.leaves(listedUnit(node));
    }

    public static void started(Object listener, Object node) {
        if (!Runners.onPlatform) {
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
            if (listener != outermost || !Runners.onPlatform) {
                return;
            }
            unit = RUNNING.remove(node);
            isTopmost = RUNNING.get(parent) == null;
            outermost = RUNNING.isEmpty() ? null : outermost;
        }
        if (result != null && isFailure(result)) {
            Runners.fail(unit);
            if (String.valueOf(Runners.call(result, "getStatus")).equals("FAILED")) {
                Runners.stop();
            }
        } else if (result != null && isAbortedByTestNg(node, result)) {
            TestNgHooks.skipped(unit, content(Runners.call(result, "getThrowable")));
        }
        if (unit != null && isTopmost) {
            Recorder.end(unit);
        }
    }

    /** An extension that retries reports each failed try as aborted, with the assertion as the cause. */
    private static boolean isFailure(Object result) {
        String status = String.valueOf(Runners.call(result, "getStatus"));
        if (!status.equals("ABORTED")) {
            return !status.equals("SUCCESSFUL");
        }
        Throwable thrown = (Throwable) content(Runners.call(result, "getThrowable"));
        return thrown != null && thrown.getCause() != null;
    }

    private static boolean isAbortedByTestNg(Object node, Object result) {
        return String.valueOf(Runners.call(result, "getStatus")).equals("ABORTED")
                && String.valueOf(Runners.call(node, "getUniqueId")).contains("[engine:testng]");
    }

    /** Whether a node is the build's own, and lies in no unit. */
    static boolean isTopmost(Object node) {
        Object parent = parentOf(node);
        synchronized (RUNNING) {
            return RUNNING.containsKey(parent) && RUNNING.get(parent) == null;
        }
    }

    private static String listedUnit(Object node) {
        Object source = sourceOf(node);
        boolean hasClass = Runners.isA(source, SOURCES + "ClassSource") || Runners.isA(source, SOURCES + "MethodSource");
        return hasClass ? Runners.unitOf(Runners.call(source, "getClassName")) : null;
    }

    static Object sourceOf(Object node) {
        return content(Runners.call(node, "getSource"));
    }

    static Object parentOf(Object node) {
        return content(Runners.call(node, "getParent"));
    }

    static Object content(Object optional) {
        return optional == null ? null : ((Optional<?>) optional).orElse(null);
    }
}
