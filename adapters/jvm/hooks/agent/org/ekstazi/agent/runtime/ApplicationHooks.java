package org.ekstazi.agent.runtime;

import java.util.BitSet;

/**
 * The hooks for an application that a framework starts once and keeps for many tests. Its start, and whatever its own
 * threads do, counts for all those tests. The exception is the work for a request, which counts for the tests that are
 * running.
 */
public final class ApplicationHooks {
    /** The state of an application that is built in the tests' JVM. */
    private static final String APPLICATION = "cache application";

    private ApplicationHooks() {}

    /**
     * A test asks for the application, which starts unless it is running. Where it is built during discovery, or stops
     * after the last test, that counts only for the tests that ask for it.
     */
    public static void enter() {
        CacheHooks.enterState(APPLICATION, Recorder.isInUnit() ? null : Recorder.segment);
    }

    /** The application creates a bean that it keeps. A test class is such a bean too, but serves no other test. */
    public static void enterBean(Object bean) {
        String name = bean.getClass().getName();
        String type = name.endsWith("_Bean") ? name.substring(0, name.length() - "_Bean".length()) : name;
        boolean isShared = Recorder.instructions != null && !Recorder.isOpen(type);
        if (ThreadState.current().entries.push(isShared)) {
            enter();
        }
    }

    /** A server starts or resumes the work for a request. */
    public static void enterRequest() {
        ThreadState threadState = ThreadState.current();
        Collector application = Recorder.instructions == null ? null : threadState.idleInApplication();
        if (threadState.entries.push(application != null)) {
            threadState.enterNamed(Recorder.request(application, Threads.waiting));
        }
    }

    /** Ends {@link #enterBean} or {@link #enterRequest}. */
    public static void exit() {
        if (ThreadState.current().entries.pop()) {
            CacheHooks.exit();
        }
    }

    /** For each hooked method that a thread is in, whether its hook entered a state. */
    static final class Entries {
        private final BitSet entered = new BitSet();
        private int depth;

        boolean push(boolean enters) {
            entered.set(depth++, enters);
            return enters;
        }

        boolean pop() {
            return depth > 0 && entered.get(--depth);
        }
    }
}
